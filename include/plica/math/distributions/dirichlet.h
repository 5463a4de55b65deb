// The functions of Dirichlet distributions. Each takes whole rows of concentrations.
#pragma once

#include "plica/math/distributions/binomial.h"
#include "plica/math/distributions/densities.h"
#include "plica/math/distributions/negative_binomial.h"

namespace plica::math {

template <class Whole, class D = typename Whole::Number>
PLICA_FN DoublePair<D> pair_total(const Whole& row, int input) {
  DoublePair<D> total;
  row.each(total, [&](const D* in) { total = total + in[input]; });
  return total;
}

struct Unprepared {
  template <class F>
  static PLICA_FN void prepare(Row<F>& /*row*/) {}
};

// psi(alpha) - psi(total), as the rise from alpha by all the others.
struct DirichletExpectation : AlongAxis {
  static constexpr Domain kDomains[] = {kUsuallyPositive};
  static constexpr Example kExample = {{1, 2}, -1.5};
  static constexpr bool kReduces = false;

  struct Value : Unprepared {
    template <class F>
    static PLICA_FN Estimate<F> at(const Row<F>& row, const F* in) {
      const F rise = digamma_difference(in[0], row.others(0, in[0]));
      if constexpr (kWide<F>) return {nan_unless(row.total(0) != F(0), F(0) - rise), F(0)};
      return {F(0) - rise, F(0)};
    }
  };

  // grad (psi'(alpha) - psi'(total)) - (the other grads) psi'(total)
  struct Gradients {
    template <class F>
    static PLICA_FN void prepare(Row<F>& row) {
      row.shared[0] = inverse(row.total(0));
      row.shared[1] = row.shared[0] + trigamma_less_inverse(row.total(0));
    }

    template <class F>
    static PLICA_FN void at(const Row<F>& row, const F* in, F* out, unsigned /*wanted*/) {
      const F others = row.others(0, in[0]);
      const F fall = quotient(others * row.shared[0], in[0]) +
                     trigamma_less_inverse_fall(in[0], others, row.total(0));
      F own = in[1] * fall;
      F shared = row.others(1, in[1]) * row.shared[1];
      if constexpr (kWide<F>) {
        const auto valid = in[0] >= F(0) && others >= F(0);
        own = select(in[1] == F(0), F(0), nan_unless(valid, own));
        shared = select(row.others(1, in[1]) == F(0), F(0), nan_unless(valid, shared));
      }
      out[0] = own - shared;
    }
  };
};

// KL is the sum over i of B(a_i, b_i), less B at the totals, where B(a, b) is
// lgamma(b) - lgamma(a) - (b - a) psi(a). The part of B that z log z accounts for is large, and
// adds up to deviances. Only the small rest is subtracted.
struct DirichletKl : AlongAxis {
  static constexpr Domain kDomains[] = {kConcentration, kConcentration};
  static constexpr Example kExample = {{1, 1, 2, 2}, 0.20824053077194501};

  // B(a, b) less its part from z log z, for a, b > 0 and d = b - a.
  template <class F>
  static PLICA_ROUTINE F rest(F a, F b, F d) {
    const F over_a = inverse(a);
    const F over_b = inverse(b);
    const F t = inverse(a + F(1));
    const F end = inverse(b + F(1));
    const F shifted = d * t;
    const F shift = log1p(-shifted * over_b, a * t * ((b + F(1)) * over_b)).value;
    const F logs = fma(b, shift, F(0.5F) * log1p(shifted, (b + F(1)) * t).value);
    const F remainders =
        fma(-shifted * end, lgamma_remainder_slope(t, end), d * digamma_remainder(t));
    return (logs - log1p(d * over_a, b * over_a).nonlinear) + remainders;
  }

  template <class F>
  static PLICA_FN F total_difference(const Row<F>& row) {
    return (row.total(1) - row.total(0)) + (row.sums[1].low - row.sums[0].low);
  }

  // a (total of b) - b (total of a)
  template <class F>
  static PLICA_FN F cross(const Row<F>& row, F a, F b) {
    return cross_difference(a, row.total(1), b, row.total(0)) +
           fma(a, row.sums[1].low, -b * row.sums[0].low);
  }

  struct Value {
    template <class F>
    static PLICA_FN void prepare(Row<F>& row) {
      row.shared[1] = rest(row.total(0), row.total(1), total_difference(row));
      row.shared[0] = -row.shared[1];
    }

    template <class F>
    static PLICA_FN Estimate<F> at(const Row<F>& row, const F* in) {
      const F a = in[0];
      const F b = in[1];
      const F over = inverse(b * row.total(0));
      const F nonlinear = log1p(cross(row, a, b) * over, a * row.total(1) * over).nonlinear;
      return {fma(-b, nonlinear, rest(a, b, b - a)), F(0)};
    }
  };

  // -b (log r - (r - 1)), where r is a's share of its total over b's. Near r = 1 it starts from
  // the sums of the others, whose digits a dominant share would lose.
  template <class D>
  static PLICA_RARE DoublePair<D> share_deviance(DoublePair<D> a, DoublePair<D> b,
                                                 DoublePair<D> total, DoublePair<D> b_total) {
    const DoublePair<D> log_ratio =
        (pair_log(a) - pair_log(b)) + (pair_log(b_total) - pair_log(total));
    if (abs(log_ratio.high) >= kNearOne) return a / total * b_total - b - b * log_ratio;
    // Scaled by a power of two, so that the products are exact and finite.
    const DoublePair<D> scale = scaled(D(1), -log_argument(total.high).exponent);
    const DoublePair<D> own = a * scale;
    const DoublePair<D> others = (total - a) * scale;
    const DoublePair<D> b_others = b_total - b;
    const DoublePair<D> cross =
        (own * b_others.high - b * others.high) + (own * b_others.low - b * others.low);
    return -pair_deviance(b, cross / (total * scale));
  }

  // The fallback for totals over 2^44: the deviances and the rests, in pairs.
  template <class Whole, class D = typename Whole::Number>
  static PLICA_FN D of_large_totals(const Whole& row, DoublePair<D> total, DoublePair<D> b_total) {
    using Pair = DoublePair<D>;
    Pair sum = pair_reduced_lgamma(total) - pair_reduced_lgamma(b_total);
    row.each(sum, [&](const D* in) {
      const Pair a = in[0];
      const Pair b = in[1];
      const D fall = log_less_digamma_fall(in[0], (total - a).high, total.high);
      sum = sum + share_deviance(a, b, total, b_total) +
            (pair_reduced_lgamma(b) - pair_reduced_lgamma(a)) + weighted(in[1] - in[0], fall);
    });
    return max(D(0), sum.high);
  }

  template <class Whole, class D = typename Whole::Number>
  static PLICA_FN D fallback(const Whole& row) {
    using Pair = DoublePair<D>;
    const Pair total = pair_total(row, 0);
    const Pair b_total = pair_total(row, 1);
    if (max(total.high, b_total.high) > 0x1p44) return of_large_totals(row, total, b_total);
    const Pair log_end = pair_log(total + 1);
    Pair sum = pair_lgamma(total) - pair_lgamma(b_total);
    row.each(sum, [&](const D* in) {
      const Pair a = in[0];
      const Pair b = in[1];
      const Pair others = total - a;
      const Pair rise = log_end - pair_log(a + 1) + others / total / a +
                        digamma_remainder_fall(1 / (in[0] + 1), others.high, 1 / (total.high + 1));
      sum = sum + pair_lgamma(b) - pair_lgamma(a) + (b - a) * rise;
    });
    return max(D(0), sum.high);
  }

  struct Gradients {
    template <class F>
    static PLICA_FN void prepare(Row<F>& row) {
      row.shared[0] = trigamma_less_inverse(row.total(0));
    }

    template <class F>
    static PLICA_FN void at(const Row<F>& row, const F* in, F* out, unsigned wanted) {
      const F a = in[0];
      const F b = in[1];
      const F a_others = row.others(0, a);
      const F b_others = row.others(1, b);
      const F lead = cross(row, a, b);
      const F over_total = inverse(row.total(0));
      if ((wanted & 1U) != 0) {
        const F others_apart =
            ((row.total(1) - b) - (row.total(0) - a)) + (row.sums[1].low - row.sums[0].low);
        out[0] = fma(a - b, trigamma_less_inverse_fall(a, a_others, row.total(0)),
                     fma(others_apart, row.shared[0], quotient(lead * over_total, a)));
      }
      if ((wanted & 2U) != 0) {
        // The rise from a to its total less that from b to its own, with one logarithm.
        const F t = inverse(a + F(1));
        const F end = inverse(row.total(1) + F(1));
        const F logs = log1p(((a_others - b_others) - lead) * t * end,
                             (row.total(0) + F(1)) * t * ((b + F(1)) * end))
                           .value;
        const F remainders = digamma_remainder_fall(t, a_others, inverse(row.total(0) + F(1))) -
                             digamma_remainder_fall(inverse(b + F(1)), b_others, end);
        out[1] =
            logs + remainders +
            (quotient(a_others * over_total, a) - quotient(quotient(b_others, row.total(1)), b));
      }
    }
  };
};

// The sum of (alpha - 1) log x, less log B(alpha), as a deviance of each alpha from x times their
// total. x need not add up to 1.
struct DirichletDensity : AlongAxis {
  static constexpr Domain kDomains[] = {kAmount, kConcentration};
  static constexpr Example kExample = {{0.5, 0.5, 2, 2}, 0.4054651081081644};
  static constexpr bool kTermsCancel = true;

  template <class F>
  static PLICA_FN Deviation<F> deviation(const Row<F>& row, F x, F alpha) {
    const F surplus = fma(x, row.sums[1].low, fma(x, row.total(1), -alpha)) + (x - F(1));
    return {alpha, x * (row.total(1) + F(1)), surplus};
  }

  struct Value {
    template <class F>
    static PLICA_FN void prepare(Row<F>& row) {
      const F end = row.total(1) + F(1);
      const F unnormalised = end * row.others(0, F(1));
      row.shared[0] = unnormalised + log(quotient(root(end), row.total(1))) +
                      (lgamma_remainder(inverse(end)) + half_log_two_pi<F>());
      row.shared[1] = abs(unnormalised);
    }

    template <class F>
    static PLICA_FN Estimate<F> at(const Row<F>& row, const F* in) {
      const Deviation<F> own = deviation(row, in[0], in[1]);
      const Estimate<F> term = own.log_term();
      const F rest = log(quotient(in[1], in[0]) * root(own.t)) - half_log_two_pi<F>();
      return {term.value + rest, fma(F(0.25F), abs(rest), term.size)};
    }
  };

  // As gamma densities whose rate is the total. It multiplies `excess`, the sum of the x near their
  // modes less 1, which therefore has three doubles.
  template <class Whole, class D = typename Whole::Number>
  static PLICA_FN D fallback(const Whole& row) {
    using Pair = DoublePair<D>;
    const Pair total = pair_total(row, 1);
    struct {
      Pair inside;
      D boundaries;
      D excess;
      Pair excess_low;
    } sums = {pair_reduced_lgamma(total), 0, -1, 0};
    row.each(sums, [&](const D* in) {
      const Split<D> excess =
          two_sum(sums.excess, select(is_near_mode(in[0], in[1], total.high), in[0], D(0)));
      sums.excess = excess.high;
      sums.excess_low = sums.excess_low + excess.low;
      if (in[0] == 0 && in[1] != 1) {
        sums.boundaries = sums.boundaries + at_boundary(in[1] - 1);
      } else {
        sums.inside = sums.inside + pair_gamma_terms(Pair(in[0]), Pair(in[1]), total);
      }
    });
    return (sums.inside + total * (sums.excess_low + sums.excess)).high + sums.boundaries;
  }

  struct Gradients : Unprepared {
    template <class F>
    static PLICA_FN void at(const Row<F>& row, const F* in, F* out, unsigned wanted) {
      const F alpha = in[1];
      if ((wanted & 1U) != 0) out[0] = xlogy_derivative(alpha - F(1), in[0]);
      if ((wanted & 2U) != 0) {
        const Deviation<F> own = deviation(row, in[0], alpha);
        const F others = row.others(1, alpha);
        const F inside = log1p(own.u, own.ratio).value +
                         digamma_remainder_fall(own.t, others, inverse(row.total(1) + F(1))) +
                         quotient(quotient(others, row.total(1)), alpha);
        out[1] = derivative_by_exponent(in[0], alpha, inside,
                                        [&] { return digamma_rise(alpha, others); });
      }
    }
  };
};

// Of (x, alpha): independent negative binomials of one chance p, given their total. With
// p = n / (n + the total of alpha), that total has no deviance.
struct DirichletMultinomial : AlongAxis {
  static constexpr Domain kDomains[] = {kCount, kFinitePositive};
  static constexpr Example kExample = {{2, 1, 1, 1}, -1.3862943611198906};
  static constexpr bool kIsDiscrete = true;

  template <class F>
  static PLICA_FN Contingency<F> table(const Row<F>& row, F x, F alpha) {
    const F cross = cross_difference(alpha, row.total(0), x, row.total(1)) +
                    fma(alpha, row.sums[0].low, -x * row.sums[1].low);
    return {x, row.others(0, x), alpha, row.others(1, alpha), cross};
  }

  template <class F>
  static PLICA_FN F term(const Row<F>& row, F x, F alpha, F cross) {
    const F over_total = inverse(row.total(0) + row.total(1));
    const F at_zero = -alpha * log1p(quotient(row.total(0), row.total(1)));
    if (!any(x != F(0))) return at_zero;
    const Chances<F> chances = {row.total(0) * over_total, row.total(1) * over_total};
    return select(x == F(0), at_zero, log_negative_binomial(x, alpha, chances, cross * over_total));
  }

  struct Value {
    template <class F>
    static PLICA_FN void prepare(Row<F>& row) {
      row.shared[0] = -term(row, row.total(0), row.total(1), F(0));
      row.shared[1] = select(row.total(0) == F(0), F(0), fma(F(0.5F), row.shared[0], F(1)));
    }

    template <class F>
    static PLICA_FN Estimate<F> at(const Row<F>& row, const F* in) {
      return {term(row, in[0], in[1], table(row, in[0], in[1]).cross), F(0)};
    }
  };

  // Below this, a count's terms keep more of their digits in doubles than in pairs.
  static constexpr double kSmallCount = 0x1p-4;

  // The largest count by itself, and then what the others change.
  template <class Whole, class D = typename Whole::Number>
  static PLICA_FN D fallback(const Whole& row) {
    using Pair = DoublePair<D>;
    struct {
      D most;
      D own;  // its alpha
      Pair rest;
      Pair other_alphas;
      Pair terms;
    } found = {0, 0, 0, 0, 0};
    row.each(found, [&](const D* in) {
      const auto leads = in[0] > found.most;
      const D x = select(leads, found.most, in[0]);
      const D alpha = select(leads, found.own, in[1]);
      found = {max(in[0], found.most), select(leads, in[1], found.own), found.rest + x,
               found.other_alphas + alpha, found.terms};
      if (x >= kSmallCount) {
        found.terms =
            found.terms + pair_lgamma_rise(Pair(alpha), Pair(x)) - pair_lgamma(Pair(x) + 1);
      } else if (x != 0) {
        found.terms = found.terms + (lgamma_rise(alpha, x) - shifted_lgamma_rise(D(0), x));
      }
    });
    const auto [most, own, rest, other_alphas, terms] = found;
    if (most == 0) return 0;
    const Pair end = other_alphas + own + most;
    if (rest.high < kSmallCount) {
      return shifted_lgamma_rise(most, rest.high) - lgamma_rise(end.high, rest.high) + terms.high -
             lgamma_second_difference(own, other_alphas.high, most);
    }
    const Pair others =
        pair_lgamma_rise(Pair(most) + 1, rest) - pair_lgamma_rise(end, rest) + terms;
    // A second difference, whose error grows with the step that is taken first.
    const auto alone = [&, from = Pair(own)](Pair small, Pair large) {
      return (others + (pair_lgamma_rise(from, small) - pair_lgamma_rise(from + large, small)))
          .high;
    };
    return other_alphas.high < most ? alone(other_alphas, most) : alone(most, other_alphas);
  }

  struct Gradients : Unprepared {
    template <class F>
    static PLICA_FN void at(const Row<F>& row, const F* in, F* out, unsigned wanted) {
      const Contingency<F> own = table(row, in[0], in[1]);
      if ((wanted & 1U) != 0) out[0] = own.by_k();
      if ((wanted & 2U) != 0) out[1] = own.by_a();
    }
  };
};

// Gamma variates over their sum, or the logarithms of those. An element's parts are its variate as
// a mantissa and an exponent, the derivative of its logarithm, and the result's gradient. A total
// has an exponent, and two pairs: the sum of the variates, and that of the gradient, which weights
// the variates unless the result is a logarithm. Exponents are whole, and held in units of
// kPowerUnit.
template <bool Logarithm>
struct DirichletDraws : ElementSampler {
  static constexpr Domain kDomains[] = {{kFinitePositive.valid, kModerate, kWholeLine}};
  static constexpr bool kGivesLogarithms = Logarithm;
  static constexpr Along kAlong = Along::shares;

  template <class F>
  static PLICA_FN void split(GammaVariate<F> variate, F* parts) {
    const NearOne<F> factor = near_one(variate.factor);
    const auto is_whole = variate.units < F(-0x1p-8F);
    const F power = select(is_whole, F(0), variate.power());
    const F whole = rint(power);
    parts[0] = times_near_one(factor.mantissa, power - whole);
    parts[1] = select(is_whole, variate.units, (whole + factor.exponent) * F(1 / kPowerUnit));
  }

  template <class F>
  static PLICA_FN void draw(const F* in, Source<F> source, F* parts) {
    split(gamma_variate(in[0], source), parts);
  }

  template <class F>
  static PLICA_FN void gradients(const F* in, Source<F> source, F* parts, unsigned /*wanted*/) {
    const GammaVariate<F> variate = gamma_variate(in[0], source);
    split(variate, parts);
    parts[2] = gamma_log_derivative(in[0], variate);
  }

  template <class F>
  static PLICA_FN void start(const F* parts, F* total) {
    total[0] = parts[1];
    total[1] = parts[0];
    total[2] = F(0);
    total[3] = Logarithm ? parts[3] : parts[3] * parts[0];
    total[4] = Logarithm ? F(0) : fma(parts[3], parts[0], -total[3]);
  }

  template <class F>
  static PLICA_FN void merge(F* total, const F* other) {
    const auto leads = total[0] > other[0];
    const F gap = -abs(total[0] - other[0]) * F(kPowerUnit);
    const F shrunk = power_of_two(max(gap, F(-Format<ScalarOf<F>>::kBias)));
    total[0] = max(total[0], other[0]);
    PLICA_UNROLL
    for (int i = 1; i < kTotalParts; i += 2) {
      const F own = Logarithm && i > 1 ? F(1) : select(leads, F(1), shrunk);
      const F theirs = Logarithm && i > 1 ? F(1) : select(leads, shrunk, F(1));
      const Split<F> sum = two_sum(total[i] * own, other[i] * theirs);
      total[i + 1] = fma(total[i + 1], own, fma(other[i + 1], theirs, sum.low));
      total[i] = sum.high;
    }
  }

  // The pairs keep what the others add to a share that rounds to 1.
  template <bool Gradients, class F>
  static PLICA_FN F finish(const F* parts, const F* total) {
    const F power = (parts[1] - total[0]) * F(kPowerUnit);
    const F sum = total[1] + total[2];
    const F ratio = parts[0] / sum;
    const F share = scaled(ratio, power);
    if constexpr (Gradients) {
      const F own = Logarithm ? scaled(parts[0], power) : F(1);
      const F excess = cross_difference(parts[3], total[1], own, total[3]) +
                       fma(parts[3], total[2], -own * total[4]);
      return weighted((Logarithm ? excess : excess * share) / sum, parts[2]);
    } else if constexpr (Logarithm) {
      const auto is_most = share > F(0.5F);
      const F rest = ((total[1] - scaled(parts[0], power)) + total[2]) / sum;
      const F near =
          log1p(select(is_most, -rest, ratio - F(1)), select(is_most, share, ratio)).value;
      return nan_unless(!isnan(sum), plus_binades(select(is_most, F(0), power), near));
    } else {
      return share;
    }
  }
};

struct DirichletSampler : DirichletDraws<false> {
  static constexpr Example kExample = {{2}, 0.5};
};

struct LogDirichletSampler : DirichletDraws<true> {
  static constexpr Example kExample = {{1}, -1};
};

// A count is beta-binomial, out of the trials that the counts before it have left, between its own
// concentration and the sum of those after it.
struct DirichletMultinomialSampler : ElementSampler {
  static constexpr Domain kDomains[] = {kDrawnTrials, kFinitePositive};
  static constexpr Example kExample = {{12, 2}, 6};
  static constexpr bool kCounts = true;
  static constexpr Along kAlong = Along::urn;

  using Step = BetaBinomialSampler;
};

}  // namespace plica::math
