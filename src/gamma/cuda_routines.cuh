// The routines for a usual number and for any other, also on cards whose doubles are slow.
#pragma once

#include "plica/math/gamma/gamma_in_double.h"
#include "plica/math/gamma/reflected_pairs.h"

namespace plica::cuda {

using math::usual;

// A function of floats, on a card whose doubles are slow.
template <class Function>
struct InPairs {
  Function in_double;
  math::FloatOrder order;
};

template <class Function>
PLICA_FN float usual(const InPairs<Function>& function, float x) {
  if constexpr (math::kReflectsFloats<Function>) {
    return function.in_double.usual(x);
  } else {
    return math::gamma_in_float(math::AnyOrder{}, function.order, x);
  }
}

// Replaces x by its value, and says so, unless it is one of the few that need `rarely_reflected`.
template <class T, class Function>
PLICA_FN bool try_reflected(const Function& function, T& x) {
  if constexpr (sizeof(T) == 8 && math::kIsLgamma<Function>) {
    const double value = function.reflected(x);
    if (math::is_beside_root(x, value)) return false;
    x = value;
  } else {
    x = math::reflected(function, x);
  }
  return true;
}

template <class Function>
PLICA_FN bool try_reflected(const InPairs<Function>& function, float& x) {
  float value = 0;
  if constexpr (math::kReflectsFloats<Function>) {
    value = math::reflected_in_pairs(function.in_double, x);
  } else {
    value = math::polygamma_in_pairs(function.order, x);
  }
  if (math::isnan(value)) return false;
  x = value;
  return true;
}

template <class T, class Function>
PLICA_FN T rarely_reflected(const Function& /*function*/, T x) {
  return static_cast<T>(math::lgamma_beside_root(x));
}

template <class Function>
PLICA_RARE float rarely_reflected(const InPairs<Function>& function, float x) {
  return math::reflected(function.in_double, x);
}

}  // namespace plica::cuda
