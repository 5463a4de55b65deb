// Solves for the point where a distribution's tails have given chances.
//
// The logarithm g of either tail is concave in v, so Newton's method converges from anywhere. A
// step here fits c + A exp(k v) to g, g' and g''. That is of third order, and exact in both far
// tails.
#pragma once

#include "plica/math/incomplete/families.h"

namespace plica::math {

// The quantile's odds are odds exp(beyond). `beyond` is 0 unless they are near the ends of double.
template <class F>
struct Solution {
  F odds;
  F beyond;
};

// The logarithm of one tail, and the size of its derivative by v, from either tail.
template <class F>
PLICA_FN Split<F> log_tail_and_rate(const Tail<F>& tail, F side) {
  const auto is_own = tail.side == side;
  Split<F> found = {F(0), tail.rate};
  if (any(is_own)) found.high = tail.logarithm();
  if (any(!is_own)) {
    const F other = tail.value();
    found = {select(is_own, found.high, log1p(-other, F(1) - other).value),
             select(is_own, tail.rate, tail.rate * other / (F(1) - other))};
  }
  return found;
}

// For shapes and chances over 0. The smaller chance is exact. Quantile's error bound covers it.
template <class Family, class F>
PLICA_WHOLE Solution<F> solve_quantile(F a, F b, Chances<F> chances, F tolerance) {
  constexpr double kMostSteps = 64;
  const F shapes[2] = {a, b};
  const auto is_lower = chances.p < chances.q;
  const F side = select(is_lower, F(1), F(-1));
  const F smaller = min(chances.p, chances.q);
  const F target = log(smaller);
  const F other = log1p(-smaller);
  const F root = sqrt(target * F(-2));
  const F z = side * (TailSeries::normal_quantile_rest(inverse(root)) - root);
  const Guess<F> guess = Family::guess(
      shapes, Chances<F>{select(is_lower, target, other), select(is_lower, other, target)}, z);

  // Where x (1 + b) is below a rounding, the bound is the answer. So it is at the other end.
  const F reach = log(a + b + F(1)) + F(42);
  const auto at_end = -reach > guess.least ||
                      guess.most > (Family::kShapes == 2 ? min(reach, F(700)) : infinity<F>());
  const F end = select(-reach > guess.least, guess.least, guess.most);
  const F kept = max(F(-700), min(F(700), end));
  const F least = max(F(kLeastDouble), exp(select(at_end, kept, guess.least - F(0x1p-20))));
  const F most = min(F(kMostDouble), exp(guess.most + F(0x1p-20)));

  // With still larger shapes the guess is right, and one rounding of x spans the whole
  // distribution.
  const auto is_open = !at_end && Family::size(shapes) < F(0x1p80);

  struct {
    F n;
    F odds;
    decltype(a < b) goes_on;
  } at = {F(0), select(at_end, least, min(most, max(guess.odds, least))), is_open};
  iterate(at, [&] {
    const Point<F> point = Family::point_of_odds(at.odds);
    const auto [logarithm, rate] = log_tail_and_rate(Family::tail(shapes, point, tolerance), side);
    const F miss = target - logarithm;
    const F derivative = side * max(F(0x1p-500), rate);
    const F newton = miss / derivative;
    const F bend = max(F(-0.75), (Family::drift(shapes, point) - derivative) * newton);
    const F step = newton * select(abs(bend) < F(0x1p-60), F(1), log1p(bend) / bend);
    const Exponential<F> growth = exponential(step);
    const F next =
        select(abs(step) < F(0.5), fma(at.odds, growth.less_one, at.odds), at.odds * growth.value);
    const F size = max(abs(miss), abs(newton));
    const F bounded = min(most, max(least, next));
    // Subnormal odds have too few digits to meet the tolerance.
    const auto is_off = size * size * size > tolerance * F(2) && abs(newton) > F(0x1p-51) &&
                        abs(miss) > target * F(-0x1p-50) &&
                        (at.odds >= F(0x1p-1022) || abs(bounded - at.odds) > F(kLeastDouble));
    at = {at.n + F(1), select(at.goes_on, bounded, at.odds), at.goes_on && is_off};
    return at.goes_on && at.n < F(kMostSteps);
  });
  return {nan_unless(!at.goes_on, at.odds), select(at_end, end - kept, F(0))};
}

}  // namespace plica::math
