#include "runtime/metal/launch.h"
#include "sampler/metal/kernel_name.h"

namespace plica::metal {

void run(const plan::Draws& draws, Launches& launches) {
  const auto arrays = plan::arrays_of(draws);
  plan::launch_draws(draws, [&](plan::DrawStep step, const grid::DrawArguments& job) {
    list_with(launches, kernel_name(draws.sampler, draws.wanted != 0, step), job, arrays);
  });
}

}  // namespace plica::metal
