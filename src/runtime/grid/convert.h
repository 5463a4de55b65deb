// Gamma's conversions between element types, for back ends that have a double.
#pragma once

#include "plica/math/core/float16.h"
#include "runtime/grid/stored.h"

namespace plica {
namespace grid {

template <class T>
PLICA_FN double to_double(T value) {
  return static_cast<double>(value);
}
PLICA_FN double to_double(Boolean value) { return value.byte != 0 ? 1 : 0; }
PLICA_FN double to_double(Float16 value) { return value.widened(); }
PLICA_FN double to_double(BFloat16 value) { return value.widened(); }

template <class Half>
PLICA_FN Half nearest_half(double x) {
  return Half::nearest(narrowed_to_odd(x));
}

template <class T>
PLICA_FN T from_double(double x) {
  return static_cast<T>(x);
}
template <>
PLICA_FN Float16 from_double<Float16>(double x) {
  return nearest_half<Float16>(x);
}
template <>
PLICA_FN BFloat16 from_double<BFloat16>(double x) {
  return nearest_half<BFloat16>(x);
}

// Readies the result at x for rounding to 16 bits. The leading term n! / x^s can lie exactly
// between two such numbers, with the rest of the series too small for a double to see. That rest
// adds to the magnitude, except at negative x for even n.
PLICA_FN double with_tie_broken(int order, double x, double result) {
  const double nudge = two_to<double>(-45);
  return result * (order % 2 == 0 && x < 0 ? 1 - nudge : 1 + nudge);
}

}  // namespace grid
}  // namespace plica
