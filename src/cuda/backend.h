// The CUDA back end. It queues kernels on the caller's stream, and never allocates or waits.
#pragma once

#include <string>
#include <vector>

#include "plan/filter.h"
#include "plan/formula.h"
#include "plan/gamma.h"
#include "plan/tiles.h"
#include "plan/triangle.h"
#include "plan/window.h"

namespace plica::cuda {

inline constexpr bool kBuilt = PLICA_WITH_CUDA;

inline constexpr int kWarp = 32;
inline constexpr unsigned kWholeWarp = 0xFFFFFFFF;

struct Queue {
  int device;
  void* stream;
};

void run(const plan::Gamma& gamma, Queue queue);
void run(const plan::Formula& formula, Queue queue);
void run(const plan::Band& band, Queue queue);
void run(const plan::Indices& indices, Queue queue);
void run(const plan::Packing& packing, Queue queue);
void run(const plan::Segsum& segsum, Queue queue);
void run(const plan::SegsumBackward& backward, Queue queue);
void run(const plan::Unfold& unfold, Queue queue);
void run(const plan::Fold& fold, Queue queue);
void run(const plan::Blend& blend, Queue queue);
void run(const plan::Filter& filter, Queue queue);

std::vector<std::string> device_names();

// NVTX ranges, which cost a test of one pointer unless a profiler is attached.
void begin_range(const char* name);
void end_range();

}  // namespace plica::cuda
