#include "metal/launch.h"
#include "plan/packing_launches.h"

namespace plica::metal {

void run(const plan::Band& band, Launches& launches) { list_on_grid(band, launches); }
void run(const plan::Indices& indices, Launches& launches) { list_on_grid(indices, launches); }
void run(const plan::Packing& packing, Launches& launches) { list_on_grid(packing, launches); }
void run(const plan::Segsum& segsum, Launches& launches) { list_on_grid(segsum, launches); }
void run(const plan::SegsumBackward& backward, Launches& launches) {
  list_on_grid(backward, launches);
}

}  // namespace plica::metal
