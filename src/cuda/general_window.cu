#include "cuda/general_window.h"
#include "cuda/launch.cuh"
#include "plan/general_launches.h"

namespace plica::cuda {

void run_general(const plan::Unfold& unfold, Queue queue) {
  run_on_grid(plan::GeneralUnfold{unfold}, queue);
}
void run_general(const plan::Fold& fold, Queue queue) {
  run_on_grid(plan::GeneralFold{fold}, queue);
}

}  // namespace plica::cuda
