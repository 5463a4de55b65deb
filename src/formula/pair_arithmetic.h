// A FloatPair in place of a double: 46 bits, and float's exponents.
// It is the first tier of the functions that iterate, where doubles are slow. Part of the shader.
#pragma once

#include "plica/math/core/elementary.h"
#include "plica/math/core/float_pair.h"
#include "runtime/grid/lane.h"

namespace plica {
namespace grid {

// An infinity leaves NaN in a pair's arithmetic, so the plain result stands for that.
PLICA_FN FloatPair unless_infinite(float plain, FloatPair x) {
  return select(abs(plain) < infinite<float>(), x, FloatPair{plain, 0});
}

PLICA_FN FloatPair operator-(FloatPair x) { return {-x.high, -x.low}; }

// As `plus`. The low parts are so small that three operations find the last sum's error exactly.
PLICA_FN FloatPair operator+(FloatPair a, FloatPair b) {
  const FloatPair sum = two_sum(a.high, b.high);
  const float rest = sum.low + (a.low + b.low);
  const float high = sum.high + rest;
  return unless_infinite(sum.high, FloatPair{high, rest - (high - sum.high)});
}

PLICA_FN FloatPair operator-(FloatPair a, FloatPair b) { return a + -b; }

PLICA_FN FloatPair operator*(FloatPair a, FloatPair b) {
  return unless_infinite(a.high * b.high, product(a, b));
}

PLICA_FN FloatPair operator/(FloatPair a, FloatPair b) {
  const float plain = a.high / b.high;
  return select(plain == 0, FloatPair{plain, 0}, unless_infinite(plain, ratio(a, b)));
}

PLICA_FN bool operator<(FloatPair a, FloatPair b) {
  return a.high < b.high || (a.high == b.high && a.low < b.low);
}

PLICA_FN bool operator==(FloatPair a, FloatPair b) { return a.high == b.high && a.low == b.low; }
PLICA_FN bool operator<=(FloatPair a, FloatPair b) { return a < b || a == b; }

PLICA_FN FloatPair paired_fma(FloatPair a, FloatPair b, FloatPair c) {
  const float high = a.high * b.high;
  const float low = fma(a.high, b.low, fma(a.low, b.high, fma(a.high, b.high, -high)));
  return FloatPair{high, low} + c;
}

PLICA_FN FloatPair paired_abs(FloatPair x) { return select(x.high < 0, -x, x); }

PLICA_FN FloatPair paired_sqrt(FloatPair x) {
  const float plain = sqrt(x.high);
  const float rest = (fma(-plain, plain, x.high) + x.low) / (plain + plain);
  return select(plain == 0, x, unless_infinite(plain, two_sum(plain, rest)));
}

PLICA_FN FloatPair paired_rint(FloatPair x) {
  const float whole = rint(x.high);
  return unless_infinite(whole, two_sum(whole, rint((x.high - whole) + x.low)));
}

PLICA_FN FloatPair paired_exponent(FloatPair x) { return {near_one(x.high).exponent, 0}; }

PLICA_FN FloatPair paired_mantissa(FloatPair x) {
  const NearOne<float> parts = near_one(x.high);
  return {parts.mantissa, scaled(x.low, -parts.exponent)};
}

// NaN where a double holds the power of two, and a pair does not with all its bits.
PLICA_FN FloatPair paired_scaled(FloatPair x, FloatPair k) {
  const float beyond = k.high > 1024 ? infinite<float>() : not_a_number<float>();
  const float power = abs(k.high) <= 100 ? power_of_two(k.high) : (k.high < -1075 ? 0 : beyond);
  return unless_infinite(x.high * power, times_exactly(x, power));
}

PLICA_FN FloatPair paired_binade(FloatPair x) {
  const float high = from_bits(to_bits(x.high) & 0x7F800000U);
  return {x.high == high && x.low < 0 ? high / 2 : high, 0};
}

}  // namespace grid
}  // namespace plica
