#include "runtime/cuda/launch.cuh"
#include "triangle/segsum/launch.h"

namespace plica::cuda {

void run(const plan::Segsum& job, Queue queue) { run_on_grid(job, queue); }
void run(const plan::SegsumBackward& job, Queue queue) { run_on_grid(job, queue); }

}  // namespace plica::cuda
