// Starts kernels.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>

#include "cuda/backend.h"
#include "cuda/device.h"
#include "plan/launches.h"

namespace plica::cuda {

inline constexpr int kBlock = 256;

struct Shape {
  int64_t blocks;
  int threads = kBlock;
  std::size_t shared_bytes = 0;
};

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), Shape shape, Queue queue, const Arguments&... arguments) {
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(static_cast<unsigned>(shape.blocks));
  config.blockDim = dim3(shape.threads);
  config.dynamicSmemBytes = shape.shared_bytes;
  config.stream = static_cast<cudaStream_t>(queue.stream);
  check(cudaLaunchKernelEx(&config, kernel, arguments...));
}

// Each CUDA thread plays several threads of the grid, because an H100 cannot start blocks as fast
// as 4 KB each would need.
template <class Thread, class Arguments, class T>
__global__ void __launch_bounds__(kBlock)
    grid_kernel(const __grid_constant__ Arguments arguments, const T* in, T* out, int turns) {
  using Index = decltype(arguments.grid.threads);
  Index number = static_cast<Index>(blockIdx.x) * turns * kBlock + static_cast<Index>(threadIdx.x);
#pragma unroll 1
  for (int turn = 0; turn < turns && number < arguments.grid.threads; ++turn, number += kBlock) {
    Thread::run(arguments, in, out, number);
  }
}

template <class Plan>
void run_on_grid(const Plan& plan, Queue queue) {
  const DeviceScope scope(queue.device);
  plan::launch_on_grid(plan, [queue]<class Thread, class Arguments, class T>(
                                 Thread, const Arguments& arguments, const T* in, T* out) {
    const int64_t threads = arguments.grid.threads;
    const int turns = threads >= (1 << 21) ? knob("TURNS", 2) : 1;
    launch(grid_kernel<Thread, Arguments, T>, {ceil_div<int64_t>(threads, turns * kBlock)}, queue,
           arguments, in, out, turns);
  });
}

}  // namespace plica::cuda
