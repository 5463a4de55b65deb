#include "runtime/cuda/launch.cuh"
#include "triangle/band/launch.h"

namespace plica::cuda {

void run(const plan::Band& job, Queue queue) { run_on_grid(job, queue); }

}  // namespace plica::cuda
