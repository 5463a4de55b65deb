// Hands a plan to the back end of its device.
#pragma once

#include "plica/error.h"
#include "plica/view.h"
#include "runtime/backends.h"

namespace plica::ops {

// Shows its lifetime to NVIDIA's profilers, on any device.
class ProfilerRange {
 public:
  explicit ProfilerRange([[maybe_unused]] const char* name) {
    if constexpr (cuda::kBuilt) cuda::begin_range(name);
  }
  ProfilerRange(const ProfilerRange&) = delete;
  ProfilerRange& operator=(const ProfilerRange&) = delete;
  ~ProfilerRange() {
    if constexpr (cuda::kBuilt) cuda::end_range();
  }
};

template <class Plan>
void run(const Plan& plan, Device device, const Context& context) {
  if (device.kind == DeviceKind::cpu) {
    run(plan, cpu::Pool{context.parallel_for});
  } else if (device.kind == DeviceKind::metal) {
    if (context.launches == nullptr)
      throw ArgumentError("context.launches is null; expected a list for the work on Metal arrays");
    run(plan, *context.launches);
  } else if constexpr (cuda::kBuilt) {
    run(plan, cuda::Queue{device.index, context.stream});
  } else {
    throw DeviceError(
        "this build of plica has no CUDA back end: build it where nvcc is on the PATH");
  }
}

}  // namespace plica::ops
