#include "cuda/launch.cuh"

namespace plica::cuda {

void run(const plan::Unfold& unfold, Queue queue) { run_on_grid(unfold, queue); }

void run(const plan::Fold& fold, Queue queue) { run_on_grid(fold, queue); }

}  // namespace plica::cuda
