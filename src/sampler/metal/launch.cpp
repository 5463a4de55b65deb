#include "runtime/metal/launch.h"
#include "sampler/metal/kernel_name.h"

namespace plica::metal {

void run(const plan::Draws& draws, Launches& launches) {
  const auto arrays = plan::arrays_of(draws);
  plan::launch_draws(draws, [&](plan::DrawStep step, const grid::DrawArguments& job) {
    const int64_t elements = ceil_div(job.length, std::max<int64_t>(job.lanes.value, 1));
    list_with(launches, kernel_name(draws.sampler, draws.wanted != 0, step), job,
              static_cast<double>(elements) * (draws.wide ? 0x1p15 : 0x1p11), arrays);
  });
}

}  // namespace plica::metal
