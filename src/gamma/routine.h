#pragma once

#include "gamma/plan.h"
#include "plica/math/gamma/gamma_in_double.h"

namespace plica::plan {

// Calls `visit` with the routine of an order.
template <class Visit>
void with_gamma_function(int order, const Visit& visit) {
  switch (order) {
    case kLgammaOrder:
      return visit(math::Lgamma{});
    case 0:
      return visit(math::Digamma{});
    case 1:
      return visit(math::Trigamma{});
    default:
      return visit(math::Polygamma<double>{order_constants(order)});
  }
}

}  // namespace plica::plan
