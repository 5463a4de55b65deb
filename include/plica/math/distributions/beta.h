// The beta distribution of the shapes a and b.
#pragma once

#include "plica/math/distributions/cumulative.h"
#include "plica/math/distributions/densities.h"
#include "plica/math/variates/gamma.h"

namespace plica::math {

// a b / ((a + b) x (1 - x)) times the probability of a successes and b failures at the chance x.
struct BetaDensity : Elementwise {
  static constexpr Domain kDomains[] = {kShare, kPositive, kPositive};
  static constexpr unsigned kTakesPairs = 0b111;
  static constexpr Example kExample = {{0.5, 2, 2}, 0.4054651081081644};

  template <class F>
  static PLICA_FN F complement(const F* in) {
    return plus_low(F(1) - in[0], F(-1), low_part(in, 0));
  }

  template <class F>
  static PLICA_FN Trials<F> trials(const F* in) {
    const Split<F> sum = two_sum(in[1], in[2]);
    F shortfall = fma(sum.low, in[0], fma(sum.high, in[0], -in[1]));
    shortfall = plus_low(shortfall, sum.high, low_part(in, 0));
    shortfall = plus_low(shortfall, -complement(in), low_part(in, 1));
    return {in[1], in[2], {in[0], complement(in)}, plus_low(shortfall, in[0], low_part(in, 2))};
  }

  template <class F>
  static PLICA_FN Estimate<F> value(const F* in) {
    const Trials<F> at = trials(in);
    const F factor = quotient(in[1], in[1] + in[2]) * quotient(in[2], in[0] * complement(in));
    const Estimate<F> sum = at.log_probability(factor);
    return {sum.value, absolute(max(sum.size, max(at.successes.u, at.failures.u) * F(0.5F)))};
  }

  template <class F>
  static PLICA_FN auto is_degenerate(const F* in) {
    return max(in[1], in[2]) == infinity<F>();
  }

  template <class F>
  static PLICA_FN F limit(const F* in) {
    return degenerate_density<F>(
        min(in[1], in[2]) < infinity<F>(),
        (in[0] == F(0) && in[1] <= F(1)) || (in[0] == F(1) && in[2] <= F(1)));
  }

  // As two gamma densities at the rate a + b.
  template <class D>
  static PLICA_FN D fallback(const D* in) {
    using Pair = DoublePair<D>;
    if (in[0] == 0 && in[1] != 1) return at_boundary(in[1] - 1);
    if (in[0] == 1 && in[2] != 1) return at_boundary(in[2] - 1);
    const Pair total = Pair(in[1]) + in[2];
    const auto terms = [&](Pair x, D shape) {
      const D rate = select(is_near_mode(x.high, shape, total.high), D(0), D(1));
      return pair_gamma_terms(x, Pair(shape), total) - total * x * rate;
    };
    const D sum =
        (terms(in[0], in[1]) + terms(1 - Pair(in[0]), in[2]) + pair_reduced_lgamma(total)).high;
    return select(isnan(sum) && total.high < kInfinity, D(-kInfinity), sum);
  }

  template <class F>
  static PLICA_FN void gradients(const F* in, F* out, unsigned wanted) {
    const Trials<F> at = trials(in);
    const auto by_shape = [&](F x, const Deviation<F>& own, F other) {
      const F inside = at.derivative(own, other) + quotient(quotient(other, in[1] + in[2]), own.k);
      return derivative_by_exponent(x, own.k, inside, [&] { return digamma_rise(own.k, other); });
    };
    const F rest = complement(in);
    if ((wanted & 1U) != 0)
      out[0] = xlogy_derivative(less_one(in, 1), in[0]) - xlogy_derivative(less_one(in, 2), rest);
    if ((wanted & 2U) != 0) out[1] = by_shape(in[0], at.successes, in[2]);
    if ((wanted & 4U) != 0) out[2] = by_shape(rest, at.failures, in[1]);
  }
};

// x^(a - 1) (1 - x)^(b - 1) / B(a, b) for x from 0 to 1, likewise.
template <class F>
PLICA_FN F density_of(BetaTails /*family*/, const F* in) {
  const F a = in[0];
  const F b = in[1];
  const F x = in[2];
  const F less = select(a < b, a, b);
  const F more = select(a < b, b, a);
  const F lbeta =
      log1p(less / more) - log(less) + F(0.5) * log1p(less) - log_arrangements(less, more);
  const F by_a = (a - F(1)) * log(x);
  const F by_b = (b - F(1)) * log1p(-x, F(1) - x).value;
  const F reordered[3] = {x, a, b};
  const F logarithm = select(less >= F(kLeastShapeForDeviance) && x > F(kBroad.least),
                             BetaDensity::value(reordered).value, by_a + by_b - lbeta);
  const auto at_zero = x == F(0);
  const F power = power_at_zero(select(at_zero, x, F(1) - x), select(at_zero, a, b) - F(1));
  const F at_end = power * exp(min(F(709), select(at_zero, by_b, by_a) - lbeta));
  return select(at_zero || x == F(1), at_end, density_from_log(logarithm));
}

struct BetaLaw : Law {
  using Family = BetaTails;

  static constexpr Domain kDomains[] = {kAny, kAnyPositive, kAnyPositive};
  static constexpr unsigned kShapesFrom[2] = {0b10, 0b100};

  template <class F>
  static PLICA_FN auto is_certain(const F* in) {
    return in[0] < F(0) || in[0] > F(1) || max(in[1], in[2]) == infinity<F>();
  }

  template <class F>
  static PLICA_FN F certain(const F* in) {
    const F inside = nan_unless(in[1] != in[2], select(in[1] > in[2], F(0), F(1)));
    return select(in[0] <= F(0), F(0), select(in[0] >= F(1), F(1), inside));
  }

  template <class F>
  static PLICA_FN Located<F> place(const F* in) {
    return {{in[1], in[2]}, Family::point(in[0]), F(1), F(0)};
  }

  template <class F>
  static PLICA_FN void chain(const F* /*in*/, const Located<F>& /*at*/, const Sensitivity<F>& by,
                             F* out) {
    out[0] = by.by_point;
    out[1] = by.by_shape[0];
    out[2] = by.by_shape[1];
  }
};

struct BetaCdf : Cdf<BetaLaw> {
  static constexpr Example kExample = {{0.25, 1.5, 3}, 0.3974609375};
};

struct BetaQuantile : ContinuousQuantile<BetaTails, 3> {
  static constexpr Domain kDomains[] = {kAny, kAnyPositive, kAnyPositive};
  static constexpr Example kExample = {{0.25, 1.5, 3}, 0.17112824273900182};

  template <class F>
  static PLICA_FN F limit(const F* in) {
    return between_ends(in, F(0), nan_unless(in[1] != in[2], select(in[1] > in[2], F(1), F(0))),
                        F(1));
  }

  template <class F>
  static PLICA_FN F group(const F* in) {
    return quantile_group(min(in[1], in[2]), in[0]);
  }

  template <class F>
  static PLICA_FN Solution<F> solved(const F* in, F tolerance) {
    return quantile_of<BetaTails>(in + 1, log_chances(in[0], asked_of(in)), tolerance);
  }

  template <class F>
  static PLICA_FN F value(const F* in, F tolerance) {
    return outcome_of<BetaTails>(solved(in, tolerance), F(1));
  }

  template <class F>
  static PLICA_FN void gradients(const F* in, F* out, unsigned wanted, F tolerance) {
    const QuantileSlopes<F> by = quantile_slopes<BetaTails>(in + 1, solved(in, tolerance), in[0],
                                                            asked_of(in, tolerance), wanted >> 1);
    out[0] = by.by_chance;
    out[1] = by.by_shape[0] * by.span;
    out[2] = by.by_shape[1] * by.span;
  }
};

// The first of two gamma variates over their sum. Its gradients are those through the two.
struct BetaSampler : ElementSampler {
  static constexpr Domain kDomains[] = {kDrawnShape, kDrawnShape};
  static constexpr Example kExample = {{2, 6}, 0.25};

  template <class F>
  static PLICA_FN auto is_degenerate(const F* in) {
    return max(in[0], in[1]) == infinity<F>();
  }

  template <class F>
  static PLICA_FN F limit(const F* in) {
    return nan_unless(in[0] != in[1], select(in[0] > in[1], F(1), F(0)));
  }

  template <class F>
  static PLICA_FN Chances<F> chances(F a, F b, Source<F> source) {
    const GammaVariate<F> first = gamma_variate(a, source);
    return shares_of(first, gamma_variate(b, source.next()));
  }

  template <class F>
  static PLICA_FN void draw(const F* in, Source<F> source, F* out) {
    out[0] = chances(in[0], in[1], source).p;
  }

  template <class F>
  static PLICA_FN void gradients(const F* in, Source<F> source, F* out, unsigned wanted) {
    const GammaVariate<F> first = gamma_variate(in[0], source);
    const GammaVariate<F> second = gamma_variate(in[1], source.next());
    const auto [p, q] = shares_of(first, second);
    if ((wanted & 1U) != 0) out[0] = weighted(p * q, gamma_log_derivative(in[0], first));
    if ((wanted & 2U) != 0) out[1] = -weighted(p * q, gamma_log_derivative(in[1], second));
  }
};

}  // namespace plica::math
