// What the distribution functions and quantiles need to know of the gamma and beta distributions.
// `shapes` is a, or a and b. The odds are exp(v): x for gamma, and x / (1 - x) for beta.
#pragma once

#include "plica/math/incomplete/beta_tail.h"

namespace plica::math {

inline constexpr Domain kZeroToInfinity = {{0, kInfinity}, kModerate, {kLeastDouble, kMostDouble}};
inline constexpr Domain kZeroToOne = {{0, 1}, kModerate, {kLeastDouble, 1 - 0x1p-53}};

// x, and for beta 1 - x. The smaller is exact. The odds are those of x times exp(beyond), which is
// 1 unless they are near the ends of double.
template <class F>
struct Point {
  F p;
  F q;
  F beyond;
};

inline constexpr double kLeastLogOfChance = -708;  // of a normal double

// A first guess at a quantile. Near an end the tail is a power of x, which gives bounds on v.
template <class F>
struct Guess {
  F odds;
  F least;
  F most;
};

// -scale log(1 - p^(1 / a)), from the logarithms of p, 1 - p and scale^a. As x for gamma, and as
// -log(1 - x) for beta, it is right for small p, and for any p if a shape is 1 (after Alzer, 1997).
template <class F>
PLICA_FN F power_law_guess(F a, Chances<F> logs, F log_scale) {
  const Exponential<F> power = exponential(logs.p / a);
  const F log_rest = log1p(-power.value, -power.less_one).value;
  return -exp(log_scale / a) * select(logs.q < F(kLeastLogOfChance), logs.q - log(a), log_rest);
}

struct GammaTails {
  static constexpr int kShapes = 1;
  static constexpr double kEnd = kInfinity;
  static constexpr double kMostLogOdds = kInfinity;

  struct OfPoint : Iterating {
    static constexpr Domain kDomains[] = {kZeroToInfinity, kZeroToInfinity};
  };

  struct OfChance : Iterating {
    static constexpr Domain kDomains[] = {kZeroToInfinity, kZeroToOne};
  };

  template <class F>
  static PLICA_FN Point<F> point(F x) {
    return {x, F(1), F(0)};
  }

  template <class F>
  static PLICA_FN Point<F> point_of_odds(F odds) {
    return {odds, F(1), F(0)};
  }

  // The shape that stands for b, as a multiple of which the density starts.
  template <class F>
  static PLICA_FN F second_shape(const F* /*shapes*/) {
    return F(1);
  }

  template <class F>
  static PLICA_FN F size(const F* shapes) {
    return shapes[0];
  }

  template <class F>
  static PLICA_FN F method(const F* shapes, Point<F> at) {
    return gamma_method(shapes[0], at.p);
  }

  template <class F>
  static PLICA_FN Tail<F> tail(const F* shapes, Point<F> at, F tolerance) {
    return gamma_tail(shapes[0], at.p, tolerance);
  }

  // The derivative by v of the logarithm of v's density.
  template <class F>
  static PLICA_FN F drift(const F* shapes, Point<F> at) {
    return shapes[0] - at.p;
  }

  template <class F>
  static PLICA_FN F drift_slope(const F* /*shapes*/, Point<F> at) {
    return -at.p;
  }

  // The lower tail where an argument is at a limit, and otherwise NaN.
  template <class D>
  static PLICA_FN D limit(const D* in) {
    const auto is_one = in[0] == 0 || in[1] == kInfinity;
    const auto is_zero = in[0] == kInfinity || in[1] == 0;
    return nan_unless((is_one || is_zero) && !(is_one && is_zero), select(is_one, D(1), D(0)));
  }

  template <class D>
  static PLICA_FN auto has_ends(const D* shapes) {
    return shapes[0] >= 0;
  }

  // Wilson and Hilferty's cube, where that is larger. `z` is the normal quantile.
  template <class F>
  static PLICA_FN Guess<F> guess(const F* shapes, Chances<F> logs, F z) {
    const F a = shapes[0];
    const F log_scale = shifted_lgamma_rise(F(0), a);
    const F variance = inverse(a) * F(1.0 / 9);
    const F base = fma(z, sqrt(variance), F(1) - variance);
    const F low = select(a < F(8), power_law_guess(a, logs, log_scale), F(0));
    const F x = max(a * base * base * base, low);
    // Far out the cube overshoots, and the tail lies below exp(-t) at a + sqrt(2 a t) + t.
    const F most = fma(sqrt(a + a), sqrt(-logs.q), a - logs.q);
    return {select(logs.q < F(kLeastLogOfChance), min(x, most), x), (logs.p + log_scale) / a,
            infinity<F>()};
  }
};

struct BetaTails {
  static constexpr int kShapes = 2;
  static constexpr double kEnd = 1;
  static constexpr double kMostLogOdds = 550;

  struct OfPoint : Iterating {
    static constexpr Domain kDomains[] = {kZeroToInfinity, kZeroToInfinity, kZeroToOne};
  };

  using OfChance = OfPoint;

  template <class F>
  static PLICA_FN Point<F> point(F x) {
    return {x, F(1) - x, F(0)};
  }

  template <class F>
  static PLICA_FN Point<F> point_of_odds(F odds) {
    const F y = inverse(odds + F(1));
    return {select(odds < F(1), odds * y, F(1) - y), y, F(0)};
  }

  template <class F>
  static PLICA_FN F second_shape(const F* shapes) {
    return shapes[1];
  }

  template <class F>
  static PLICA_FN F size(const F* shapes) {
    return min(shapes[0], shapes[1]);
  }

  template <class F>
  static PLICA_FN F method(const F* shapes, Point<F> at) {
    const auto flips = at.q < at.p;
    return beta_method(select(flips, shapes[1], shapes[0]), select(flips, shapes[0], shapes[1]),
                       select(flips, at.q, at.p));
  }

  template <class F>
  static PLICA_FN Tail<F> tail(const F* shapes, Point<F> at, F tolerance) {
    const auto flips = at.q < at.p;
    // The error terms of a sum with one of the last few doubles would overflow.
    const F a = min(F(kMostDouble * (1 - 0x1p-50)), shapes[0]);
    const F b = min(F(kMostDouble * (1 - 0x1p-50)), shapes[1]);
    Tail<F> found =
        beta_tail(select(flips, b, a), select(flips, a, b), select(flips, at.q, at.p), tolerance);
    found.side = select(flips, -found.side, found.side);
    return found;
  }

  template <class F>
  static PLICA_FN F drift(const F* shapes, Point<F> at) {
    return fma(shapes[0], at.q, -shapes[1] * at.p);
  }

  template <class F>
  static PLICA_FN F drift_slope(const F* shapes, Point<F> at) {
    return -(shapes[0] + shapes[1]) * at.p * at.q;
  }

  template <class D>
  static PLICA_FN D limit(const D* in) {
    const auto is_one = in[0] == 0 || in[1] == kInfinity;
    const auto is_zero = in[0] == kInfinity || in[1] == 0;
    const D inside = nan_unless(is_one || is_zero, select(is_one, D(1), D(0)));
    return nan_unless(!(is_one && is_zero), select(in[2] == 0 || in[2] == 1, abs(in[2]), inside));
  }

  template <class D>
  static PLICA_FN auto has_ends(const D* shapes) {
    return shapes[0] > 0 && shapes[1] > 0;
  }

  // For shapes over 1, v is normal but for its skew (Abramowitz and Stegun, 26.5.22).
  template <class F>
  static PLICA_FN F normal_guess(F a, F b, F z) {
    const F over_a = inverse(fma(a, F(2), F(-1)));
    const F over_b = inverse(fma(b, F(2), F(-1)));
    const F variance = (over_a + over_b) * F(0.5);
    const F excess = fma(z, z, F(-3)) * F(1.0 / 6);
    const F shift = fma(z, sqrt(variance * fma(excess, variance, F(1))),
                        (over_b - over_a) * fma(variance, F(-2.0 / 3), excess + F(5.0 / 6)));
    return a / b * exp(shift + shift);
  }

  template <class F>
  static PLICA_FN Guess<F> guess(const F* shapes, Chances<F> logs, F z) {
    const F a = shapes[0];
    const F b = shapes[1];
    const F less = min(a, b);
    const F more = max(a, b);
    // log(less B(a, b)), with a factor `less` in each term, and then log(more B(a, b)).
    const F by_less =
        shifted_lgamma_rise(F(0), less) - shifted_lgamma_rise(more, less) + log1p(less / more);
    const F by_more = by_less + (log(more) - log(less));
    const Chances<F> scales = {select(a < b, by_less, by_more), select(a < b, by_more, by_less)};
    Guess<F> found = {F(0), (logs.p + scales.p) / a, -(logs.q + scales.q) / b};
    const auto is_normal = less > F(1.5) && z * z < less * F(4);
    if (any(is_normal)) found.odds = normal_guess(a, b, z);
    if (any(!is_normal)) {
      const auto is_low = select(more < F(1), found.least + found.most, a - b) < F(0);
      const Chances<F> own = {select(is_low, logs.p, logs.q), select(is_low, logs.q, logs.p)};
      const F odds =
          expm1(power_law_guess(select(is_low, a, b), own, select(is_low, scales.p, scales.q)));
      found.odds = select(is_normal, found.odds, select(is_low, odds, inverse(odds)));
    }
    return found;
  }
};

}  // namespace plica::math
