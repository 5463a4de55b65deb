#include "runtime/cuda/launch.cuh"
#include "window/local_filter/launch.h"

namespace plica::cuda {

// In cuda_centred.cu, which compiles beside this file.
bool run_if_centred(const plan::Filter& filter, Queue queue);

void run(const plan::Filter& job, Queue queue) {
  if (!run_if_centred(job, queue)) run_on_grid(job, queue);
}

}  // namespace plica::cuda
