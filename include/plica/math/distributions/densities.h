// The log densities of the gamma, beta and Student distributions. A density can be large, so its
// logarithm can cancel against the deviance. The plain formula in pairs of doubles then takes over.
#pragma once

#include "plica/math/catalogue/tiers.h"
#include "plica/math/differences/stirling_pairs.h"
#include "plica/math/distributions/deviance.h"

namespace plica::math {

// The log density at a boundary where a power `exponent` of x vanishes, unless that power is 0.
template <class D>
PLICA_FN D at_boundary(D exponent) {
  return select(exponent < 0, D(kInfinity), D(-kInfinity));
}

// The limit of a log density that leaves for infinity, or gathers where `gathers`.
template <class F, class Test>
PLICA_FN F degenerate_density(Test has_limit, Test gathers) {
  return nan_unless(has_limit, select(gathers, infinity<F>(), -infinity<F>()));
}

// in[i] - 1
template <class F>
PLICA_FN F less_one(const F* in, int i) {
  return plus_low(in[i] - F(1), F(1), low_part(in, i));
}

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

}  // namespace plica::math
