#include "metal/launch.h"

namespace plica::metal {

void run(const plan::Band& band, Launches& launches) { list_on_grid(band, launches); }
void run(const plan::Indices& indices, Launches& launches) { list_on_grid(indices, launches); }

}  // namespace plica::metal
