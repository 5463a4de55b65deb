// Numbers of about 104 bits as two doubles (Dekker, 1971), for finite values. A formula falls back
// on them where the terms of a double would cancel.
#pragma once

#include "plica/math/differences.h"

namespace plica::math {

// a + b, exactly.
template <class F>
PLICA_FN Split<F> two_sum(F a, F b) {
  const F high = a + b;
  const F from_b = high - a;
  return {high, (a - (high - from_b)) + (b - from_b)};
}

struct DoublePair {
  double high;
  double low;

  PLICA_FN DoublePair(double value = 0) : high(value), low(0) {}
  PLICA_FN DoublePair(Split<double> parts) : high(parts.high), low(parts.low) {}

  friend PLICA_FN DoublePair operator-(DoublePair a) { return Split<double>{-a.high, -a.low}; }
  friend PLICA_RARE DoublePair operator+(DoublePair a, DoublePair b) {
    const Split<double> sum = two_sum(a.high, b.high);
    return two_sum(sum.high, sum.low + (a.low + b.low));
  }
  friend PLICA_FN DoublePair operator-(DoublePair a, DoublePair b) { return a + -b; }
  friend PLICA_RARE DoublePair operator*(DoublePair a, DoublePair b) {
    const double product = a.high * b.high;
    return two_sum(product, fma(a.high, b.high, -product) + (a.high * b.low + a.low * b.high));
  }
  friend PLICA_RARE DoublePair operator/(DoublePair a, DoublePair b) {
    const double first = a.high / b.high;
    return two_sum(first, (a - b * first).high / b.high);
  }
};

// By the series of atanh (DLMF 4.6.4). Its later terms need no second double.
PLICA_RARE DoublePair pair_log(DoublePair x) {
  const NearOne<double> parts = log_argument(x.high);
  const DoublePair m = two_sum(parts.mantissa, scaled(x.low, -parts.exponent));
  const DoublePair s = (m - 1) / (m + 1);
  const DoublePair square = s * s;
  double tail = 0;
  PLICA_NO_UNROLL
  for (int odd = 41; odd > 19; odd -= 2) tail = tail * square.high + 2.0 / odd;
  DoublePair sum = tail;
  PLICA_NO_UNROLL
  for (int odd = 19; odd > 0; odd -= 2) sum = sum * square + DoublePair(2) / odd;
  return sum * s +
         DoublePair(two_sum(Elementary<double>::ln2_high(), Elementary<double>::ln2_low())) *
             parts.exponent;
}

// For x > 0. The error is 1e-17, plus 1e-30 of the result.
PLICA_RARE DoublePair pair_lgamma(DoublePair x) {
  if (x.low == 0 && (x.high == 1 || x.high == 2)) return 0;
  const DoublePair z = x + 1;
  const DoublePair constant =
      two_sum(SeriesOf<double>::half_log_two_pi(), SeriesOf<double>::half_log_two_pi_low());
  return (x + 0.5) * pair_log(z) - z - pair_log(x) + constant + lgamma_remainder(1 / z.high);
}

// From here on that error exceeds what a stable formula loses in plain doubles.
inline constexpr double kBeyondPairs = 0x1p50;

// weight log x, and 0 for a weight of 0.
PLICA_FN DoublePair pair_xlogy(DoublePair weight, DoublePair x) {
  return weight.high == 0 ? DoublePair(0) : weight * pair_log(x);
}

}  // namespace plica::math
