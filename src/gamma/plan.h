// What a back end needs to run a gamma function.
#pragma once

#include "plica/math/gamma/order.h"
#include "runtime/backends.h"
#include "runtime/grid/layout.h"

namespace plica::plan {

// The four functions are one family: digamma is order 0, and lgamma its antiderivative.
inline constexpr int kLgammaOrder = -1;

struct Gamma {
  int order;
  const void* in;
  void* out;
  DType in_type;
  DType result_type;  // the result is rounded to this, and then converted to out_type
  DType out_type;
  Axes axes;  // merged
};

// The constants of an order from 1 up, worked out at first use.
const math::Order<double>& order_constants(int order);
math::FloatOrder float_order(int order);

// For GPU threads that take a piece of elements of that size.
Layout layout_of(const Gamma& gamma, int64_t element_size);

}  // namespace plica::plan

PLICA_DECLARE_RUNS(Gamma)
