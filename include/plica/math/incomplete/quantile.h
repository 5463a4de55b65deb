// Solves for the point where a distribution's tails have given chances.
//
// The logarithm g of either tail is concave in v, so Newton's method converges from anywhere. A
// step here fits c + A exp(k v) to g, g' and g''. That is of third order, and exact in both far
// tails.
#pragma once

#include "plica/math/incomplete/chances.h"

namespace plica::math {

// The quantile's odds are odds exp(beyond). `beyond` is 0 unless they are near the ends of double.
template <class F>
struct Solution {
  F odds;
  F beyond;
};

// The logarithms of the lower and the upper tail, from a chance that has moved by `shift`. They are
// NaN if it is no chance.
template <class F>
PLICA_FN Chances<F> log_chances(F given, Asked<F> asked, F shift = F(0)) {
  const F own = given + shift;
  Chances<F> plain = {own, (F(1) - given) - shift};
  when(asked.is_log(), plain, [&] {
    const Exponential<F> power = exponential(own);
    plain = {nan_unless(!isnan(own), power.value), -power.less_one};
  });
  const auto is_small = plain.p < plain.q;
  const F smaller = select(is_small || isnan(own), plain.p, plain.q);
  const F target = select(asked.is_log() && is_small, own, log(smaller));
  const F other = select(smaller == F(0.5) || isnan(target), F(-2 * TailSeries::ln2()) - target,
                         log1p(-smaller));
  const auto is_lower = select(is_small, asked.side, -asked.side) > F(0);
  return {select(is_lower, target, other), select(is_lower, other, target)};
}

// log(1 - exp(x)) for x <= 0. Within 8 ULP.
template <class F>
PLICA_FN F log_complement(F x) {
  const Exponential<F> power = exponential(x);
  return log1p(-power.value, -power.less_one).value;
}

// Of the normal distribution, to a few digits.
template <class F>
PLICA_FN F normal_quantile(Chances<F> logs) {
  const F root = sqrt(min(logs.p, logs.q) * F(-2));
  return select(logs.p < logs.q, F(1), F(-1)) *
         (TailSeries::normal_quantile_rest(inverse(root)) - root);
}

// For shapes and chances over 0. Quantile's error bound covers it.
template <class Family, class F>
PLICA_WHOLE Solution<F> solve_quantile(F a, F b, Chances<F> logs, F tolerance) {
  constexpr double kMostSteps = 64;
  const F shapes[2] = {a, b};
  const F side = select(logs.p < logs.q, F(1), F(-1));
  const F target = min(logs.p, logs.q);
  const Guess<F> guess = Family::guess(shapes, logs, normal_quantile(logs));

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
    F k = Family::drift(shapes, point) - derivative;
    // Far out that cancels, and the tail is a multiple of the density.
    const auto cancels = abs(k) < rate * tolerance * F(256);
    when(cancels, k,
         [&] { k = select(cancels, Family::drift_slope(shapes, point) / derivative, k); });
    const F bend = max(F(-0.75), k * newton);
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

// By the implicit function.
template <class Family, class F>
PLICA_WHOLE Solution<Dual<F>> solve_quantile(Dual<F> a, Dual<F> b, Chances<Dual<F>> logs,
                                             Dual<F> tolerance) {
  const Solution<F> plain = solve_quantile<Family>(
      a.value, b.value, Chances<F>{logs.p.value, logs.q.value}, tolerance.value);
  const Dual<F> shapes[2] = {a, b};
  Point<Dual<F>> at = Family::point_of_odds(Dual<F>(plain.odds, F(0)));
  at.beyond = {plain.beyond, F(0)};
  const Dual<F> side = select(logs.p < logs.q, Dual<F>(1), Dual<F>(-1));
  const Split<Dual<F>> found = log_tail_and_rate(tail_at<Family>(shapes, at, tolerance), side);
  const F change = (min(logs.p, logs.q) - found.high).derivative / (side * found.low).value;
  const auto is_near = plain.beyond == F(0);
  return {{plain.odds, select(is_near, plain.odds * change, F(0))},
          {plain.beyond, select(is_near, F(0), change)}};
}

// The same for any chances. At the ends, the odds are 0 and infinity.
template <class Family, class F>
PLICA_FN Solution<F> quantile_of(const F* shapes, Chances<F> logs, F tolerance) {
  const auto is_inside = logs.p > -infinity<F>() && logs.q > -infinity<F>();
  const Chances<F> safe = {select(is_inside, logs.p, F(-0.7)), select(is_inside, logs.q, F(-0.7))};
  const Solution<F> found =
      solve_quantile<Family>(shapes[0], Family::second_shape(shapes), safe, tolerance);
  const F end = nan_unless(!isnan(logs.p), select(logs.p < logs.q, F(0), infinity<F>()));
  return {select(is_inside, found.odds, end), select(is_inside, found.beyond, F(0))};
}

// The solution's x, over a rate.
template <class Family, class F>
PLICA_FN F outcome_of(Solution<F> solution, F rate) {
  const F x = Family::point_of_odds(solution.odds).p;
  F outcome = x / rate;
  when(solution.beyond < F(0), outcome, [&] {
    outcome = select(solution.beyond < F(0), x * exp(solution.beyond - log(rate)), outcome);
  });
  return outcome;
}

// A quantile's derivatives.
template <class F>
struct QuantileSlopes {
  F by_shape[2];  // of v
  F span;         // of x by v
  F by_chance;    // of x
};

template <class Family, class F>
PLICA_FN QuantileSlopes<F> quantile_slopes(const F* shapes, Solution<F> solution, F given,
                                           Asked<F> asked, unsigned wanted) {
  Point<F> at = Family::point_of_odds(solution.odds);
  at.beyond = solution.beyond;
  const TailSlopes<F> slopes = slopes_at<Family>(shapes, at, wanted, asked.tolerance);
  const Tail<F> tail = slopes.tail;
  const auto at_end = is_at_end(at);
  const auto is_own = tail.side == asked.side;
  const F shrunk = exp(-abs(at.beyond));
  // The tail's chance, over the derivative of the given one.
  const F chance = select(asked.is_log(), select(is_own, F(1), expm1(-given)),
                          select(is_own, given, F(1) - given));
  const F limit =
      select(asked.is_log() && given < F(0), F(0), inverse(density_at_end<Family>(shapes, at)));
  QuantileSlopes<F> found = {
      {},
      select(at_end, F(0), at.p * at.q * shrunk),
      asked.side * select(at_end, limit, at.p * at.q / chance * shrunk / tail.rate)};
  PLICA_UNROLL
  for (int i = 0; i < 2; ++i)
    found.by_shape[i] = select(at_end, F(0), -tail.side * slopes.by_shape[i] / tail.rate);
  return found;
}

}  // namespace plica::math
