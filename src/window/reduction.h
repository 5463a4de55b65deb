// How overlapping windows combine: the checks, and the choice of the type that they are summed in.
#pragma once

#include <string_view>

#include "plica/window.h"
#include "window/plan.h"

namespace plica::ops {

void check_summable(std::string_view name, const ConstView& view);

// Returns the result's dtype.
DType check_reduction(std::string_view name, const ConstView& in, const Dims& kernel,
                      const Reduction& reduction);

void check_weight(const Reduction& reduction, const Dims& kernel, DType dtype);

// Gives the plan its weight and its way to reduce.
void add_weight(plan::Windows& windows, const Reduction& reduction, const View& out);

// Sets `total` and `out_dtype`, if the terms' own sums do not serve.
void choose_total(plan::Windows& windows, DType out);

}  // namespace plica::ops
