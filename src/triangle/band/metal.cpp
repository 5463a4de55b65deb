#include "runtime/metal/launch.h"
#include "triangle/band/launch.h"

namespace plica::grid {

// As in kernels.metal.
static std::string name_of(BandThread) { return "band"; }
static std::string name_of(SparseBandThread) { return "band_sparse"; }

}  // namespace plica::grid

namespace plica::metal {

void run(const plan::Band& job, Launches& launches) { list_on_grid(job, launches); }

}  // namespace plica::metal
