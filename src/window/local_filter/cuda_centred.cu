#include "runtime/cuda/launch.cuh"
#include "window/local_filter/centred_launch.h"

namespace plica::cuda {

template <int Taps, bool Adjoint>
inline constexpr int kBlocksAtOnce<grid::CentredFilterThread<8, Taps, Adjoint>> = 2;

bool run_if_centred(const plan::Filter& filter, Queue queue) {
  if (!plan::is_centred(filter)) return false;
  run_on_grid(plan::CentredFilter{filter}, queue);
  return true;
}

}  // namespace plica::cuda
