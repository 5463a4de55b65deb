// local_filter, and its two gradients. Each finds one of three arrays from the other two.
#pragma once

#include "runtime/backends.h"
#include "window/plan.h"

namespace plica::plan {

struct FilterArray {
  void* data;
  int64_t batch_stride;
  int64_t channel_stride;          // for the weights, from group to group
  std::array<int64_t, 3> strides;  // depth, rows and columns
};

struct Filter {
  enum class Finds : std::uint8_t { filtered, image, weights };

  Finds finds;
  DType dtype;
  int64_t batch;
  int64_t groups;
  int64_t channels;                // of a group
  std::array<WindowAxis, 3> axes;  // the weights are their columns
  PaddingMode mode;
  FilterArray image;
  FilterArray weights;
  FilterArray filtered;

  // Of what is written.
  [[nodiscard]] int64_t extent(int axis) const {
    return finds == Finds::image ? axes[axis].size : axes[axis].windows;
  }

  // Whether the image's gradient is itself a filter, but for what the padding mirrors.
  [[nodiscard]] bool has_unit_strides() const {
    return std::ranges::all_of(axes, [](const WindowAxis& axis) { return axis.stride == 1; });
  }
};

// The pixels of the image's gradient that such a filter does not get right.
struct FilterRest : Filter {};

}  // namespace plica::plan

PLICA_DECLARE_RUNS(Filter)

namespace plica::cpu {

// Adds a[t a_step + i] b[t b_step + i] to totals[i], for each term t in turn.
template <class T>
struct Products {
  static constexpr int64_t kMultiple = 256 / sizeof(T);  // of the length

  T* totals;
  const T* a;
  const T* b;
  int64_t a_step;
  int64_t b_step;
  int64_t terms;
  int64_t length;
};

}  // namespace plica::cpu
