#pragma once

#include "plica/view.h"

namespace plica::plan {

// The strides of an elementwise result that keeps the order of its input's axes. They are the ones
// that PyTorch chooses, even for axes of length 1.
Dims elementwise_strides(const Dims& shape, const Dims& strides);

}  // namespace plica::plan
