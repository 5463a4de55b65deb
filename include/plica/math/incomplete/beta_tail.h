// A tail of the beta distribution of shapes a and b, at x <= 1/2. With h = a b / (a + b):
//
//   a < 1 and b x <= 1                       the series for small shapes
//   h >= 20 and |(a + b) x - a| <= 0.4 h     the uniform expansion
//   else                                     the continued fraction of the tail beyond the mean
#pragma once

#include "plica/math/incomplete/gamma_tail.h"

namespace plica::math {

// (a + b) x - a, to its own relative accuracy.
template <class F>
PLICA_FN F beta_surplus(F a, F b, F x) {
  const Split<F> sum = two_sum(a, b);
  return fma(sum.low, x, fma(sum.high, x, -a));
}

// a b / (a + b) for a, b > 0, with derivatives that do not cancel.
template <class F>
PLICA_FN F beta_size(F a, F b) {
  const F least = select(a < b, a, b);
  return least * normal_reciprocal(least / select(a < b, b, a) + F(1));
}

template <class F>
PLICA_FN F beta_method(F a, F b, F x) {
  const F surplus = beta_surplus(a, b, x);
  return select(a < F(1) && b * x <= F(1), F(kSmallShape),
                select(is_near_large_mean(beta_size(a, b), surplus), F(kUniform), F(kBelowMean)));
}

// The lower tail over x^a y^b / B(a, b), for a >= 1, with y = 1 - x. It is the even part of
// DLMF 8.17.22. Written with the shortfall a - (a + b) x >= 0, its terms do not cancel.
template <class F, class Test>
PLICA_FN F beta_fraction(F a, F b, F x, F y, F shortfall, Test wanted, F tolerance) {
  const F start = shortfall + F(1);
  const auto terms = [&](F n, int k, F scale) {
    const F m = n + F(k);
    // In eighths, because a GPU's reciprocal of the greatest shapes is 0.
    const F middle = fma(n, F(0.25), a * F(0.125));
    const F before = (x * F(0.125)) * normal_reciprocal(middle + F((2 * k - 1) / 8.0));
    const F after = F(0.125) * normal_reciprocal(middle + F((2 * k + 1) / 8.0));
    const F even = (m * scale) * ((b - m) * before);
    const F odd = fma((a + m) * after, fma(m, y + F(2), start), fma(m, m, m) * after);
    const F grown = (a + n) + F(k - 1);
    return Split<F>{even * ((grown + b) * before) * (grown * scale), fma(odd, scale, even)};
  };
  return continued_fraction(start * (a / (a + F(1))), wanted, tolerance, terms);
}

// x^a (1 - x)^b / B(a, b) for 0 < x <= 1/2, by Stirling's formula at a + 1, b + 1 and a + b + 1.
template <class F>
PLICA_FN Tail<F> beta_power(F a, F b, F x) {
  const F n = (a + b) + F(1);
  const F first = rounded_product(x, n);
  const F first_low = fma(x, n, -first);
  const Split<F> second = two_sum(n, -first);
  const F lows = fma(a - first, first_low / first,
                     (b - second.high) * ((second.low - first_low) / second.high));
  const F over_a = inverse(a + F(1));
  const F over_b = inverse(b + F(1));
  const F remainders =
      lgamma_remainder(normal_reciprocal(n)) - lgamma_remainder(over_a) - lgamma_remainder(over_b);
  const F powers = log_power(a, a + F(1), first) + log_power(b, b + F(1), second.high);
  const F spread = sqrt(n * over_a * over_b) * F(TailSeries::over_root_two_pi());
  return {powers + (remainders + lows), beta_size(a, b) * spread, F(0), F(1)};
}

// By the table at the top, for a, b > 0 of finite sum and 0 < x <= 1/2. Distribution's error bound
// covers it.
template <class F>
PLICA_WHOLE Tail<F> beta_tail(F a, F b, F x, F tolerance) {
  const F method = beta_method(a, b, x);
  const F surplus = beta_surplus(a, b, x);
  // A product with a subnormal x would lose bits, and nothing but its power counts.
  const auto is_tiny = x * (a + b + F(1)) < F(0x1p-960);
  const F lifted = select(is_tiny, x * F(0x1p128), x);
  const F lift = select(is_tiny, a * F(-128 * TailSeries::ln2()), F(0));
  Tail<F> tail = {F(0), F(1), F(0), F(1)};
  if (const auto far = method == F(kBelowMean); any(far)) {
    const auto above = surplus > F(0);
    const F y = F(1) - x;
    const F sum =
        beta_fraction(select(above, b, a), select(above, a, b), select(above, y, x),
                      select(above, x, y), select(above, surplus, -surplus), far, tolerance);
    const Tail<F> power = beta_power(a, b, lifted);
    tail = {power.exponent + lift, power.factor * sum, inverse(sum), select(above, F(-1), F(1))};
  }
  if (const auto uniform = method == F(kUniform); any(uniform)) {
    F d[TailSeries::kUniformTerms];
    TailSeries::uniform_of_beta((b - a) / (a + b), d);
    const F over_square = deviance_over_square(a, surplus) + deviance_over_square(b, -surplus);
    tail.replace_where(uniform, uniform_tail(beta_size(a, b), surplus, over_square, d));
  }
  if (const auto small = method == F(kSmallShape); any(small)) {
    const F rise = scaled_lgamma_rise(b, a, lifted) + lift;
    const F leading = rise - (lgamma_past_one(a) + log1p(min(F(kMostDouble), a / b)));
    tail.replace_where(small, small_shape_tail(a, x, b * x, leading, small, tolerance));
  }
  return tail;
}

}  // namespace plica::math
