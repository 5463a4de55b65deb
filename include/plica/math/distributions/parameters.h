// The ways to give a distribution its mean or its chance of success.
#pragma once

#include "plica/math/distributions/cumulative.h"
#include "plica/math/distributions/deviance.h"

namespace plica::math {

// exp of a logarithm that may be far beyond what a double holds.
template <class F>
struct Exponentiated {
  F value;
  F beyond;  // what had to be cut from the logarithm
};

template <class F>
PLICA_FN Exponentiated<F> exponentiated(F logarithm) {
  if constexpr (!kWide<F>) return {exp(logarithm), F(0)};
  const F kept = max(F(-700), min(F(700), logarithm));
  return {exp(kept), logarithm - kept};
}

struct Mean {
  static constexpr Domain kDomain = kNotNegative;
  static constexpr Domain kDrawnDomain = {kDomain.valid, {0, kModerate.most}, kWholeLine};
  static constexpr double kNegligible = 0x1p200;  // beside kBroad.most, even when squared

  template <class F>
  static PLICA_FN Exponentiated<F> of(F mean) {
    return {mean, F(0)};
  }

  // mean - x. `low` is the argument's low part.
  template <class F>
  static PLICA_FN F excess(F mean, F x, F low) {
    return plus_low(mean - x, F(1), low);
  }

  // The derivative by the argument, from the derivative by the log of the mean. `at_zero` is its
  // limit at a mean of 0 for an outcome of 0.
  template <class F>
  static PLICA_FN F derivative(F by_log, F mean, F at_zero) {
    if constexpr (kWide<F>) return select(by_log == F(0) && mean == F(0), at_zero, by_log / mean);
    return by_log * inverse(mean);
  }

  // The derivative by the argument, from that by the mean.
  template <class F>
  static PLICA_FN F chained(F by_mean, F /*mean*/) {
    return by_mean;
  }

  // Where the odds are the mean over a divisor, and a derivative by the mean there.
  template <class Family, class F>
  static PLICA_FN Point<F> point(F mean, F divisor) {
    return point_of_odds<Family>(mean / divisor, [&] { return log(mean) - log(divisor); });
  }
  template <class F>
  static PLICA_FN F by_parameter(const Sensitivity<F>& by, F mean, F divisor, Point<F> at) {
    return by.by_factor(mean, at.q * at.q / divisor);
  }

  template <class D>
  static PLICA_FN D plain(D mean) {
    return mean;
  }
  template <class D>
  static PLICA_FN D logarithm(D mean) {
    return log(mean);
  }
};

struct LogMean {
  static constexpr Domain kDomain = kLogarithm;
  static constexpr Domain kDrawnDomain = {kWholeLine, {-kInfinity, 27}, kWholeLine};
  static constexpr double kNegligible = 138;

  template <class F>
  static PLICA_FN Exponentiated<F> of(F log_mean) {
    return exponentiated(log_mean);
  }

  template <class F>
  static PLICA_FN F excess(F mean, F x, F low) {
    return plus_low(mean - x, mean, low);
  }

  template <class F>
  static PLICA_FN F derivative(F by_log, F /*mean*/, F /*at_zero*/) {
    return by_log;
  }

  template <class F>
  static PLICA_FN F chained(F by_mean, F mean) {
    return by_mean * mean;
  }

  template <class Family, class F>
  static PLICA_FN Point<F> point(F log_mean, F divisor) {
    const auto logarithm = [&] { return log_mean - log(divisor); };
    const F odds = select(abs(log_mean) < F(700), exp(log_mean) / divisor, exp(logarithm()));
    return point_of_odds<Family>(odds, logarithm);
  }
  template <class F>
  static PLICA_FN F by_parameter(const Sensitivity<F>& by, F /*log_mean*/, F /*divisor*/,
                                 Point<F> /*at*/) {
    return by.by_log_odds;
  }

  template <class D>
  static PLICA_FN D plain(D log_mean) {
    return exp(log_mean);
  }
  template <class D>
  static PLICA_FN D logarithm(D log_mean) {
    return log_mean;
  }
};

// Poisson's x log(rate) - rate - lgamma(x + 1) for x >= 0. Its terms cancel for x near the rate.
template <class D>
PLICA_FN D plain_poisson(D x, D rate, D log_rate) {
  if (log_rate == kInfinity) return -kInfinity;
  return weighted(x, log_rate) - rate - shifted_lgamma_rise(D(0), x);
}

// The shortcut of a count that is 0, which nine in ten are in single-cell data.
struct AtZero {
  template <class F>
  static PLICA_FN auto applies(const F* in) {
    return in[0] == F(0);
  }
};

}  // namespace plica::math
