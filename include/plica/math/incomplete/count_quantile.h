// Finds the least count k whose CDF reaches a chance. P(X > k) is a family's lower tail, at a
// first shape of k + 1.
//
// A step is Newton's on the smaller tail's logarithm, whose difference to k + 1 comes with the
// tail. That also settles a neighbour of k, unless it is a close call. Steps stay between the
// counts that are known to fall short and to reach, and soon give way to bisection.
#pragma once

#include "plica/math/incomplete/quantile.h"

namespace plica::math {

template <class F>
PLICA_FN F whole_below(F x) {
  const F nearest = rint(x);
  return select(nearest > x, nearest - F(1), nearest);
}

template <class F>
struct CountSearch {
  F b;     // the second shape at k = 0
  F most;  // the greatest count. If it is finite, the second shape falls with k.
  F guess;

  [[nodiscard]] PLICA_FN auto has_trials() const { return most < infinity<F>(); }

  [[nodiscard]] PLICA_FN Split<F> shapes_at(F k) const {
    return {k + F(1), select(has_trials(), b - k, b)};
  }

  // A step at k can end with k or k + 1.
  [[nodiscard]] PLICA_FN F first() const {
    return min(
        most - F(1),
        select(guess > F(0), min(F(kWide<F> ? 0x1p1000 : kInfinity), whole_below(guess)), F(0)));
  }
};

// Cornish and Fisher's expansion. `skew` is the third central moment over the variance.
template <class F>
PLICA_FN F count_guess(F mean, F variance, F skew, F z) {
  return fma(sqrt(variance), z, fma(skew, fma(z, z, F(-1)) * F(1.0 / 6), mean));
}

template <class Family, class F>
PLICA_WHOLE F solve_count(CountSearch<F> search, Point<F> point, Chances<F> logs, F tolerance) {
  constexpr double kNewtonSteps = 12;
  constexpr double kMostSteps = 128;
  const auto is_lower = logs.p < logs.q;
  const auto has_trials = search.has_trials();
  const F side = select(is_lower, F(-1), F(1));
  const F target = min(logs.p, logs.q);
  const F margin = fma(tolerance, F(16), F(0x1p-40)) * (F(1) - target);
  const auto is_none = logs.p == -infinity<F>() || point.p == F(0) || search.most == F(0);
  struct {
    F n;
    F k;
    F short_of;
    F reaching;
    decltype(side < target) goes_on;
  } at = {F(0), search.first(), F(-1), select(is_none, F(0), search.most),
          !is_none && !is_at_end(point) && target > -infinity<F>()};
  iterate(at, [&] {
    const F k = at.k;
    const auto [a, b] = search.shapes_at(k);
    const F shapes[2] = {a, b};
    const Split<F> tail = log_tail_and_rate(tail_at<Family>(shapes, point, tolerance), side);
    const F miss = side * (tail.high - target);
    const F share = tail.low / (shapes[0] * select(has_trials, point.q, F(1)));
    const F change = max(F(0x1p-50 - 1), -side * share);
    // The probability of k over the tail, as `share` is that of k + 1.
    const F own =
        tail.low / (point.p * (Family::kShapes == 1 ? F(1) : select(has_trials, b, b + k)));
    const F gap = abs(expm1(target - tail.high)) + margin;
    const auto crosses =
        select(miss > F(0), share, own) * F(1 - 0x1p-16) > gap && point.beyond == F(0);
    const F short_of = select(miss > F(0), k, select(crosses, k - F(1), at.short_of));
    const F reaching =
        select(miss > F(0), select(crosses, k + F(1), at.reaching), nan_unless(!isnan(miss), k));
    const F newton = k - whole_below(side * miss / log1p(change, change + F(1)).value);
    const F near = max(short_of + F(1), min(reaching - F(1), newton));
    const F low = short_of + F(2);
    const F middle = whole_below(select(reaching > low * F(4),
                                        select(reaching < infinity<F>(), sqrt(low) * sqrt(reaching),
                                               min(F(kMostDouble), low * (low + F(1)))),
                                        fma(reaching - short_of, F(0.5), short_of)));
    const F next =
        select(at.n < F(kNewtonSteps) && near > short_of && near < reaching, near, middle);
    const auto goes_on = at.goes_on && next > short_of && next < reaching;
    at = {at.n + F(1), select(goes_on, next, k), short_of,
          select(at.goes_on, reaching, at.reaching), goes_on};
    return at.goes_on && at.n < F(kMostSteps);
  });
  return nan_unless(!at.goes_on && !isnan(target), at.reaching);
}

// The greatest power of two up to |x|, or 0 for a subnormal x.
template <class F>
PLICA_FN F binade(F x) {
  return from_bits(to_bits(x) & to_bits(infinity<F>()));
}

// Half the gap to the next number of the first argument's format, towards a smaller count. A CDF
// that rounds to the chance then reaches it.
template <class F>
PLICA_FN F rounding_shift(const F* in, Asked<F> asked) {
  const F format = format_asked(in);
  const F gap = select(format < F(2), select(format < F(1), F(0x1p-53), F(0x1p-24)),
                       select(format < F(3), F(0x1p-11), F(0x1p-8)));
  const F least = select(format < F(1), F(0), select(format == F(2), F(0x1p-14), F(0x1p-126)));
  const F size = abs(in[0]) * select(asked.side * in[0] > F(0), F(1 - 0x1p-40), F(1));
  const auto is_inside = in[0] != F(0) && in[0] > -infinity<F>() && in[0] < F(1);
  return select(is_inside, -asked.side * gap * max(least, binade(size)), F(0));
}

// The same for the CDF's own error, so that a chance which it equals on paper is reached.
template <class F>
PLICA_FN Chances<F> within_error(Chances<F> logs, F tolerance) {
  const F error = fma(tolerance, F(2), F(0x1p-48));
  const auto is_lower = logs.p < logs.q;
  const F sign = select(is_lower, -error, error);
  const F moved = fma(min(logs.p, logs.q), fma(sign, F(-0.5), F(1)), sign);
  const F other = max(logs.p, logs.q) * fma(sign, F(2), F(1));
  return {select(is_lower, moved, other), select(is_lower, other, moved)};
}

}  // namespace plica::math
