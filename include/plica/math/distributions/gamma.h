// The gamma distribution of a concentration a and a rate.
#pragma once

#include "plica/math/distributions/densities.h"
#include "plica/math/variates/gamma.h"

namespace plica::math {

// a / x times Poisson's probability of a, at the mean rate x.
struct GammaDensity : Elementwise {
  static constexpr Domain kDomains[] = {kAmount, kPositive, kPositive};
  static constexpr unsigned kTakesPairs = 0b111;
  static constexpr Example kExample = {{2, 3, 1}, -1.3068528194400546};

  // rate x - a
  template <class F>
  static PLICA_FN F excess(const F* in) {
    const F sum = plus_low(fma(in[2], in[0], -in[1]), F(-1), low_part(in, 1));
    return plus_low(plus_low(sum, in[2], low_part(in, 0)), in[0], low_part(in, 2));
  }

  template <class F>
  static PLICA_FN Deviation<F> deviation(const F* in) {
    return {in[1], in[2] * in[0], excess(in) - F(1)};
  }

  template <class F>
  static PLICA_FN Estimate<F> value(const F* in) {
    const Deviation<F> at = deviation(in);
    const Estimate<F> term = at.log_term();
    const F rest = log(quotient(in[1], in[0]) * root(at.t)) - half_log_two_pi<F>();
    return {term.value + rest, absolute(max(term.size, at.u * F(0.5F)))};
  }

  template <class F>
  static PLICA_FN auto is_degenerate(const F* in) {
    return max(in[1], in[2]) == infinity<F>();
  }

  template <class F>
  static PLICA_FN F limit(const F* in) {
    return degenerate_density<F>(min(in[1], in[2]) < infinity<F>(), in[0] == F(0) && in[1] <= F(1));
  }

  template <class D>
  static PLICA_FN D fallback(const D* in) {
    using Pair = DoublePair<D>;
    if (in[0] == 0 && in[1] != 1) return at_boundary(in[1] - 1);
    const Pair linear = Pair(select(is_near_mode(in[0], in[1], in[2]), D(0), in[2])) * in[0];
    const D sum = (pair_gamma_terms(Pair(in[0]), Pair(in[1]), Pair(in[2])) - linear).high;
    return select(isnan(sum), D(-kInfinity), sum);
  }

  template <class F>
  static PLICA_FN void gradients(const F* in, F* out, unsigned wanted) {
    if ((wanted & 1U) != 0) out[0] = xlogy_derivative(less_one(in, 1), in[0]) - in[2];
    if ((wanted & 2U) != 0) {
      out[1] = derivative_by_exponent(in[0], in[1], deviation(in).derivative() + inverse(in[1]),
                                      [&] { return log(in[2]) - digamma_of_positive(in[1]); });
    }
    if ((wanted & 4U) != 0) out[2] = quotient(F(0) - excess(in), in[2]);
  }
};

// A variate over the rate, or the logarithm of that.
template <bool Logarithm>
struct GammaDraws : ElementSampler {
  static constexpr Domain kDomains[] = {kDrawnShape, kPositive};

  template <class F>
  static PLICA_FN auto is_degenerate(const F* in) {
    return max(in[0], in[1]) == infinity<F>();
  }

  template <class F>
  static PLICA_FN F limit(const F* in) {
    const F least = Logarithm ? -infinity<F>() : F(0);
    return nan_unless(in[0] != in[1], select(in[0] > in[1], infinity<F>(), least));
  }

  // The rate's exponent is kept apart, so that no step overflows before the result does.
  template <class F>
  static PLICA_FN F at_rate(GammaVariate<F> variate, F rate) {
    const NearOne<F> divisor = log_argument(rate);
    const F ratio = variate.factor * F(0.5F) / divisor.mantissa;
    const F shift = F(1) - divisor.exponent;
    if constexpr (Logarithm) {
      const NearOne<F> parts = near_one(ratio);
      return plus_binades(variate.power() + (shift + parts.exponent),
                          log1p(parts.mantissa - F(1), parts.mantissa).value);
    } else {
      return times_exp2(ratio, variate.power(), shift);
    }
  }

  template <class F>
  static PLICA_FN void draw(const F* in, Source<F> source, F* out) {
    out[0] = at_rate(gamma_variate(in[0], source), in[1]);
  }

  template <class F>
  static PLICA_FN void gradients(const F* in, Source<F> source, F* out, unsigned wanted) {
    const GammaVariate<F> variate = gamma_variate(in[0], source);
    const F size = Logarithm ? F(1) : at_rate(variate, in[1]);
    if ((wanted & 1U) != 0) out[0] = weighted(size, gamma_log_derivative(in[0], variate));
    out[1] = -size / in[1];
  }
};

struct GammaSampler : GammaDraws<false> {
  static constexpr Example kExample = {{2, 4}, 0.5};
};

struct LogGammaSampler : GammaDraws<true> {
  static constexpr Example kExample = {{0.5, 1}, -1.9635100260214235};
};

}  // namespace plica::math
