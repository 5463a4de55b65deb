#include "cuda/launch.cuh"

namespace plica::cuda {

void run(const plan::Band& band, Queue queue) { run_on_grid(band, queue); }

void run(const plan::Indices& indices, Queue queue) { run_on_grid(indices, queue); }

}  // namespace plica::cuda
