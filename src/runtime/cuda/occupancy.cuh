// How many threads a processor holds, on the card that is being compiled for.
#pragma once

namespace plica::cuda {

#if __CUDA_ARCH__ == 750
inline constexpr int kResidentThreads = 1024;
#elif __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ / 100 == 10
inline constexpr int kResidentThreads = 2048;
#else
inline constexpr int kResidentThreads = 1536;
#endif

// For __launch_bounds__, which must not ask for more blocks than fit.
constexpr int resident_blocks(int threads, int wanted) {
  return threads * wanted <= kResidentThreads ? wanted : kResidentThreads / threads;
}

}  // namespace plica::cuda
