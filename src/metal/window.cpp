#include "metal/launch.h"
#include "plan/filter_launches.h"

namespace plica::metal {

void run(const plan::Unfold& unfold, Launches& launches) {
  unfold.is_plain() ? list_on_grid(unfold, launches)
                    : list_on_grid(plan::GeneralUnfold{unfold}, launches);
}

void run(const plan::Fold& fold, Launches& launches) {
  fold.is_plain() ? list_on_grid(fold, launches) : list_on_grid(plan::GeneralFold{fold}, launches);
}

void run(const plan::Blend& blend, Launches& launches) { list_on_grid(blend, launches); }
void run(const plan::Filter& filter, Launches& launches) { list_on_grid(filter, launches); }

}  // namespace plica::metal
