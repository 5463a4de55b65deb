#include "runtime/metal/launch.h"
#include "window/local_filter/launch.h"

namespace plica::grid {

// As in kernels.metal.
static std::string name_of(FilterGatherThread) { return "local_filter_x_rest"; }

template <int Channels, bool Slides, bool Adjoint>
static std::string name_of(FilterThread<Channels, Slides, Adjoint>) {
  return std::string(Adjoint ? "local_filter_x" : "local_filter")
      .append(Slides ? "_sliding" + std::to_string(Channels) : "");
}

template <bool Slides>
static std::string name_of(FilterWeightsThread<Slides>) {
  return Slides ? "local_filter_weights_sliding" : "local_filter_weights";
}

}  // namespace plica::grid

namespace plica::metal {

void run(const plan::Filter& job, Launches& launches) {
  const int64_t taps = job.axes[0].kernel * job.axes[1].kernel * job.axes[2].kernel;
  const int64_t terms = job.finds == plan::Filter::Finds::weights ? job.channels : taps;
  list_on_grid(job, launches, 2 * kStepsOfCopy * static_cast<double>(terms));
}

}  // namespace plica::metal
