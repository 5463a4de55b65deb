// The window plans that are not plain. Their kernels have a file of their own, to compile in
// parallel.
#pragma once

#include "cuda/backend.h"

namespace plica::cuda {

void run_general(const plan::Unfold& unfold, Queue queue);
void run_general(const plan::Fold& fold, Queue queue);

}  // namespace plica::cuda
