#include "cuda/launch.cuh"
#include "plan/packing_launches.h"

namespace plica::cuda {

void run(const plan::Packing& packing, Queue queue) { run_on_grid(packing, queue); }
void run(const plan::Segsum& segsum, Queue queue) { run_on_grid(segsum, queue); }
void run(const plan::SegsumBackward& backward, Queue queue) { run_on_grid(backward, queue); }

}  // namespace plica::cuda
