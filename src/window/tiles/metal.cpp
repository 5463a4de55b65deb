#include "runtime/metal/launch.h"
#include "window/tiles/launch.h"

namespace plica::grid {

// As in kernels.metal.
template <class Total, bool Converts>
static std::string name_of(BlendThread<Total, Converts>) {
  return Converts ? "map_tiles_converted" : "map_tiles";
}

}  // namespace plica::grid

namespace plica::metal {

void run(const plan::Blend& job, Launches& launches) {
  list_on_grid(job, launches, kStepsOfCopy * job.axes[2].windows.overlap());
}

}  // namespace plica::metal
