// These kernels have a file of their own, so that they compile beside the general ones.
#pragma once

#include "cuda/backend.h"

namespace plica::cuda {

bool run_if_centred(const plan::Filter& filter, Queue queue);

}  // namespace plica::cuda
