#include "metal/launch.h"

namespace plica::metal {

namespace {

template <class Plan>
void list_if_plain(const Plan& plan, Launches& launches) {
  if (!plan.is_plain()) {
    throw ArgumentError(
        "the arrays are on a Metal device (mps); expected the CPU or CUDA for three axes, a "
        "padding_mode, a weight or a mean");
  }
  list_on_grid(plan, launches);
}

}  // namespace

void run(const plan::Unfold& unfold, Launches& launches) { list_if_plain(unfold, launches); }
void run(const plan::Fold& fold, Launches& launches) { list_if_plain(fold, launches); }

}  // namespace plica::metal
