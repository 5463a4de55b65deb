// Student's t distribution with df degrees of freedom, a location and a scale.
#pragma once

#include "plica/math/distributions/cumulative.h"
#include "plica/math/distributions/densities.h"
#include "plica/math/variates/gamma.h"

namespace plica::math {

// log((1 + z^2 / df)^(-(df + 1) / 2) / (scale sqrt(df) B(df / 2, 1/2))), for z = (x - loc) / scale.
// With h = df / 2, the normalising constant is a polynomial in 1 / (h + 1).
struct StudentDensity : Elementwise {
  static constexpr Domain kDomains[] = {kRealOutcome, kPositiveOfAnySize, kReal, kPositive};
  static constexpr unsigned kTakesPairs = 0b1111;
  static constexpr Example kExample = {{1, 1, 0, 1}, -1.8378770664093453};

  template <class F>
  static PLICA_FN F distance(const F* in) {
    return plus_low(in[0] - in[2], F(1), low_part(in, 0) - low_part(in, 2));
  }

  template <class F>
  struct Standard {
    F df;
    F h;
    F t;
    F z;
    F w;  // z^2 / df

    // Past the clamp, the distribution is normal to the last bit.
    PLICA_FN explicit Standard(const F* in)
        : df(kWide<F> ? min(F(two_to<ScalarOf<F>>(kWide<F> ? 300 : 0)), in[1]) : in[1]),
          h(df * F(0.5F)),
          t(inverse(h + F(1))),
          z(quotient(distance(in), in[3])),
          w(z * quotient(z, df)) {}
  };

  // So that w is finite.
  template <class F>
  static PLICA_FN auto is_usual(const F* in) {
    return abs(distance(in)) <= in[3] * F(two_to<ScalarOf<F>>(kWide<F> ? 250 : 40));
  }

  template <class F>
  static PLICA_FN auto is_degenerate(const F* in) {
    return max(abs(in[2]), in[3]) == infinity<F>();
  }

  // lgamma(z + 1/2) - lgamma(z) - log(z) / 2, for z = 1 / t >= 1. Within 3 ULP.
  template <class F>
  static PLICA_FN F half_rise(F t) {
    return t * SeriesOf<F>::half_rise(t - F(0.5F));
  }

  template <class F>
  static PLICA_FN Estimate<F> value(const F* in) {
    const auto [df, h, t, z, w] = Standard<F>(in);
    const F tail = (h + F(0.5F)) * log1p(w);
    const F peak = log(quotient(root(h * (h + F(1))), (h + F(0.5F)) * in[3]));
    return {(peak - tail) + (half_rise(t) - half_log_two_pi<F>()), absolute(tail * F(0.625F))};
  }

  template <class D>
  static PLICA_FN D fallback(const D* in) {
    using Pair = DoublePair<D>;
    const auto [df, h, t, z, w] = Standard<D>(in);
    const Pair apart = Pair(max(in[0], in[2])) - min(in[0], in[2]);
    const Pair scale = in[3];
    const Pair half = Pair(h) + 0.5;
    Pair log_spread;
    if (w < kBroad.most) {
      const Pair ratio = apart / scale * (apart / scale) / df;
      log_spread = w < 0x1p-36 ? ratio - ratio * ratio * 0.5 : pair_log(ratio + 1);
    } else {
      log_spread = (pair_log(apart) - pair_log(scale)) * 2 - pair_log(Pair(df));
    }
    const Pair peak =
        (pair_log(Pair(h)) + pair_log(Pair(h) + 1)) * 0.5 - pair_log(half) - pair_log(scale);
    return (peak - half * log_spread + (half_rise(t) - half_log_two_pi<D>())).high;
  }

  template <class F>
  static PLICA_FN void gradients(const F* in, F* out, unsigned wanted) {
    const auto [df, h, t, z, w] = Standard<F>(in);
    const F kept = inverse(w + F(1));
    const F pull = quotient(z * kept * quotient(df + F(1), df), in[3]);
    out[0] = -pull;
    out[2] = pull;
    if ((wanted & 2U) != 0) {
      const Secant<F> over_t = SeriesOf<F>::half_rise(Secant<F>::between(t, t));
      const F by_peak =
          t * fma(-t, fma(over_t.slope, t, over_t.value), F(0.25F) * inverse(h * (h + F(0.5F))));
      out[1] = F(0.5F) * (by_peak + (log1p(-w * kept, kept).nonlinear + quotient(w * kept, df)));
    }
    if ((wanted & 8U) != 0) out[3] = quotient(fma(z, z, F(-1)) * kept, in[3]);
  }
};

// P(|T| > t) is the upper tail of Beta(1/2, df / 2) at the odds t^2 / df. The other half of the
// line counts as extra mass.
struct StudentLaw : Law {
  using Family = BetaTails;

  static constexpr Domain kDomains[] = {kAny, kAnyPositive, kAny, kAnyPositive};
  static constexpr unsigned kShapesFrom[2] = {0, 0b10};
  static constexpr int kShrinkingSide = -1;

  template <class F>
  static PLICA_FN Chances<F> extra_mass(F /*logit*/) {
    return {F(0.5), F(0.5)};
  }

  // With more degrees of freedom, it is normal to the last bit as far out as this square of t.
  template <class F>
  static PLICA_FN F df_of(const F* in, [[maybe_unused]] F square) {
    if constexpr (kWide<F>) {
      const F most = min(F(0x1p1023), max(F(0x1p300), square * F(0x1p64)));
      return max(F(2 * kLeastDouble), min(most, in[1]));
    }
    return in[1];
  }

  template <class F>
  static PLICA_FN auto is_certain(const F* in) {
    return max(abs(in[0]), max(abs(in[2]), in[3])) == infinity<F>();
  }

  template <class F>
  static PLICA_FN F certain(const F* in) {
    const F spread = nan_unless(abs(in[2]) < infinity<F>(), F(0.5));
    const F inside = select(in[3] == infinity<F>(), spread, select(in[2] < F(0), F(1), F(0)));
    return select(abs(in[0]) == infinity<F>(), select(in[0] > F(0), F(1), F(0)), inside);
  }

  template <class F>
  static PLICA_FN Located<F> place(const F* in) {
    const F t = (in[0] - in[2]) / in[3];
    const F df = df_of(in, t * t);
    const auto logarithm = [&] {
      return fma(log(abs(in[0] - in[2])) - log(in[3]), F(2), -log(df));
    };
    return {{F(0.5), df * F(0.5)},
            point_of_odds<Family>(t * (t / df), logarithm),
            select(t > F(0), F(1), F(-1)),
            F(0)};
  }

  // At a scale of 1.
  template <class F>
  static PLICA_FN F log_density(F df, Point<F> at) {
    const F centre[4] = {F(0), df, F(0), F(1)};
    const F log_rest = log1p(-at.p, at.q).value - max(at.beyond, F(0));
    return fma(fma(df, F(0.5), F(0.5)), log_rest, StudentDensity::value(centre).value);
  }

  // Near the centre the odds say nothing of t, and the CDF is a line whose slope is the density.
  template <class F>
  static PLICA_FN void chain(const F* in, const Located<F>& at, const Sensitivity<F>& by,
                             const Inflated<F>& whole, F* out) {
    const F distance = in[0] - in[2];
    const F t = distance / in[3];
    const F df = df_of(in, t * t);
    const Asked<F> asked = asked_of(in);
    const auto is_central = abs(t) < F(0x1p-30) * min(df, F(1));
    const F density = asked.side * exp(log_density(df, at.point));
    const F chance = select(is_central, fma(density, t, F(0.5)), exp(whole.value));
    const F slope = select(asked.is_log(), density / chance, density);
    const F centre[4] = {F(0), df, F(0), F(1)};
    F at_centre[4];
    StudentDensity::gradients(centre, at_centre, 2U);
    const auto is_near = abs(t) < F(1);
    const F by_df = select(is_central, slope * t * at_centre[1],
                           fma(by.by_shape[1], F(0.5), -by.by_log_odds / df));
    out[0] = select(is_near, slope / in[3], by.by_log_odds * F(2) / distance);
    out[1] = select(in[1] > df, F(0), by_df);
    out[2] = -out[0];
    out[3] = select(is_near, -slope * t, by.by_log_odds * F(-2)) / in[3];
  }
};

struct StudentCdf : Cdf<StudentLaw> {
  static constexpr Example kExample = {{3, 1, 1, 2}, 0.75};
};

struct StudentQuantile : ContinuousQuantile<BetaTails, 4> {
  static constexpr Domain kDomains[] = {kAny, kAnyPositive, kAny, kAnyPositive};
  static constexpr Example kExample = {{0.625, 1, 1, 2}, 1.8284271247461901};

  template <class F>
  static PLICA_FN F limit(const F* in) {
    const Chances<F> logs = log_chances(in[0], asked_of(in));
    const F spread = select(logs.p == logs.q, F(0), (logs.p - logs.q) * in[3]);
    return between_ends(in, -infinity<F>(), select(in[3] == infinity<F>(), in[2] + spread, in[2]),
                        infinity<F>());
  }

  template <class F>
  static PLICA_FN F group(const F* in) {
    return select(in[1] < F(2) || abs(in[0] - F(0.5)) < F(0.42), F(kSmallShape), F(kBelowMean));
  }

  template <class F>
  struct Standard {
    F shapes[2];
    Solution<F> solution;
    F t;
  };

  template <class F>
  static PLICA_FN Standard<F> solved(const F* in, F tolerance) {
    const Asked<F> asked = asked_of(in);
    const Chances<F> logs = log_chances(in[0], asked);
    const F df = StudentLaw::df_of(in, min(logs.p, logs.q) * F(-2));
    // Near the centre, twice the plain chance has digits that the sum of logarithms would lose.
    const F twice = min(in[0], F(1) - in[0]) * F(2);
    const F both =
        min(F(0), select(asked.is_log(), min(logs.p, logs.q) + F(TailSeries::ln2()), log(twice)));
    Standard<F> found = {{F(0.5), df * F(0.5)}, {}, F(0)};
    found.solution =
        quantile_of<BetaTails>(found.shapes, Chances<F>{log_complement(both), both}, tolerance);
    const F odds = found.solution.odds;
    const F size =
        select(odds == F(0), F(0), sqrt(df) * sqrt(odds) * exp(found.solution.beyond * F(0.5)));
    found.t = nan_unless(!isnan(logs.p), select(logs.p < logs.q, -size, size));
    return found;
  }

  template <class F>
  static PLICA_FN F value(const F* in, F tolerance) {
    return fma(in[3], solved(in, tolerance).t, in[2]);
  }

  template <class F>
  static PLICA_FN void gradients(const F* in, F* out, unsigned wanted, F tolerance) {
    const Asked<F> asked = asked_of(in, tolerance);
    const Standard<F> at = solved(in, tolerance);
    const F df = at.shapes[1] * F(2);
    const auto at_end = at.solution.odds == infinity<F>();
    const F t = select(at_end, F(0), at.t);
    Point<F> point = BetaTails::point_of_odds(at.solution.odds);
    point.beyond = at.solution.beyond;
    const F slope = exp(select(asked.is_log(), in[0], F(0)) - StudentLaw::log_density(df, point));
    out[0] = nan_unless(!isnan(at.t), asked.side * in[3] * select(at_end, infinity<F>(), slope));
    if ((wanted & 2U) != 0) {
      const F by_shape =
          quantile_slopes<BetaTails>(at.shapes, at.solution, in[0], asked, 2U).by_shape[1];
      out[1] =
          select(in[1] > df && !isnan(t), F(0), in[3] * t * fma(by_shape, F(0.25), F(0.5) / df));
    }
    out[2] = nan_unless(!isnan(at.t), select(at_end, F(0), F(1)));
    out[3] = t;
  }
};

// A normal variate over the root of G / h, for a gamma variate G of shape h = df / 2.
struct StudentSampler : ElementSampler {
  static constexpr Domain kDomains[] = {kPositive, kReal, kPositive};
  static constexpr Example kExample = {{9, 1, 0.5}, 1};

  template <class F>
  static PLICA_FN auto is_degenerate(const F* in) {
    return max(abs(in[1]), in[2]) == infinity<F>();
  }

  template <class F>
  static PLICA_FN F limit(const F* in) {
    return nan_unless(in[2] < infinity<F>(), in[1]);
  }

  // Past the clamp, the distribution is normal to the last bit.
  template <class F>
  static PLICA_FN F half_of(F df) {
    if constexpr (kWide<F>) return max(F(kLeastDouble), min(F(0x1p300), df * F(0.5)));
    return df * F(0.5F);
  }

  template <class F>
  static PLICA_FN F standard(F h, GammaVariate<F> variate, Source<F> source, F scale) {
    const Block<F> u = uniforms(source.next(), BitsOf<F>(0));
    const NearOne<F> parts = log_argument(scale);
    const F z =
        normal_variate(u.at[0], u.at[1], F(1)) * (sqrt(h / variate.factor) * parts.mantissa);
    return times_exp2(z, variate.power() * F(-0.5F), parts.exponent);
  }

  template <class F>
  static PLICA_FN void draw(const F* in, Source<F> source, F* out) {
    const F h = half_of(in[0]);
    out[0] = standard(h, gamma_variate(h, source), source, in[2]) + in[1];
  }

  template <class F>
  static PLICA_FN void gradients(const F* in, Source<F> source, F* out, unsigned wanted) {
    const F h = half_of(in[0]);
    const GammaVariate<F> variate = gamma_variate(h, source);
    out[1] = F(1);
    out[2] = standard(h, variate, source, F(1));
    if ((wanted & 1U) != 0) {
      const F by_log = F(0.25F) * (inverse(h) - gamma_log_derivative(h, variate));
      out[0] = select(in[0] == infinity<F>(), F(0), out[2] * by_log * in[2]);
    }
  }
};

}  // namespace plica::math
