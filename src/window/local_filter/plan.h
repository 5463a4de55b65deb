// local_filter, and its two gradients. Each finds one of three arrays from the other two.
#pragma once

#include <tuple>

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

  // The one that is read through the windows, the one that is written, and the third.
  template <class T>
  [[nodiscard]] std::tuple<const T*, T*, const T*> arrays() const {
    const FilterArray& in = finds == Finds::image ? filtered : image;
    const FilterArray& out =
        finds == Finds::filtered ? filtered : (finds == Finds::image ? image : weights);
    const FilterArray& by = finds == Finds::weights ? filtered : weights;
    return {static_cast<const T*>(in.data), static_cast<T*>(out.data),
            static_cast<const T*>(by.data)};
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

// Some sums of products at each place p of a block. Sum s gets, for each term t in turn,
//   shared[t plane + p] times shifted[term_offsets[t] + sum_offsets[s] + p],
// and lies at totals[s plane + p]. Row i of the block starts at place i pitch, but at
// i shifted_pitch in `shifted`.
template <class T>
struct Products {
  static constexpr int64_t kMultiple = 64 / sizeof(T);  // of a pitch
  static constexpr int64_t kMostSums = 8;

  T* totals;
  const T* shared;
  const T* shifted;
  const int64_t* term_offsets;
  const int64_t* sum_offsets;
  int64_t plane;
  int64_t terms;
  int64_t sums;
  int64_t rows;
  int64_t cols;
  int64_t pitch;
  int64_t shifted_pitch;
  bool continues;  // from the totals, else from zero
};

}  // namespace plica::cpu
