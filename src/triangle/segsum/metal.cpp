#include "runtime/metal/launch.h"
#include "triangle/segsum/launch.h"

namespace plica::grid {

// As in kernels.metal.
static std::string name_of(SegsumThread) { return "segsum"; }
static std::string name_of(SegsumStripThread) { return "segsum_strips"; }
static std::string name_of(SegsumRowThread) { return "segsum_rows"; }

}  // namespace plica::grid

namespace plica::metal {

void run(const plan::Segsum& job, Launches& launches) {
  list_on_grid(job, launches, kStepsOfCopy * static_cast<double>(job.rows.size));
}
void run(const plan::SegsumBackward& job, Launches& launches) {
  list_on_grid(job, launches, kStepsOfCopy * static_cast<double>(job.rows.size));
}

}  // namespace plica::metal
