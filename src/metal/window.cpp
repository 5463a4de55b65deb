#include "metal/launch.h"

namespace plica::metal {

void run(const plan::Unfold& unfold, Launches& launches) { list_on_grid(unfold, launches); }
void run(const plan::Fold& fold, Launches& launches) { list_on_grid(fold, launches); }

}  // namespace plica::metal
