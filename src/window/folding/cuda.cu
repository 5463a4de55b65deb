#include "runtime/cuda/launch.cuh"
#include "window/folding/launch.h"

namespace plica::cuda {
namespace {

// Shorter rows, such as small patches, are lengthened by the channels that follow them in memory.
constexpr int64_t kShortestRow = 128;

}  // namespace

// In cuda_general.cu, which compiles beside this file.
void run_general(const plan::Unfold& unfold, Queue queue);
void run_general(const plan::Fold& fold, Queue queue);

void run(const plan::Unfold& unfold, Queue queue) {
  plan::Unfold job = unfold;
  const int64_t length = job.rows.windows * job.cols.windows;
  if (length < kShortestRow && job.depth.is_unit() && job.cols.window_stride == 1 &&
      !job.planes.empty() && job.planes.back().out_stride == length) {
    const plan::Axis plane = job.planes.pop_back();
    job.depth = plan::unwindowed(plane.size, plane.in_stride, plane.out_stride);
  }
  job.is_plain() ? run_on_grid(job, queue) : run_general(job, queue);
}

void run(const plan::Fold& fold, Queue queue) {
  fold.is_plain() ? run_on_grid(fold, queue) : run_general(fold, queue);
}

}  // namespace plica::cuda
