// Which routine of the mathematics takes a usual T, and which any other.
#pragma once

#include <type_traits>

#include "plica/math/gamma_in_double.h"
#include "plica/math/reflected_pairs.h"

namespace plica::cuda {

template <class T, class Function>
PLICA_FN T usual(const Function& function, T x) {
  if constexpr (sizeof(T) == 4 && !math::kReflectsFloats<Function>) {
    return static_cast<float>(math::polygamma_of_float<double>(function.order, x));
  } else {
    return function.usual(x);
  }
}

// For a float, the special cases are picked in float, which a GPU does at a quarter of the cost.
template <class T, class Function>
PLICA_FN T reflected(const Function& function, T x) {
  if constexpr (sizeof(T) == 4 && math::kReflectsFloats<Function>) {
    const auto value = static_cast<float>(math::reflected_float(function, double{x}));
    return math::with_limits(value, x, x - math::rint(x), function.limits(x));
  } else {
    const double value = function.reflected(double{x});
    if constexpr (std::is_same_v<Function, math::Lgamma>) {
      if (math::is_beside_root(x, value)) return math::lgamma_beside_root(x);
    }
    return static_cast<T>(value);
  }
}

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

template <class Function>
PLICA_RARE float rarely_reflected(const Function& function, float x) {
  return reflected(function, x);
}

template <class Function>
PLICA_FN float reflected(const InPairs<Function>& function, float x) {
  float value = 0;
  if constexpr (math::kReflectsFloats<Function>) {
    value = math::reflected_in_pairs(function.in_double, x);
  } else {
    value = math::polygamma_in_pairs(function.order, x);
  }
  return math::isnan(value) ? rarely_reflected(function.in_double, x) : value;
}

}  // namespace plica::cuda
