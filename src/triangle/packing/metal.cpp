#include "runtime/metal/launch.h"
#include "triangle/packing/launch.h"

namespace plica::grid {

// As in kernels.metal.
static std::string name_of(IndicesThread) { return "tril_indices"; }
static std::string name_of(MirrorThread) { return "tril_mirror"; }
static std::string name_of(PackThread) { return "tril_pack"; }
static std::string name_of(UnpackThread) { return "tril_unpack"; }

}  // namespace plica::grid

namespace plica::metal {

void run(const plan::Packing& job, Launches& launches) { list_on_grid(job, launches); }
void run(const plan::Indices& job, Launches& launches) { list_on_grid(job, launches); }

}  // namespace plica::metal
