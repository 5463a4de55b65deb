// The routines for a usual number and for any other, also on cards whose doubles are slow.
#pragma once

#include "plica/math/gamma_in_double.h"
#include "plica/math/reflected_pairs.h"

namespace plica::cuda {

using math::reflected;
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
