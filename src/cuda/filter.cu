#include "cuda/centred_filter.h"
#include "cuda/launch.cuh"
#include "plan/filter_launches.h"

namespace plica::cuda {

void run(const plan::Filter& filter, Queue queue) {
  if (!run_if_centred(filter, queue)) run_on_grid(filter, queue);
}

void run(const plan::Blend& blend, Queue queue) { run_on_grid(blend, queue); }

}  // namespace plica::cuda
