// The functions of Dirichlet distributions. Each takes whole rows of concentrations.
#pragma once

#include "plica/math/functions/binomial.h"
#include "plica/math/functions/densities.h"
#include "plica/math/functions/negative_binomial.h"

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
  struct Slopes {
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
  static constexpr Domain kDomains[] = {kPositive, kPositive};
  static constexpr Example kExample = {{1, 1, 2, 2}, 0.20824053077194501};

  // With d = b - a.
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

  // The same terms by logarithms, since their ratios may not fit in a double.
  template <class D>
  static PLICA_RARE D far_term(D a, D b, DoublePair<D> total, DoublePair<D> b_total) {
    const D surplus = (a / total * b_total - b).high;
    const D log_ratio = (log(a) - log(total.high)) - (log(b) - log(b_total.high));
    const D deviance =
        select(abs(surplus) < b / 2, -b * log1p(surplus / b, 1 + surplus / b).nonlinear,
               surplus - b * log_ratio);
    return deviance + b * (log1p_of_ratio(D(1), b) - log1p_of_ratio(D(1), a)) +
           (log1p(b) - log1p(a)) / 2 - (log(b) - log(a)) + (b - a) / a +
           (lgamma_remainder(1 / (b + 1)) - lgamma_remainder(1 / (a + 1))) +
           (b - a) * digamma_remainder(1 / (a + 1));
  }

  template <class Whole, class D = typename Whole::Number>
  static PLICA_FN D careful(const Whole& row) {
    using Pair = DoublePair<D>;
    const Pair total = pair_total(row, 0);
    const Pair b_total = pair_total(row, 1);
    if (max(total.high, b_total.high) > kBeyondPairs) {
      D sum = -far_term<D>(total.high, b_total.high, total.high, b_total.high);
      row.each(sum, [&](const D* in) { sum = sum + far_term(in[0], in[1], total, b_total); });
      return max(D(0), sum);
    }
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

  struct Slopes {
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

// Of (x, alpha): a deviance of each alpha from x times their total. x need not add up to 1.
struct DirichletDensity : AlongAxis {
  static constexpr Domain kDomains[] = {kAmount, kPositive};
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

  template <class Whole, class D = typename Whole::Number>
  static PLICA_FN D careful(const Whole& row) {
    using Pair = DoublePair<D>;
    struct {
      Pair inside;
      D boundaries;
    } sums = {pair_lgamma(pair_total(row, 1)), 0};
    row.each(sums, [&](const D* in) {
      const Pair alpha = in[1];
      if (in[0] == 0 && in[1] != 1) {
        sums.boundaries = sums.boundaries + at_boundary(in[1] - 1);
      } else {
        sums.inside = sums.inside + pair_xlogy(alpha - 1, Pair(in[0])) - pair_lgamma(alpha);
      }
    });
    return sums.inside.high + sums.boundaries;
  }

  struct Slopes : Unprepared {
    template <class F>
    static PLICA_FN void at(const Row<F>& row, const F* in, F* out, unsigned wanted) {
      const F alpha = in[1];
      if ((wanted & 1U) != 0) out[0] = log_slope(alpha - F(1), in[0]);
      if ((wanted & 2U) != 0) {
        const Deviation<F> own = deviation(row, in[0], alpha);
        const F others = row.others(1, alpha);
        out[1] = log1p(own.u, own.ratio).value +
                 digamma_remainder_fall(own.t, others, inverse(row.total(1) + F(1))) +
                 quotient(quotient(others, row.total(1)), alpha);
      }
    }
  };
};

// Of (x, alpha): independent negative binomials of one chance p, given their total. With
// p = n / (n + the total of alpha), that total has no deviance.
struct DirichletMultinomial : AlongAxis {
  static constexpr Domain kDomains[] = {kCount, kPositive};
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

  // The largest count by itself, and then what each other one changes. Plain pairs of doubles do
  // better where those others are large.
  template <class Whole, class D = typename Whole::Number>
  static PLICA_FN D careful(const Whole& row) {
    using Pair = DoublePair<D>;
    const Pair n = pair_total(row, 0);
    const Pair total = pair_total(row, 1);
    struct {
      D most;
      D alpha;
      D others;
    } found = {0, 1, 0};
    row.each(found, [&](const D* in) {
      const auto leads = in[0] > found.most;
      const D x = select(leads, found.most, in[0]);
      const D alpha = select(leads, found.alpha, in[1]);
      found = {max(in[0], found.most), select(leads, in[1], found.alpha), found.others};
      if (x != 0)
        found.others = found.others + (lgamma_rise(alpha, x) - shifted_lgamma_rise(D(0), x));
    });
    const auto [most, own, others] = found;
    const D rest = (n - most).high;
    if (n.high == 0) return 0;
    if (rest < 0x1p-4) {
      return shifted_lgamma_rise(most, rest) - lgamma_rise(total.high + most, rest) + others -
             lgamma_second_difference(own, (total - own).high, most);
    }
    Pair sum = pair_lgamma(n + 1) + pair_lgamma(total) - pair_lgamma(total + n);
    row.each(sum, [&](const D* in) {
      const Pair x = in[0];
      const Pair alpha = in[1];
      if (in[0] != 0) sum = sum + pair_lgamma(alpha + x) - pair_lgamma(alpha) - pair_lgamma(x + 1);
    });
    return sum.high;
  }

  struct Slopes : Unprepared {
    template <class F>
    static PLICA_FN void at(const Row<F>& row, const F* in, F* out, unsigned wanted) {
      const Contingency<F> own = table(row, in[0], in[1]);
      if ((wanted & 1U) != 0) out[0] = own.by_k();
      if ((wanted & 2U) != 0) out[1] = own.by_a();
    }
  };
};

}  // namespace plica::math
