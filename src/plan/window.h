// The geometry that unfold, fold and unfold_backward share.
#pragma once

#include <algorithm>
#include <numeric>

#include "plan/axes.h"
#include "portable/taps.h"

namespace plica::plan {

// One axis of an image, and the two axes that it becomes in the columns. Tap k of window l lies at
// position l stride + k dilation - padding.
struct WindowAxis {
  int64_t size;
  int64_t kernel;
  int64_t dilation;
  int64_t padding;
  int64_t stride;
  int64_t windows;
  int64_t image_stride;
  int64_t tap_stride;
  int64_t window_stride;

  // The windows whose tap k lies in the image, not in the padding.
  [[nodiscard]] Range windows_inside(int64_t k) const {
    const int64_t start = k * dilation - padding;
    return Range{ceil_div(-start, stride), ceil_div(size - start, stride)}.within({0, windows});
  }
};

// An axis without windows, as one whose windows are single elements.
constexpr WindowAxis unwindowed(int64_t size, int64_t image_stride, int64_t columns_stride) {
  return {size, 1, 1, 0, 1, size, image_stride, 0, columns_stride};
}

// The windows slide over `rows` and `cols`. For a sliding view, one of them is unwindowed.
struct Windows {
  const void* in;
  void* out;
  DType dtype;
  Axes planes;  // all other axes, merged
  WindowAxis rows;
  WindowAxis cols;
};

// Sets what has no effect, such as the stride of a single window, to its simplest value.
WindowAxis simplified(WindowAxis axis);

// From an image to columns.
struct Unfold : Windows {
  explicit Unfold(const Windows& windows) : Windows(windows) {}
};

// From columns to an image. The dtype is real, with complex parts as an axis of their own. If the
// windows slide along one axis only, the image's finest other axis takes the free place.
struct Fold : Windows {
  explicit Fold(const Windows& windows);
};

template <class Index, class Divisor>
portable::TapFinder<Index, Divisor> tap_finder(const WindowAxis& axis,
                                               Divisor (&divisor)(int64_t)) {
  const int64_t common = std::gcd(axis.stride, axis.dilation);
  const int64_t tap_period = axis.stride / common;
  const int64_t window_period = axis.dilation / common;
  const int64_t most =
      std::min(ceil_div(axis.kernel, tap_period), ceil_div(axis.windows, window_period));
  const int64_t step =
      most > 1 ? window_period * axis.window_stride - tap_period * axis.tap_stride : 0;
  const auto index = [](int64_t value) { return static_cast<Index>(value); };
  return {index(axis.padding),
          index(axis.kernel - 1),
          index(axis.windows - 1),
          divisor(axis.stride),
          divisor(axis.dilation),
          divisor(tap_period),
          divisor(window_period),
          index(axis.tap_stride),
          index(axis.window_stride),
          index(step),
          index(most)};
}

}  // namespace plica::plan
