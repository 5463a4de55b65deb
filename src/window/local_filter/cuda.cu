#include "runtime/cuda/launch.cuh"
#include "window/local_filter/launch.h"

namespace plica::cuda {

// In cuda_centred.cu and cuda_staged.cu, which compile beside this file.
bool run_if_centred(const plan::Filter& filter, Queue queue);
bool run_if_staged(const plan::Filter& job, Queue queue);

void run(const plan::Filter& job, Queue queue) {
  if (!run_if_centred(job, queue) && !run_if_staged(job, queue)) run_on_grid(job, queue);
}

}  // namespace plica::cuda
