// The chance of either tail of a family at a point, or its logarithm, with its derivatives.
#pragma once

#include "plica/math/catalogue/tiers.h"
#include "plica/math/incomplete/families.h"

namespace plica::math {

template <class F>
struct Asked {
  F side;       // 1 for the lower tail, -1 for the upper
  F logarithm;  // 1 or 0
  F tolerance;

  [[nodiscard]] PLICA_FN auto is_log() const { return logarithm != F(0); }
  [[nodiscard]] PLICA_FN Asked times(F sign) const { return {side * sign, logarithm, tolerance}; }

  // For a lower tail that is exact.
  [[nodiscard]] PLICA_FN F of_lower(F lower) const {
    const F chance = select(side > F(0), lower, F(1) - lower);
    return select(is_log(), log(chance), chance);
  }
};

template <class F>
PLICA_FN F format_asked(const F* in) {
  return rint((in[kTailArgument] - F(1.5)) * F(1.0 / int{kTailFormat}));
}

template <class F>
PLICA_FN Asked<F> asked_of(const F* in, F tolerance = F(0)) {
  const F code = fma(format_asked(in), F(-int{kTailFormat}), in[kTailArgument]);
  const F logarithm = select(code < F(kLogTail), F(0), F(1));
  return {select(code == logarithm * F(kLogTail), F(1), F(-1)), logarithm, tolerance};
}

template <class Family, class F>
PLICA_FN Point<F> point_of_log_odds(F v) {
  const F kept = select(abs(v) < infinity<F>(),
                        max(F(-BetaTails::kMostLogOdds), min(F(Family::kMostLogOdds), v)), v);
  Point<F> at = Family::point_of_odds(exp(kept));
  at.beyond = select(v == kept, F(0), v - kept);
  return at;
}

// `logarithm()` is that of the odds, which may have overflowed or underflowed.
template <class Family, class F, class Logarithm>
PLICA_FN Point<F> point_of_odds(F odds, const Logarithm& logarithm) {
  Point<F> at = Family::point_of_odds(odds);
  if constexpr (kWide<F>) {  // a float only chooses a group
    const auto is_far = odds < F(0x1p-790) || odds > F(Family::kShapes == 2 ? 0x1p790 : kInfinity);
    when(is_far, at, [&] {
      const F v = logarithm();
      const Point<F> far = point_of_log_odds<Family>(v);
      const auto moves = is_far && abs(v) < infinity<F>();
      at = {select(moves, far.p, at.p), select(moves, far.q, at.q),
            select(moves, far.beyond, F(0))};
    });
  }
  return at;
}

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

// So far out, the near tail is a power of the odds.
template <class F>
PLICA_WHOLE Tail<F> moved_beyond(Tail<F> tail, F shape, F beyond) {
  const F side = select(beyond < F(0), F(1), F(-1));
  const F logarithm = fma(shape * side, beyond, log_tail_and_rate(tail, side).high);
  const Exponential<F> power = exponential(logarithm);
  Tail<F> moved = {logarithm, F(1), shape, side};
  moved.replace_where(power.value > F(0.5),
                      {F(0), -power.less_one, -shape * power.value / power.less_one, -side});
  tail.replace_where(beyond != F(0), moved);
  return tail;
}

template <class Family, class F>
PLICA_FN Tail<F> tail_at(const F* shapes, Point<F> at, F tolerance) {
  Tail<F> tail = Family::tail(shapes, at, tolerance);
  when(at.beyond != F(0), tail, [&] {
    const F shape = select(at.beyond < F(0), shapes[0], shapes[Family::kShapes - 1]);
    tail = moved_beyond(tail, shape, at.beyond);
  });
  return tail;
}

template <class F>
PLICA_FN auto is_at_end(Point<F> at) {
  return at.p == F(0) || at.q == F(0) || at.p == infinity<F>();
}

// `chance`, unless the point is at an end.
template <class F>
PLICA_FN F or_at_end(F chance, Point<F> at, F side, F none, F whole) {
  return select(is_at_end(at), select(select(at.p == F(0), -side, side) > F(0), whole, none),
                chance);
}

// Of the lower tail, and of the upper.
template <class F>
PLICA_FN Chances<F> chances_from(const Tail<F>& tail, Point<F> at) {
  const F own = tail.value();
  const auto is_lower = tail.side > F(0);
  return {or_at_end(select(is_lower, own, F(1) - own), at, F(1), F(0), F(1)),
          or_at_end(select(is_lower, F(1) - own, own), at, F(-1), F(0), F(1))};
}

// `chances()` are those of the tail. They are not asked for beside a logarithm.
template <class F, class Plain>
PLICA_FN F chance_from(const Tail<F>& tail, Point<F> at, Asked<F> asked, const Plain& chances) {
  F chance = F(0);
  when(asked.is_log(), chance, [&] {
    chance =
        or_at_end(log_tail_and_rate(tail, asked.side).high, at, asked.side, -infinity<F>(), F(0));
  });
  when(!asked.is_log(), chance, [&] {
    const Chances<F> both = chances();
    chance = select(asked.side > F(0), both.p, both.q);
  });
  return chance;
}

template <class F>
PLICA_FN F chance_from(const Tail<F>& tail, Point<F> at, Asked<F> asked) {
  return chance_from(tail, at, asked, [&] { return chances_from(tail, at); });
}

// A tail, and the derivatives of its logarithm by the shapes.
template <class F>
struct TailSlopes {
  Tail<F> tail;
  F by_shape[2];
};

// A shape that is not wanted has a 0 in `wanted`.
template <class Family, class F>
PLICA_WHOLE TailSlopes<F> tail_slopes(Split<F> shapes, Point<F> at, Split<F> wanted, F tolerance) {
  TailSlopes<F> found = {{F(0), F(0), F(0), F(0)}, {F(0), F(0)}};
  when(wanted.high + wanted.low == F(0), found.tail, [&] {
    const F plain[2] = {shapes.high, shapes.low};
    found.tail = tail_at<Family>(plain, at, tolerance);
  });
  PLICA_UNROLL
  for (int i = 0; i < Family::kShapes; ++i) {
    when((i == 0 ? wanted.high : wanted.low) != F(0), found, [&] {
      const Dual<F> moving[2] = {{shapes.high, F(1 - i)}, {shapes.low, F(i)}};
      const Point<Dual<F>> still = {{at.p, F(0)}, {at.q, F(0)}, {at.beyond, F(0)}};
      const Tail<Dual<F>> tail = tail_at<Family>(moving, still, Dual<F>(tolerance, F(0)));
      found.tail = {tail.exponent.value, tail.factor.value, tail.rate.value, tail.side.value};
      found.by_shape[i] =
          tail.exponent.derivative +
          select(tail.factor.value == F(0), F(0), tail.factor.derivative / tail.factor.value);
    });
  }
  return found;
}

// `wanted` has a bit for each shape.
template <class Family, class F>
PLICA_FN TailSlopes<F> slopes_at(const F* shapes, Point<F> at, unsigned wanted, F tolerance) {
  return tail_slopes<Family>(Split<F>{shapes[0], Family::second_shape(shapes)}, at,
                             Split<F>{F(wanted & 1U), F(Family::kShapes == 2 ? wanted & 2U : 0)},
                             tolerance);
}

// The density's limit at an end, and for dual numbers that of its derivative by x.
template <class Family, class F>
PLICA_FN F density_at_end(const F* shapes, Point<F> at) {
  const auto at_zero = at.p == F(0);
  const F x = select(at_zero, at.p, Family::kShapes == 2 ? at.q : F(0));
  const F own = select(at_zero, shapes[0], Family::kShapes == 2 ? shapes[1] : infinity<F>());
  const F other = select(at_zero, Family::second_shape(shapes), shapes[0]);
  const F fall = Family::kShapes == 2 ? other - F(1) : F(1);
  const F rise = Family::kShapes == 2 ? other * (other + F(1)) : F(1);
  const F rising = select(own < F(2), x * F(kMostDouble) * F(kMostDouble),
                          select(own == F(2), x * min(F(kMostDouble), rise), F(0)));
  return select(own < F(1), infinity<F>(),
                select(own == F(1), other * fma(-fall, x, F(1)), rising));
}

// The derivatives of what was asked.
template <class F>
struct Sensitivity {
  Tail<F> tail;
  F by_shape[2];
  F by_log_odds;
  F by_point;

  // By a factor of the odds, which moves the point at that rate. Either way alone may underflow.
  [[nodiscard]] PLICA_FN F by_factor(F factor, F rate) const {
    return select(abs(by_log_odds) > F(0x1p-960), by_log_odds / factor, weighted(rate, by_point));
  }

  PLICA_FN void scale(F by) {
    *this = {tail, {by_shape[0] * by, by_shape[1] * by}, by_log_odds * by, by_point * by};
  }
};

template <class Family, class F>
PLICA_FN Sensitivity<F> sensitivity_at(const F* shapes, Point<F> at, Asked<F> asked,
                                       unsigned wanted) {
  const TailSlopes<F> slopes = slopes_at<Family>(shapes, at, wanted, asked.tolerance);
  const Tail<F> tail = slopes.tail;
  const auto is_own = tail.side == asked.side;
  const auto at_end = is_at_end(at);
  const F size = tail.value();
  // From the derivative of the tail's logarithm to that of the result, but for its sign.
  const F weight = select(asked.is_log(), select(is_own, F(1), size / (F(1) - size)), size);
  Sensitivity<F> found = {tail, {}, select(at_end, F(0), asked.side * weight * tail.rate), F(0)};
  PLICA_UNROLL
  for (int i = 0; i < 2; ++i)
    found.by_shape[i] = select(at_end, F(0), select(is_own, weight, -weight) * slopes.by_shape[i]);

  // A tail may underflow where the density does not.
  const F span = at.p * at.q;
  F density = weight * tail.rate / span;
  when(weight < F(0x1p-960), density, [&] {
    const F whole = exp((tail.logarithm() - log(span)) + abs(at.beyond)) * tail.rate;
    density = select(weight < F(0x1p-960), whole, density);
  });
  when(at_end, density, [&] {
    const F limit = density_at_end<Family>(shapes, at);
    const auto vanishes = select(at.p == F(0), asked.side, -asked.side) > F(0);
    const F over_rest =
        select(limit < infinity<F>() && span == F(0), limit / fma(-limit, span, F(1)), limit);
    density =
        select(at_end, select(asked.is_log(), select(vanishes, F(0), over_rest), limit), density);
  });
  found.by_point = asked.side * density;
  return found;
}

}  // namespace plica::math
