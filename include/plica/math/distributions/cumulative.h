// The CDF and the quantile of a distribution, from its Law: how it lies on the gamma or beta
// family.
//
// A Law has kDomains, whose first is the outcome's or the chance's, and
//   Family, kShapesFrom     for each shape, a bit for each argument that moves it
//   place(in)               a Located
//   chain(in, at, by, out)  the gradients, from a Sensitivity
//   is_certain(in)          whether the outcome lies outside, or an infinite parameter decides
//   certain(in)             P(X <= x) there, or NaN
#pragma once

#include "plica/math/incomplete/count_quantile.h"

namespace plica::math {

template <class F>
struct Located {
  F shapes[2];
  Point<F> point;
  F side;   // the family's tail that is P(X <= x)
  F logit;  // of the extra mass, if the law has some
};

struct Law : Iterating {
  static constexpr bool kTakesTail = true;
  static constexpr Bound kBound = {2, 64, false};
  // If not 0, extra mass lies opposite this tail of the family, which shrinks to make room.
  static constexpr int kShrinkingSide = 0;

  template <class F>
  static PLICA_FN Chances<F> extra_mass(F logit) {
    return sigmoids(logit);
  }
};

inline constexpr Domain kAnyPositive = throughout(kPositive);

template <class F>
struct Inflated {
  F value;
  F by_inner;
  F by_logit;
};

// `inner` is what was asked, without the extra mass. `shrinking` is that tail's plain chance.
template <class F>
PLICA_WHOLE Inflated<F> inflated(F inner, F shrinking, F logit, Chances<F> extra, Asked<F> asked) {
  const F kept = extra.q * shrinking;
  const auto shrinks = asked.side > F(0);
  Inflated<F> found = {
      select(shrinks, kept, select(kept < F(0.5), F(1) - kept, fma(extra.q, inner, extra.p))),
      extra.q, -asked.side * extra.p * kept};
  when(asked.is_log(), found, [&] {
    const F rest = log1p(exp(-abs(logit)));
    const F own = inner - (max(logit, F(0)) + rest);
    const F added = min(logit, F(0)) - rest;
    const F sum = select(kept < F(0.5), log1p(-kept, F(1) - kept).value,
                         max(own, added) + log1p(exp(-abs(own - added))));
    found = {select(shrinks, own, sum), select(shrinks, F(1), exp(own - sum)),
             select(shrinks, -extra.p, kept * exp(added - sum))};
  });
  const auto has_extra = logit > -infinity<F>();
  return {select(has_extra, found.value, inner), select(has_extra, found.by_inner, F(1)),
          select(has_extra, found.by_logit, F(0))};
}

// The chances that are left for the law's own counts, beside extra zeros.
template <class F>
PLICA_FN Chances<F> deflated(Chances<F> logs, F logit) {
  Chances<F> found = logs;
  const auto changes = logit > -infinity<F>() && min(logs.p, logs.q) > -infinity<F>();
  when(changes, found, [&] {
    const auto is_lower = logs.p < logs.q;
    const F lower = logs.p + log_complement(min(F(0), -softplus(-logit) - logs.p));
    const F own = min(F(0), select(is_lower, lower, logs.q) + softplus(logit));
    const F other = log_complement(own);
    const auto is_none = logit == infinity<F>();
    found = {select(changes, select(is_none, -infinity<F>(), select(is_lower, own, other)), logs.p),
             select(changes, select(is_none, F(0), select(is_lower, other, own)), logs.q)};
  });
  return found;
}

// The bound is the incomplete functions', times the condition number where that is over 1.
template <class Own>
struct Cdf : Own {
  using Family = typename Own::Family;

  template <class F>
  static PLICA_FN auto is_degenerate(const F* in) {
    return Own::is_certain(in);
  }

  template <class F>
  static PLICA_FN auto is_usual(const F* in) {
    return !Own::is_certain(in) && Own::is_usual(in);
  }

  template <class F>
  static PLICA_FN F limit(const F* in) {
    return asked_of(in).of_lower(Own::certain(in));
  }

  template <class D>
  static PLICA_FN D fallback(const D* in) {
    return nan_unless(!Own::is_usual(in), limit(in));
  }

  template <class F>
  static PLICA_FN F group(const F* in) {
    const Located<F> at = Own::place(in);
    return Family::method(at.shapes, at.point);
  }

  template <class F>
  static PLICA_FN Inflated<F> with_extra_mass(const Located<F>& at, const Tail<F>& tail,
                                              Asked<F> asked) {
    if constexpr (Own::kShrinkingSide == 0) {
      return {chance_from(tail, at.point, asked), F(1), F(0)};
    } else {
      const Chances<F> plain = chances_from(tail, at.point);
      Inflated<F> found = {chance_from(tail, at.point, asked, [&] { return plain; }), F(1), F(0)};
      when(at.logit > -infinity<F>(), found, [&] {
        found = inflated(found.value, Own::kShrinkingSide > 0 ? plain.p : plain.q, at.logit,
                         Own::extra_mass(at.logit), asked.times(F(Own::kShrinkingSide)));
      });
      return found;
    }
  }

  template <class F>
  static PLICA_FN F value(const F* in, F tolerance) {
    const Located<F> at = Own::place(in);
    const Tail<F> tail = tail_at<Family>(at.shapes, at.point, tolerance);
    return with_extra_mass(at, tail, asked_of(in, tolerance).times(at.side)).value;
  }

  template <class F>
  static PLICA_FN void gradients(const F* in, F* out, unsigned wanted, F tolerance) {
    const Located<F> at = Own::place(in);
    const Asked<F> asked = asked_of(in, tolerance).times(at.side);
    constexpr unsigned kFirst = Own::kShapesFrom[0];
    constexpr unsigned kSecond = Own::kShapesFrom[1];
    const unsigned shapes =
        ((wanted & kFirst) != 0 ? 1U : 0U) | ((wanted & kSecond) != 0 ? 2U : 0U);
    Sensitivity<F> by = sensitivity_at<Family>(at.shapes, at.point, asked, shapes);
    if constexpr (Own::kShrinkingSide == 0) {
      Own::chain(in, at, by, out);
    } else {
      const Inflated<F> whole = with_extra_mass(at, by.tail, asked);
      by.scale(whole.by_inner);
      Own::chain(in, at, by, whole, out);
    }
  }
};

// A law of counts also has `search(in, at, logs)`, a CountSearch.
// Its `place` and `is_certain` are asked about a count of 0.
template <class Own>
struct CountQuantile : Own {
  static constexpr Bound kBound = {0, 0, false};
  static constexpr bool kSolves = true;
  static constexpr bool kGivesCounts = true;

  template <class F>
  static PLICA_FN Arguments<F> at_zero(const F* in) {
    Arguments<F> zero = {};
    PLICA_UNROLL
    for (int i = 1; i < kArity<Own>; ++i) zero.at[i] = in[i];
    return zero;
  }

  // The method at a first guess, which takes the chance to be a plain one.
  template <class F>
  static PLICA_FN F group(const F* in) {
    const Located<F> at = Own::place(at_zero(in).at);
    const F chance = max(F(0.001), min(F(0.999), in[0]));
    const CountSearch<F> search = Own::search(in, at, Chances<F>{log(chance), log(F(1) - chance)});
    const Split<F> shapes = search.shapes_at(search.first());
    const F both[2] = {shapes.high, shapes.low};
    return Own::Family::method(both, at.point);
  }

  template <class F>
  static PLICA_FN F value(const F* in, F tolerance) {
    const Arguments<F> zero = at_zero(in);
    const Located<F> at = Own::place(zero.at);
    const Asked<F> asked = asked_of(in, tolerance);
    Chances<F> logs = within_error(log_chances(in[0], asked, rounding_shift(in, asked)), tolerance);
    const auto is_last = logs.q == -infinity<F>();
    if constexpr (Own::kShrinkingSide != 0) logs = deflated(logs, at.logit);
    const CountSearch<F> search = Own::search(in, at, logs);
    const auto is_settled = Own::is_certain(zero.at) || !Own::is_usual(zero.at);
    const Chances<F> open = {select(is_settled, -infinity<F>(), logs.p), logs.q};
    const F found = solve_count<typename Own::Family>(search, at.point, open, tolerance);
    const F none = Own::certain(zero.at);
    const F settled = nan_unless(
        !isnan(none), select(none == F(1) || logs.p == -infinity<F>(), F(0), infinity<F>()));
    return nan_unless(!isnan(logs.p),
                      select(is_last, search.most, select(is_settled, settled, found)));
  }

  template <class F>
  static PLICA_FN auto is_usual(const F* in) {
    return Elementwise::is_usual(in);
  }

  template <class F>
  static PLICA_FN void gradients(const F* in, F* out, unsigned /*wanted*/, F /*tolerance*/) {
    const auto is_log = asked_of(in).is_log();
    const auto is_chance = in[0] <= select(is_log, F(0), F(1)) && (is_log || in[0] >= F(0));
    PLICA_UNROLL
    for (int i = 0; i < kArity<Own>; ++i) out[i] = nan_unless(is_chance, F(0));
  }
};

inline constexpr Bound kQuantileBound = {2, 32, false};

// The method that a quantile's steps are likely to take.
template <class F>
PLICA_FN F quantile_group(F size, F chance) {
  const F far = select(chance < F(0.5), F(kBelowMean), F(kAboveMean));
  return select(size < F(1), F(kSmallShape), select(size < F(24), far, F(kUniform)));
}

// It is degenerate where one of the last two arguments is infinite.
template <class Tails, int Arity>
struct ContinuousQuantile : Law {
  using Family = Tails;

  static constexpr Bound kBound = kQuantileBound;
  static constexpr bool kSolves = true;

  template <class F>
  static PLICA_FN auto is_degenerate(const F* in) {
    return max(abs(in[Arity - 2]), in[Arity - 1]) == infinity<F>();
  }

  template <class F>
  static PLICA_FN auto is_usual(const F* in) {
    return !is_degenerate(in);
  }

  // `inside`, but for the ends of the support and for what is no chance.
  template <class F>
  static PLICA_FN F between_ends(const F* in, F least, F inside, F most) {
    const Chances<F> logs = log_chances(in[0], asked_of(in));
    const F found =
        select(logs.p == -infinity<F>(), least, select(logs.q == -infinity<F>(), most, inside));
    return nan_unless(!isnan(logs.p), found);
  }
};

}  // namespace plica::math
