#include "runtime/cuda/launch.cuh"
#include "triangle/packing/launch.h"

namespace plica::cuda {

void run(const plan::Packing& job, Queue queue) { run_on_grid(job, queue); }
void run(const plan::Indices& job, Queue queue) { run_on_grid(job, queue); }

}  // namespace plica::cuda
