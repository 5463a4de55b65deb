// The gamma distribution of a concentration a and a rate.
#pragma once

#include "plica/math/distributions/cumulative.h"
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

// x^(a - 1) exp(-x) / Gamma(a) for x >= 0. The absolute error of its log becomes a relative one.
template <class F>
PLICA_FN F density_of(GammaTails /*family*/, const F* in) {
  const F a = in[0];
  const F x = in[1];
  const F rest = (log(a) - shifted_lgamma_rise(F(0), a)) - x;
  const F at_unit_rate[3] = {x, a, F(1)};
  const F logarithm = select(a >= F(kLeastShapeForDeviance) && x > F(kBroad.least),
                             GammaDensity::value(at_unit_rate).value, fma(a - F(1), log(x), rest));
  return select(x == F(0), power_at_zero(x, a - F(1)) * exp(rest), density_from_log(logarithm));
}

struct GammaLaw : Law {
  using Family = GammaTails;

  static constexpr Domain kDomains[] = {kAny, kAnyPositive, kAnyPositive};
  static constexpr unsigned kShapesFrom[2] = {0b10, 0};
  static constexpr unsigned kClosedForms = 0b101;

  template <class F>
  static PLICA_FN auto is_certain(const F* in) {
    return in[0] < F(0) || max(in[0], max(in[1], in[2])) == infinity<F>();
  }

  template <class F>
  static PLICA_FN F certain(const F* in) {
    const F inside = nan_unless(in[1] != in[2], select(in[1] > in[2], F(0), F(1)));
    return select(in[0] <= F(0), F(0), select(in[0] == infinity<F>(), F(1), inside));
  }

  template <class F>
  static PLICA_FN Located<F> place(const F* in) {
    const auto logarithm = [&] { return log(in[0]) + log(in[2]); };
    return {{in[1], F(1)}, point_of_odds<Family>(in[0] * in[2], logarithm), F(1), F(0)};
  }

  template <class F>
  static PLICA_FN void chain(const F* in, const Located<F>& /*at*/, const Sensitivity<F>& by,
                             F* out) {
    out[0] = by.by_factor(in[0], in[2]);
    out[1] = by.by_shape[0];
    out[2] = by.by_factor(in[2], in[0]);
  }

  template <class F>
  static PLICA_FN void closed_forms(const F* in, F* out) {
    const F own[2] = {in[1], in[0] * in[2]};
    const F next[2] = {in[1] + F(1), own[1]};
    const F side = asked_of(in).side;
    out[0] = side * in[2] * density_of(Family(), own);
    out[2] = side * in[1] / in[2] * density_of(Family(), next);
  }
};

struct GammaCdf : Cdf<GammaLaw> {
  static constexpr Example kExample = {{1, 2.5, 2}, 0.4505840486472198};
};

struct GammaQuantile : ContinuousQuantile<GammaTails, 3> {
  static constexpr Domain kDomains[] = {kAny, kAnyPositive, kAnyPositive};
  static constexpr Example kExample = {{0.25, 2.5, 2}, 0.6686507023580408};

  template <class F>
  static PLICA_FN F limit(const F* in) {
    const F inside = nan_unless(in[1] != in[2], select(in[1] > in[2], infinity<F>(), F(0)));
    return between_ends(in, F(0), inside, infinity<F>());
  }

  template <class F>
  static PLICA_FN F group(const F* in) {
    return quantile_group(in[1], in[0]);
  }

  template <class F>
  static PLICA_FN Solution<F> solved(const F* in, F tolerance) {
    return quantile_of<GammaTails>(in + 1, log_chances(in[0], asked_of(in)), tolerance);
  }

  template <class F>
  static PLICA_FN F value(const F* in, F tolerance) {
    return outcome_of<GammaTails>(solved(in, tolerance), in[2]);
  }

  template <class F>
  static PLICA_FN void gradients(const F* in, F* out, unsigned wanted, F tolerance) {
    const Solution<F> solution = solved(in, tolerance);
    const QuantileSlopes<F> by =
        quantile_slopes<GammaTails>(in + 1, solution, in[0], asked_of(in, tolerance), wanted >> 1);
    const F x =
        select(solution.odds == infinity<F>(), F(0), outcome_of<GammaTails>(solution, in[2]));
    out[0] = by.by_chance / in[2];
    out[1] = weighted(x, by.by_shape[0]);
    out[2] = -x / in[2];
  }
};

// a + lgamma(a) + (1 - a) psi(a), the entropy at a rate of 1, by Stirling's formula at a + 1.
struct GammaEntropy : Elementwise {
  static constexpr Domain kDomains[] = {throughout(kFinitePositive)};
  static constexpr bool kValueInDouble = true;
  static constexpr bool kGradientsInDouble = true;
  static constexpr Example kExample = {{2}, 1.5772156649015328};

  template <class F>
  static PLICA_FN F value(const F* in) {
    const F a = in[0];
    const F t = inverse(a + F(1));
    const F rest = fma(a - F(1), digamma_remainder(t), lgamma_remainder(t) + half_log_two_pi<F>());
    return fma(log1p(a), F(1.5), -log(a)) + (rest - inverse(a));
  }

  template <class F>
  static PLICA_FN void gradients(const F* in, F* out, unsigned /*wanted*/) {
    out[0] = fma(F(1) - in[0], trigamma_less_inverse(in[0]), inverse(in[0]));
  }
};

// KL(Gamma(a, rate) | Gamma(b, other rate)). It is a deviance of the means, one of the shapes, and
// how far the remainder of Stirling's formula at b lies above its tangent at a.
struct GammaKl : Elementwise {
  static constexpr Domain kOwn = throughout(kFinitePositive);
  static constexpr Domain kDomains[] = {kOwn, kOwn, kOwn, kOwn};
  static constexpr bool kValueInDouble = true;
  static constexpr bool kGradientsInDouble = true;
  static constexpr Example kExample = {{1, 1, 1, 2}, 0.30685281944005471};

  // The first mean over the second, and that less 1.
  template <class F>
  static PLICA_FN Split<F> means(const F* in) {
    const F ratio = in[0] / in[2] * (in[3] / in[1]);
    const F near = cross_difference(in[0], in[3], in[2], in[1]) / (in[2] * in[1]);
    return {ratio, select(abs(near - (ratio - F(1))) < F(0x1p-40), near, ratio - F(1))};
  }

  template <class F>
  static PLICA_FN F stirling_remainder(F x) {
    const auto is_small = x < F(1);
    const F shift = fma(x + F(0.5), log1p(x) - log(x), F(-1));
    return lgamma_remainder(inverse(select(is_small, x + F(1), x))) + select(is_small, shift, F(0));
  }

  // log x - psi(x)
  template <class F>
  static PLICA_FN F log_less_digamma(F x) {
    const auto is_small = x < F(1);
    const F shift = inverse(x) + (log(x) - log1p(x));
    return digamma_remainder(inverse(select(is_small, x + F(1), x))) +
           select(is_small, shift, F(0));
  }

  template <class F>
  static PLICA_FN F value(const F* in) {
    const F a = in[0];
    const F b = in[2];
    const Split<F> mean = means(in);
    const F above =
        fma(b - a, log_less_digamma(a) - F(0.5) / a, stirling_remainder(b) - stirling_remainder(a));
    const F shapes = fma(F(-0.5), log1p((b - a) / a, b / a).nonlinear, above);
    return max(F(0), fma(-b, log1p(mean.low, mean.high).nonlinear, shapes));
  }

  template <class F>
  static PLICA_FN void gradients(const F* in, F* out, unsigned /*wanted*/) {
    const Split<F> mean = means(in);
    const F excess = in[2] * mean.low;
    out[0] = fma(in[0] - in[2], trigamma_less_inverse(in[0]), excess / in[0]);
    out[1] = -excess / in[1];
    out[2] = (log_less_digamma(in[0]) - log_less_digamma(in[2])) - log1p(mean.low, mean.high).value;
    out[3] = excess / in[3];
  }
};

// A variate over the rate, or the logarithm of that.
template <bool Logarithm>
struct GammaDraws : ElementSampler {
  static constexpr Domain kDomains[] = {kDrawnShape, kPositive};
  static constexpr bool kGivesLogarithms = Logarithm;

  template <class F>
  static PLICA_FN auto is_degenerate(const F* in) {
    return max(in[0], in[1]) == infinity<F>();
  }

  template <class F>
  static PLICA_FN F limit(const F* in) {
    const F least = Logarithm ? -infinity<F>() : F(0);
    return nan_unless(in[0] != in[1], select(in[0] > in[1], infinity<F>(), least));
  }

  // The rate's exponent is kept apart, so that no step overflows before the result does. Float
  // takes no such rate.
  template <class F>
  static PLICA_FN F at_rate(GammaVariate<F> variate, F rate) {
    if constexpr (!kWide<F> && !Logarithm)
      return times_exp2(quotient(variate.factor, rate), variate.power());
    const NearOne<F> divisor = log_argument(rate);
    const F ratio = quotient(variate.factor * F(0.5F), divisor.mantissa);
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
