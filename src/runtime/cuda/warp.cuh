// What the threads of a warp do together. All of them must call each function.
#pragma once

#include "plica/math/core/target.h"
#include "runtime/backends.h"

namespace plica::cuda {

// That lane's address in shared memory. Without the shuffle, nvcc would work it out anew at each
// use.
template <class T>
PLICA_FN T* kept_in_a_register(T* shared, int lane = 0) {
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(shared));
  return static_cast<T*>(__cvta_shared_to_generic(__shfl_sync(kWholeWarp, address, lane)));
}

// Of the warp, or of the block.
template <bool OfBlock>
PLICA_FN bool any_thread(bool test) {
  return (OfBlock ? __syncthreads_or(test) : __any_sync(kWholeWarp, test)) != 0;
}

// The sum of the counts up to and with the thread's own.
PLICA_FN int running_total(int count) {
#pragma unroll
  for (int gap = 1; gap < kWarp; gap *= 2) {
    const int before = __shfl_up_sync(kWholeWarp, count, gap);
    if (static_cast<int>(threadIdx.x % kWarp) >= gap) count += before;
  }
  return count;
}

}  // namespace plica::cuda
