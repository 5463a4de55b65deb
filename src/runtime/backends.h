// What each back end's `run` takes beside a plan. A plan's header declares its three.
#pragma once

#include <vector>

#include "plica/context.h"
#include "plica/metal.h"

namespace plica::cpu {

// It lets `run` be found by its arguments. A null `parallel_for` means plica's own pool.
struct Pool {
  ParallelFor parallel_for;

  operator ParallelFor() const { return parallel_for; }
};

}  // namespace plica::cpu

// It queues kernels on the caller's stream, and never allocates or waits.
namespace plica::cuda {

inline constexpr bool kBuilt = PLICA_WITH_CUDA;

inline constexpr int kWarp = 32;
inline constexpr unsigned kWholeWarp = 0xFFFFFFFF;

struct Queue {
  int device;
  void* stream;
};

std::vector<std::string> device_names();

// NVTX ranges, which cost a test of one pointer unless a profiler is attached.
void begin_range(const char* name);
void end_range();

}  // namespace plica::cuda

// It lists launches, which the caller submits.
namespace plica::metal {

using Launches = std::vector<Launch>;

}  // namespace plica::metal

#define PLICA_DECLARE_RUNS(Plan)                             \
  namespace plica::cpu {                                     \
  void run(const plan::Plan& job, ParallelFor parallel_for); \
  }                                                          \
  namespace plica::cuda {                                    \
  void run(const plan::Plan& job, Queue queue);              \
  }                                                          \
  namespace plica::metal {                                   \
  void run(const plan::Plan& job, Launches& launches);       \
  }
