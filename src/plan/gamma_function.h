#pragma once

#include "plan/gamma.h"
#include "portable/gamma_f64.h"

namespace plica::plan {

// Calls `visit` with the portable routine of an order.
template <class Visit>
void with_gamma_function(int order, const Visit& visit) {
  switch (order) {
    case kLgammaOrder:
      return visit(portable::Lgamma{});
    case 0:
      return visit(portable::Digamma{});
    case 1:
      return visit(portable::Trigamma{});
    default:
      return visit(portable::Polygamma<double>{order_constants(order)});
  }
}

}  // namespace plica::plan
