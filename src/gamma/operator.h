// The kernels of lgamma and its derivatives.
#pragma once

#include "plica/context.h"
#include "plica/view.h"

namespace plica::ops {

void check_order(std::int64_t n);

// For views that have been checked. The result is rounded to `precision`, and then converted.
void run_gamma(int order, const ConstView& x, DType precision, const View& out,
               const Context& context);

}  // namespace plica::ops
