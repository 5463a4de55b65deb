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

void run(const plan::Filter& job, Launches& launches) { list_on_grid(job, launches); }

}  // namespace plica::metal
