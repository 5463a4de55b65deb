/// Where an operator runs, and what this machine offers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "plica/export.h"
#include "plica/metal.h"

namespace plica {

/// Does the items from `begin` up to, but without, `end`.
using RangeTask = void (*)(std::int64_t begin, std::int64_t end, void* state);

/// Calls `task` on disjoint ranges that cover 0 to `count`, on any threads, and returns when all
/// are done. A range of fewer than `grain` items is not worth a thread. `task` does not throw.
using ParallelFor = void (*)(std::int64_t count, std::int64_t grain, RangeTask task, void* state);

struct Context {
  /// For CUDA arrays, the cudaStream_t to queue the work on. plica never synchronises it.
  void* stream = nullptr;
  /// For CPU arrays, the caller's threads. By default plica uses its own, which survive fork().
  ParallelFor parallel_for = nullptr;
  /// For Metal arrays, where the work is listed.
  std::vector<metal::Launch>* launches = nullptr;
  /// On a GPU, device memory for partial sums: workspace_size() bytes, aligned to 16.
  std::span<std::byte> workspace{};
};

/// The size of plica's own thread pool, the calling thread included. It starts as the number of
/// processors in the affinity mask, or OMP_NUM_THREADS if that is less.
PLICA_API int get_num_threads();
PLICA_API void set_num_threads(std::int64_t count);

/// "avx512", "avx2", "neon" or "scalar": the best that the processor has, or the one that the
/// environment variable PLICA_CPU names. Throws DeviceError if the processor lacks that one.
PLICA_API std::string_view instruction_set();

/// All that this processor can run, best first.
PLICA_API std::vector<std::string_view> instruction_sets();

/// Whether this build has the CUDA back end.
PLICA_API bool built_with_cuda();

/// The names of the CUDA devices, by index. Empty without a driver, or without the back end.
PLICA_API std::vector<std::string> cuda_devices();

PLICA_API std::string_view version();

}  // namespace plica
