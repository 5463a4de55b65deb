#include "runtime/cuda/launch.cuh"
#include "window/folding/general_launch.h"

namespace plica::cuda {

// The further runs are rare, and may spill.
template <class Kind, int Batch, bool Padded>
inline constexpr int kBlocksAtOnce<grid::GeneralFoldThread<Kind, Batch, Padded>> =
    Kind::kWeighted && Padded ? 3 : 4;

template <int Batch>
inline constexpr int kBlocksAtOnce<grid::MirroredFoldThread<Batch>> = 5;

void run_general(const plan::Unfold& unfold, Queue queue) {
  run_on_grid(plan::GeneralUnfold{unfold}, queue);
}
void run_general(const plan::Fold& fold, Queue queue) {
  run_on_grid(plan::GeneralFold{fold}, queue);
}

}  // namespace plica::cuda
