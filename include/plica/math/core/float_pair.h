// Numbers of about 46 bits as two floats (Dekker, 1971), for back ends that have no double.
// Nothing here needs a subnormal number, which such a back end may flush.
#pragma once

#include "plica/math/core/pair_sum.h"

namespace plica {
namespace math {

using FloatPair = Split<float>;

// a b and a / b, to 2^-45 of themselves while the low parts are normal.
// These two round their low parts otherwise than DoublePair's, so merging them would change bits.
PLICA_FN FloatPair product(FloatPair a, FloatPair b) {
  const float high = a.high * b.high;
  const float low = fma(a.high, b.low, fma(a.low, b.high, fma(a.high, b.high, -high)));
  const float sum = high + low;
  return {sum, low - (sum - high)};
}

PLICA_FN FloatPair ratio(FloatPair a, FloatPair b) {
  const float high = a.high / b.high;
  return two_sum(high, fma(-high, b.low, fma(-high, b.high, a.high) + a.low) / b.high);
}

// For a factor that is a power of two, or the negative of one.
PLICA_FN FloatPair times_exactly(FloatPair a, float factor) {
  return {a.high * factor, a.low * factor};
}

// value 2^exponent
struct Scaled {
  FloatPair value;
  int exponent;
};

PLICA_FN int binade_of(float x) { return static_cast<int>(to_bits(x) >> 23 & 0xFFU) - 127; }

// Moves the value's own exponent out of it. The value is not zero.
PLICA_FN Scaled normalised(FloatPair value, int exponent) {
  const int own = binade_of(value.high);
  return {times_exactly(value, two_to<float>(-own)), exponent + own};
}

PLICA_FN Scaled product(Scaled a, Scaled b) {
  return normalised(product(a.value, b.value), a.exponent + b.exponent);
}

// a + sign b, for a sign of 1 or -1. It has the error of a sum of pairs.
PLICA_FN Scaled plus(Scaled a, float sign, Scaled b) {
  const int exponent = a.value.high == 0 ? b.exponent : max(a.exponent, b.exponent);
  const float a_factor = two_to<float>(min(max(a.exponent - exponent, -100), 0));
  const float b_factor = two_to<float>(max(b.exponent - exponent, -100));
  return {plus(times_exactly(a.value, a_factor), times_exactly(b.value, sign * b_factor)),
          exponent};
}

// x 2^exponent for normal x or zero, put together from bits so that it may be subnormal.
PLICA_FN float packed(float x, int exponent) {
  const U32 sign = to_bits(x) & 0x80000000U;
  const int binade = binade_of(x) + exponent;
  if (x == 0 || binade < -151) return from_bits(sign);
  if (binade > 127) return from_bits(sign | 0x7F800000U);
  const U32 fraction = to_bits(x) & 0x7FFFFFU;
  if (binade >= -126) return from_bits(sign | static_cast<U32>(binade + 127) << 23 | fraction);
  return from_bits(sign | static_cast<U32>(rint(
                              from_bits(static_cast<U32>(binade + 149 + 127) << 23 | fraction))));
}

}  // namespace math
}  // namespace plica
