// The terms that most log probabilities share.
//
// By Stirling's formula, the large parts of one gather in weight (log(1 + u) - u), where u is small
// for an outcome near its mean. These deviances are never positive, so they do not cancel (after
// Loader, "Fast and accurate computation of binomial probabilities", 2000). What is left is one
// logarithm of moderate size, which takes in any factor that the caller has. The error bounds of
// the entries that use these terms cover them.
#pragma once

#include "plica/math/catalogue/entry.h"

namespace plica::math {

// A count k beside the mean that is expected of it.
template <class F>
struct Deviation {
  F k;
  F t;      // 1 / (k + 1)
  F u;      // mean t - 1
  F ratio;  // mean t

  // `surplus` is mean - k - 1, to its own relative accuracy.
  PLICA_FN Deviation(F count, F mean, F surplus)
      : k(count), t(inverse(count + F(1))), u(surplus * t), ratio(mean * t) {}

  // k log(mean) - mean - lgamma(k + 1), without its -log(2 pi (k + 1)) / 2.
  [[nodiscard]] PLICA_ROUTINE Estimate<F> log_term() const {
    const F deviance = k * log1p(u, ratio).nonlinear;
    // Far from the mean, the logarithm and u do not cancel.
    return {deviance - (u + lgamma_remainder(t)),
            deviance * select(ratio < F(0.125F), F(-0.375F), F(-1))};
  }

  // log(ratio), for a derivative by k. At k = 0 the term k log 0 has no derivative, as in xlogy.
  // The factor of the ratio that vanishes is then left out, and `rest` is the other.
  [[nodiscard]] PLICA_FN F log_ratio(F rest) const {
    const F whole = log1p(u, ratio).value;
    if constexpr (kWide<F>) {
      const auto vanishes = k == F(0) && ratio == F(0);
      if (any(vanishes)) return select(vanishes, log(rest), whole);
    }
    return whole;
  }

  // log(mean) - psi(k + 1)
  [[nodiscard]] PLICA_ROUTINE F derivative() const { return log_ratio(t) + digamma_remainder(t); }
};

// k successes and m failures, at chances p and q.
template <class F>
struct Trials {
  F total;  // k + m + 1
  Deviation<F> successes;
  Deviation<F> failures;

  // `shortfall` is (k + m) p - k, to its own relative accuracy.
  PLICA_FN Trials(F k, F m, Chances<F> chances, F shortfall)
      : total(k + m + F(1)),
        successes(k, chances.p * total, shortfall - chances.q),
        failures(m, chances.q * total, -shortfall - chances.p) {}

  // The log of (k + m)! / (k! m!) p^k q^m is this plus log(spread()).
  [[nodiscard]] PLICA_ROUTINE Estimate<F> log_terms() const {
    const Estimate<F> first = successes.log_term();
    const Estimate<F> second = failures.log_term();
    const F rest = lgamma_remainder(inverse(total)) - half_log_two_pi<F>();
    return {first.value + (second.value + rest), first.size + second.size};
  }

  [[nodiscard]] PLICA_FN F spread() const { return root(total * successes.t * failures.t); }

  // The log of `factor` times that probability.
  [[nodiscard]] PLICA_FN Estimate<F> log_probability(F factor) const {
    const Estimate<F> terms = log_terms();
    return {terms.value + log(spread() * factor), terms.size};
  }

  // log p + psi(k + m + 1) - psi(k + 1) for the successes, or the same for the failures.
  [[nodiscard]] PLICA_ROUTINE F derivative(const Deviation<F>& own, F other_count) const {
    return own.log_ratio(total * own.t) +
           digamma_remainder_fall(own.t, other_count, inverse(total));
  }
};

// a b - c d (Kahan). Within 2 ULP, unless a product overflows or underflows.
template <class F>
PLICA_FN F cross_difference(F a, F b, F c, F d) {
  const F product = c * d;
  return fma(a, b, -product) - fma(c, d, -product);
}

// weight / x. In double it is 0 for 0 / 0, as the derivative of weight log x is.
template <class F>
PLICA_FN F xlogy_derivative(F weight, F x) {
  if constexpr (kWide<F>) return select(weight == F(0) && x == F(0), F(0), weight / x);
  return weight * inverse(x);
}

// The derivative by a of a log density with the term (a - 1) log x. At x = 0 and a = 1 that term
// has no derivative, as in xlogy, and `others()` is that of the other terms.
template <class F, class Others>
PLICA_FN F derivative_by_exponent(F x, F a, F inside, const Others& others) {
  if constexpr (kWide<F>) {
    const auto vanishes = x == F(0) && a == F(1);
    if (any(vanishes)) return select(vanishes, others(), inside);
  }
  return inside;
}

// A discrete log probability, as a tier's result.
template <class F>
PLICA_FN Estimate<F> discrete(F value) {
  return {value, F(kDiscreteSize)};
}

}  // namespace plica::math
