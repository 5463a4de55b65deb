#pragma once

#include "plica/view.h"

namespace plica::torch {

// The strides that PyTorch gives the result of an elementwise function of one tensor.
Dims elementwise_strides(const Dims& shape, const Dims& strides);

}  // namespace plica::torch
