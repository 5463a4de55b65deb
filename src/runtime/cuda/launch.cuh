// Starts kernels.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <type_traits>

#include "runtime/backends.h"
#include "runtime/cuda/device.h"
#include "runtime/cuda/occupancy.cuh"
#include "runtime/grid/launch.h"

namespace plica::cuda {

inline constexpr int kBlock = 256;

struct Shape {
  int64_t blocks;
  int threads = kBlock;
  std::size_t shared_bytes = 0;
  int block_rows = 1;
};

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), Shape shape, Queue queue,
            const Arguments&... arguments) {
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(static_cast<unsigned>(shape.blocks), shape.block_rows);
  config.blockDim = dim3(shape.threads);
  config.dynamicSmemBytes = shape.shared_bytes;
  config.stream = static_cast<cudaStream_t>(queue.stream);
  check(cudaLaunchKernelEx(&config, kernel, arguments...));
}

// Returns how many that is.
template <class Kernel>
int allow_most_shared_bytes(Kernel kernel, int device) {
  const auto most = static_cast<int>(most_shared_bytes(device));
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most));
  return most;
}

// How many blocks must fit on a processor, which bounds the registers. 0 leaves it to nvcc.
template <class Thread>
inline constexpr int kBlocksAtOnce = 0;

// Each CUDA thread plays `turns` threads of the grid.
template <class Thread, class Arguments, class... Arrays>
__global__ void __launch_bounds__(kBlock, resident_blocks(kBlock, kBlocksAtOnce<Thread>))
    grid_kernel(const __grid_constant__ Arguments arguments, int turns, Arrays... arrays) {
  using Index = decltype(arguments.grid.threads);
  Index number = static_cast<Index>(blockIdx.x) * turns * kBlock + static_cast<Index>(threadIdx.x);
#pragma unroll 1
  for (int turn = 0; turn < turns && number < arguments.grid.threads; ++turn, number += kBlock) {
    Thread::run(arguments, arrays..., number);
  }
}

template <class Plan, class = void>
inline constexpr bool kSums = false;

template <class Plan>
inline constexpr bool kSums<Plan, std::void_t<decltype(Plan::kSums)>> = Plan::kSums;

// An H100 cannot start blocks as fast as plain copies of 4 KB each would need. Threads that share
// sectors with their neighbours, or that sum, are up to 15% slower with a second turn.
template <class Plan, class Index>
int turns_for(const grid::Grid<Index>& grid) {
  return grid.threads < (1 << 21) || grid.rounds.planes > 1 || grid.lane_bits > 0 || kSums<Plan>
             ? 1
             : 3;
}

template <class Plan, class Index>
int turns_for(const grid::Threads<Index>& /*grid*/) {
  return 1;
}

template <class Plan>
void run_on_grid(const Plan& plan, Queue queue) {
  const DeviceScope scope(queue.device);
  launch_on_grid(plan, [queue]<class Thread, class Arguments, class... Arrays>(
                           Thread, const Arguments& arguments, Arrays... arrays) {
    const int64_t threads = arguments.grid.threads;
    const int turns = turns_for<Plan>(arguments.grid);
    launch(grid_kernel<Thread, Arguments, Arrays...>, {ceil_div<int64_t>(threads, turns * kBlock)},
           queue, arguments, turns, arrays...);
  });
}

}  // namespace plica::cuda
