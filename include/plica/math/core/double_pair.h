// Numbers of about 104 bits as two doubles (Dekker, 1971), for finite values. A formula falls back
// on them where the terms of a double would cancel. D is one double, as in precise_differences.h.
#pragma once

#include "plica/math/differences/differences.h"

namespace plica::math {

template <class D>
struct DoublePair {
  D high;
  D low;

  PLICA_FN DoublePair() : high(0), low(0) {}
  PLICA_FN DoublePair(Split<D> parts) : high(parts.high), low(parts.low) {}
  template <class Number>
  PLICA_FN DoublePair(Number value) : high(value), low(0) {}

  friend PLICA_FN DoublePair operator-(DoublePair a) { return Split<D>{-a.high, -a.low}; }
  friend PLICA_FN DoublePair operator+(DoublePair a, DoublePair b) { return pair_plus(a, b); }
  friend PLICA_FN DoublePair operator-(DoublePair a, DoublePair b) { return a + -b; }
  friend PLICA_FN DoublePair operator*(DoublePair a, DoublePair b) { return pair_times(a, b); }
  friend PLICA_FN DoublePair operator/(DoublePair a, DoublePair b) { return pair_over(a, b); }
};

template <class D>
PLICA_RARE DoublePair<D> pair_plus(DoublePair<D> a, DoublePair<D> b) {
  return plus(Split<D>{a.high, a.low}, Split<D>{b.high, b.low});
}

// a b, to 2^-103 of itself while the low parts are normal.
template <class D>
PLICA_RARE DoublePair<D> pair_times(DoublePair<D> a, DoublePair<D> b) {
  const D product = rounded_product(a.high, b.high);
  return two_sum(product, fma(a.high, b.high, -product) + (a.high * b.low + a.low * b.high));
}

// a / b by one step of long division, to 2^-102 of itself, likewise.
template <class D>
PLICA_RARE DoublePair<D> pair_over(DoublePair<D> a, DoublePair<D> b) {
  const D first = a.high / b.high;
  return two_sum(first, (a - b * first).high / b.high);
}

// log x for x > 0, to 2^-98 of itself, by the series of atanh (DLMF 4.6.4). Its later terms need no
// second double.
template <class D>
PLICA_RARE DoublePair<D> pair_log(DoublePair<D> x) {
  using Pair = DoublePair<D>;
  const NearOne<D> parts = log_argument(x.high);
  const Pair m = two_sum(parts.mantissa, scaled(x.low, -parts.exponent));
  const Pair s = (m - 1) / (m + 1);
  const Pair square = s * s;
  D tail = 0;
  PLICA_NO_UNROLL
  for (int odd = 41; odd > 19; odd -= 2) tail = tail * square.high + 2.0 / odd;
  Pair sum = tail;
  PLICA_NO_UNROLL
  for (int odd = 19; odd > 0; odd -= 2) sum = sum * square + Pair(2) / odd;
  const Pair ln2 = two_sum(D(Elementary<double>::ln2_high()), D(Elementary<double>::ln2_low()));
  return sum * s + ln2 * parts.exponent;
}

// lgamma(x) for x > 0, by Stirling's formula at x + 1. Within 4e-17, plus 1e-30 of the result.
template <class D>
PLICA_RARE DoublePair<D> pair_lgamma(DoublePair<D> x) {
  if (x.low == 0 && (x.high == 1 || x.high == 2)) return 0;
  const DoublePair<D> z = x + 1;
  const Split<D> constant = {half_log_two_pi<D>(), SeriesOf<D>::half_log_two_pi_low()};
  return (x + 0.5) * pair_log(z) - z - pair_log(x) + constant + lgamma_remainder(1 / z.high);
}

// weight log x for x > 0, and 0 for a weight of 0. It has the errors of pair_log and pair_times.
template <class D>
PLICA_RARE DoublePair<D> pair_xlogy(DoublePair<D> weight, DoublePair<D> x) {
  if (weight.high == 0) return 0;
  return weight * pair_log(x);
}

}  // namespace plica::math
