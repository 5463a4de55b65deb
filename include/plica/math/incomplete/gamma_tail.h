// A tail of the gamma distribution of shape a, at x.
//
//   a < 1 and x < 1                   the series for small shapes
//   a >= 20 and |x - a| <= 0.4 a      the uniform expansion
//   else x < a                        the power series of the lower tail (DLMF 8.7.1)
//   else                              the even continued fraction of the upper (DLMF 8.9.2)
#pragma once

#include "plica/math/incomplete/tail.h"

namespace plica::math {

enum TailMethod : U8 { kSmallShape, kUniform, kBelowMean, kAboveMean };

template <class F>
PLICA_FN F gamma_method(F a, F x) {
  const F far = select(x < a, F(kBelowMean), F(kAboveMean));
  return select(a < F(1) && x < F(1), F(kSmallShape),
                select(is_near_large_mean(a, x - a), F(kUniform), far));
}

// The sum of x^n / ((a + 1) ... (a + n)) from n = 0, as one fraction, for 0 < x < a.
template <class F, class Test>
PLICA_FN F gamma_series(F a, F x, Test wanted, F tolerance) {
  const F scale = normal_reciprocal(a + F(1));
  const F step = x * scale;
  struct {
    F n;
    F power;
    F above;
    F below;
    Test goes_on;
  } at = {F(0), F(1), F(1), F(1), wanted};
  iterate(at, [&] {
    F above = at.above;
    F below = at.below;
    const F start = fma(at.n, scale, F(1));
    PLICA_UNROLL
    for (int k = 0; k < 8; ++k) {
      const F next = k == 0 ? start : fma(F(k), scale, start);
      at.power = at.power * step;
      above = fma(above, next, at.power);
      below = below * next;
    }
    at = {at.n + F(8), at.power, select(at.goes_on, above, at.above),
          select(at.goes_on, below, at.below), at.goes_on && exceeds(at.power, above, tolerance)};
    return at.goes_on && at.n < F(kMostTerms);
  });
  return nan_unless(!at.goes_on, at.above * normal_reciprocal(at.below));
}

// By the table at the top, for finite a, x > 0. Distribution's error bound covers it.
template <class F>
PLICA_WHOLE Tail<F> gamma_tail(F a, F x, F tolerance) {
  const F method = gamma_method(a, x);
  Tail<F> tail = {F(0), F(1), F(0), select(method == F(kBelowMean), F(1), F(-1))};
  if (any(method >= F(kBelowMean))) {
    // x^a exp(-x) / Gamma(a + 1) comes from Stirling's formula at a + 1.
    const F t = normal_reciprocal(a + F(1));
    tail.exponent = log_power(a, a + F(1), x) - lgamma_remainder(t);
    const F spread = sqrt(t) * F(TailSeries::over_root_two_pi());
    F sum = F(1);
    if (const auto below = method == F(kBelowMean); any(below))
      sum = gamma_series(a, x, below, tolerance);
    F weight = a;
    if (const auto above = method == F(kAboveMean); any(above)) {
      const F first = (x - a) + F(1);
      const auto terms = [&](F n, int k, F scale) {
        const F m = (n + F(k)) * scale;
        return Split<F>{m * fma(a, scale, -m), fma(m, F(2), F(1))};
      };
      sum = select(above, continued_fraction(first, above, tolerance, terms), sum);
      weight = select(above, F(1), a);
    }
    tail.factor = spread * select(tail.side < F(0), a, F(1)) * sum;
    tail.rate = weight / sum;
  }
  if (const auto uniform = method == F(kUniform); any(uniform)) {
    F d[TailSeries::kUniformTerms];
    TailSeries::uniform_of_gamma(d);
    tail.replace_where(uniform, uniform_tail(a, x - a, deviance_over_square(a, x - a), d));
  }
  if (const auto small = method == F(kSmallShape); any(small)) {
    const F leading = fma(a, log(x), -lgamma_past_one(a));
    tail.replace_where(small, small_shape_tail(a, F(0), x, leading, small, tolerance));
  }
  return tail;
}

}  // namespace plica::math
