#include "runtime/cuda/launch.cuh"
#include "window/tiles/launch.h"

namespace plica::cuda {

void run(const plan::Blend& job, Queue queue) { run_on_grid(job, queue); }

}  // namespace plica::cuda
