// The geometry that unfold, fold and unfold_backward share.
#pragma once

#include <algorithm>
#include <numeric>

#include "grid/taps.h"
#include "plan/axes.h"
#include "plica/window.h"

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
  int64_t weight_stride = 0;

  // How far the last window reaches past the image. It is negative if that stops short.
  [[nodiscard]] int64_t overhang() const {
    return (windows - 1) * stride + (kernel - 1) * dilation - padding - (size - 1);
  }
  [[nodiscard]] bool meets_padding() const { return padding > 0 || overhang() > 0; }
  [[nodiscard]] bool is_unwindowed() const {
    return kernel == 1 && stride == 1 && padding == 0 && windows == size;
  }
  [[nodiscard]] bool is_unit() const { return size == 1 && is_unwindowed(); }

  // Taps and windows enter a position alike, so they can change roles.
  [[nodiscard]] WindowAxis transposed() const {
    return {size,   windows,      stride,        padding,   dilation,
            kernel, image_stride, window_stride, tap_stride};
  }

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

// The windows slide over `depth`, `rows` and `cols`. Those that they lack are unwindowed.
struct Windows {
  const void* in = nullptr;
  void* out = nullptr;
  DType dtype;
  Axes planes;  // all other axes, merged
  WindowAxis rows;
  WindowAxis cols;
  WindowAxis depth = unwindowed(1, 0, 0);
  PaddingMode mode = PaddingMode::zeros;
  const void* weight = nullptr;  // of the type that the sums are made in
  bool mean = false;

  // Whether it needs no more than the ten core operators offer.
  [[nodiscard]] bool is_plain() const {
    return depth.is_unit() && mode == PaddingMode::zeros && weight == nullptr && !mean;
  }
};

// Sets what has no effect, such as the stride of a single window, to its simplest value.
constexpr WindowAxis simplified(WindowAxis axis) {
  if (axis.size <= 1) axis.image_stride = 0;
  if (axis.kernel <= 1) {
    axis.dilation = 1;
    axis.tap_stride = 0;
    axis.weight_stride = 0;
  }
  if (axis.windows == 1) {
    axis.stride = 1;
    axis.window_stride = 0;
  }
  return axis;
}

// From an image to columns. Along `cols`, the windows are the output's finest axis, and those of
// all three axes lie in one run.
struct Unfold : Windows {
  // With `patches`, the taps are finest instead, and are called the windows if they lie in one run.
  explicit Unfold(const Windows& windows, bool patches = false);
};

// The positions of an axis that no padding mirrors.
Range inner_positions(const WindowAxis& axis, PaddingMode mode);

// The axes of the strided copy from image to columns, for windows that meet no padding.
Axes as_copy(const Windows& windows);

// From columns to an image. The dtype is real, with complex parts as an axis of their own. If the
// windows slide along one axis only, the image's finest other axis takes the free place.
struct Fold : Windows {
  explicit Fold(const Windows& windows);
};

template <class Index, class Divisor>
grid::TapFinder<Index, Divisor> tap_finder(const WindowAxis& axis, Divisor (&divisor)(int64_t)) {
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
