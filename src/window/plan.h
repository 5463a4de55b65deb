// The geometry that unfold, fold and unfold_backward share.
#pragma once

#include <algorithm>
#include <numeric>
#include <optional>

#include "core/axes.h"
#include "plica/window.h"
#include "runtime/backends.h"
#include "window/taps.h"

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
  int64_t shift = 0;      // by how much the last window is pulled back
  int64_t tap_shift = 0;  // the same for the last tap, once the two have changed roles

  [[nodiscard]] int64_t start(int64_t window) const {
    return window * stride - (window == windows - 1 ? shift : 0) - padding;
  }
  // How many of its windows may hold one element.
  [[nodiscard]] double overlap() const {
    return static_cast<double>(
        std::min({kernel, windows, ceil_div(kernel * dilation, stride) + 1}));
  }
  [[nodiscard]] bool is_shifted() const { return shift != 0 || tap_shift != 0; }

  // How far the last window reaches past the image. It is negative if that stops short.
  [[nodiscard]] int64_t overhang() const {
    return start(windows - 1) + ((kernel - 1) * dilation - tap_shift) - (size - 1);
  }
  [[nodiscard]] bool meets_padding() const { return padding > 0 || overhang() > 0; }
  [[nodiscard]] bool is_unwindowed() const {
    return kernel == 1 && stride == 1 && padding == 0 && windows == size;
  }
  [[nodiscard]] bool is_unit() const { return size == 1 && is_unwindowed(); }

  // Taps and windows enter a position alike, so they can change roles.
  [[nodiscard]] WindowAxis transposed() const {
    return {size,         windows,       stride,     padding, dilation,  kernel,
            image_stride, window_stride, tap_stride, 0,       tap_shift, shift};
  }

  // Only these windows. The padding may come out negative.
  [[nodiscard]] WindowAxis some(Range range) const {
    WindowAxis part = *this;
    part.windows = range.size();
    part.padding = -start(range.begin);
    if (range.end < windows || range.size() == 1) part.shift = 0;
    return part;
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
  Reduce reduce = Reduce::sum;
  // Set where the sums are not made in the terms' own way: float32, float64, or int64 for exact.
  std::optional<DType> total = {};
  std::optional<DType> out_dtype = {};

  [[nodiscard]] DType result_dtype() const { return out_dtype.value_or(dtype); }
  [[nodiscard]] bool is_shifted() const {
    return depth.is_shifted() || rows.is_shifted() || cols.is_shifted();
  }

  [[nodiscard]] bool meets_padding() const {
    return depth.meets_padding() || rows.meets_padding() || cols.meets_padding();
  }

  // Whether it needs no more than PyTorch's own operators offer.
  [[nodiscard]] bool is_plain() const {
    return depth.is_unit() && mode == PaddingMode::zeros && !is_shifted() && weight == nullptr &&
           reduce == Reduce::sum && !total;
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

// Where the last planes lie between the pixels and between the taps, as interleaved channels do,
// this makes them part of `cols`, so that its runs are contiguous. The image is the input.
void join_channels(Windows& windows);

// From an image to columns. Along `cols`, the windows are the output's finest axis, and those of
// all three axes lie in one run.
struct Unfold : Windows {
  // With `patches`, the taps are finest instead, and are called the windows if they lie in one run.
  explicit Unfold(const Windows& windows, bool patches = false);
};

// One position has no reflection but itself.
constexpr PaddingMode mode_along(const WindowAxis& axis, PaddingMode mode) {
  return axis.size == 1 && mode != PaddingMode::zeros ? PaddingMode::replicate : mode;
}

// Whether the last window reaches past the first mirror image.
bool repeats_padding(const WindowAxis& axis, PaddingMode mode);

// The positions that the padding before the image mirrors, and those for the padding after it.
std::array<Range, 2> mirrored_positions(const WindowAxis& axis, PaddingMode mode);

// Positions that no padding mirrors, and no shifted window covers.
Range inner_positions(const WindowAxis& axis, PaddingMode mode);

// The axes of the strided copy from image to columns, for windows that meet no padding and
// are not shifted.
Axes as_copy(const Windows& windows);

// From columns to an image. The dtype is real, with complex parts as an axis of their own. If the
// windows slide along one axis only, the image's finest other axis takes the free place.
struct Fold : Windows {
  static constexpr bool kSums = true;

  explicit Fold(const Windows& windows);
};

inline grid::PlainDivider plain_divider(int64_t value) { return {value}; }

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

PLICA_DECLARE_RUNS(Unfold)
PLICA_DECLARE_RUNS(Fold)
