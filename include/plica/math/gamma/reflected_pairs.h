// The gamma functions of a float for cards whose doubles are slow. They are worked in pairs of
// floats, and give NaN where those do not suffice: beside a root, and for extreme negative x.
#pragma once

#include "plica/math/gamma/gamma_in_float.h"
#include "plica/math/gamma/reflected_float.h"

namespace plica::math {

// A lane with the words that reflected_float.h uses. The compiler splits its constants.
struct InPair {
  FloatPair parts;

  PLICA_FN explicit InPair(FloatPair given) : parts(given) {}
  PLICA_FN explicit InPair(float x) : parts{x, 0} {}
  PLICA_FN explicit InPair(int x) : parts{static_cast<float>(x), 0} {}
  PLICA_FN explicit InPair(double x)
      : parts{static_cast<float>(x), static_cast<float>(x - static_cast<float>(x))} {}

  friend PLICA_FN InPair operator-(InPair a) { return InPair(times_exactly(a.parts, -1)); }
  friend PLICA_FN InPair operator+(InPair a, InPair b) { return InPair(plus(a.parts, b.parts)); }
  friend PLICA_FN InPair operator-(InPair a, InPair b) { return a + -b; }
  friend PLICA_FN InPair operator*(InPair a, InPair b) { return InPair(product(a.parts, b.parts)); }
  friend PLICA_FN InPair operator/(InPair a, InPair b) { return InPair(ratio(a.parts, b.parts)); }
  friend PLICA_FN InPair fma(InPair a, InPair b, InPair c) { return a * b + c; }
  friend PLICA_FN InPair abs(InPair x) { return x.parts.high < 0 ? -x : x; }
  friend PLICA_FN InPair rint(InPair x) { return InPair(math::rint(x.parts.high)); }
};

template <>
struct Lane<InPair> {
  using Scalar = double;
};

template <double... Terms>
PLICA_FN InPair horner_from_memory(InPair t) {
  return horner(t, Terms...);
}

template <>
PLICA_FN LogOfRatio<InPair> LogOfRatio<InPair>::of(InPair a, InPair b) {
  const float exponent = LogOfRatio<float>::of(a.parts.high, b.parts.high).exponent;
  const InPair near_b(times_exactly(a.parts, power_of_two(-exponent)));
  return {near_b - b, near_b + b, InPair(exponent)};
}

// reflected_float for -2^16 < x < -2^-30. The error is absolute, and below 2^-39.
template <class Function>
PLICA_FN float reflected_in_pairs(Function function, float x) {
  const float value = reflected_float(function, InPair(x)).parts.high;
  const bool holds = x < -0x1p-30F && x > -0x1p16F && abs(value) > 0x1p-12F;
  return with_limits(holds ? value : not_a_number<float>(), x, x - rint(x), function.limits(x));
}

// For an odd power, the two nearest poles cancel halfway between them, where each gives 2^s n!.
PLICA_FN float polygamma_in_pairs(const FloatOrder& order, float x) {
  const float value = gamma_in_float(AnyOrder{}, order, x);
  const float least =
      packed(order.factorial.value.high, order.factorial.exponent + order.power - 8);
  return x < 0 && abs(value) < abs(least) ? not_a_number<float>() : value;
}

}  // namespace plica::math
