#include "window/plan.h"

#include <cstdlib>
#include <utility>

#include "core/dtype.h"

namespace plica::plan {
namespace {

// A shorter axis makes runs too short for vectors.
constexpr int64_t kShortestUsefulRun = 8;

bool taps_lie_in_one_run(const Windows& windows) {
  Axes taps;
  int64_t step = 1;
  for (const WindowAxis& axis : {windows.cols, windows.rows, windows.depth}) {
    taps.push_back({axis.kernel, axis.tap_stride, step});
    step *= axis.kernel;
  }
  return merged(taps).size() <= 1;
}

void split_complex(Windows& plan) {
  plan.dtype = real_part(plan.dtype);
  if (plan.out_dtype) plan.out_dtype = real_part(*plan.out_dtype);
  for (Axis& axis : plan.planes) {
    axis.in_stride *= 2;
    axis.out_stride *= 2;
  }
  for (WindowAxis* axis : {&plan.depth, &plan.rows, &plan.cols}) {
    axis->image_stride *= 2;
    axis->tap_stride *= 2;
    axis->window_stride *= 2;
  }
  plan.planes.push_back({2, 1, 1});
  plan.planes = merged(plan.planes);
}

}  // namespace

bool repeats_padding(const WindowAxis& axis, PaddingMode mode) {
  return (mode == PaddingMode::reflect && axis.overhang() >= axis.size) ||
         (mode == PaddingMode::circular && axis.overhang() > axis.size);
}

std::array<Range, 2> mirrored_positions(const WindowAxis& axis, PaddingMode mode) {
  const int64_t size = axis.size;
  const int64_t most = mode == PaddingMode::zeros ? 0 : (mode == PaddingMode::replicate ? 1 : size);
  const int64_t before = std::clamp<int64_t>(axis.padding, 0, most);
  const int64_t after = std::clamp<int64_t>(axis.overhang(), 0, most);
  if (mode == PaddingMode::circular) return {Range{size - before, size}, Range{0, after}};
  const int64_t skip = mode == PaddingMode::reflect ? 1 : 0;
  return {Range{skip, before + skip}, Range{size - skip - after, size - skip}};
}

Range inner_positions(const WindowAxis& axis, PaddingMode mode) {
  if (repeats_padding(axis, mode)) return {0, 0};
  auto [left, right] = mirrored_positions(axis, mode_along(axis, mode));
  if (mode == PaddingMode::circular) std::swap(left, right);
  int64_t end = right.empty() ? axis.size : right.begin;
  if (axis.shift != 0) end = std::min(end, axis.start(axis.windows - 1));
  return Range{left.empty() ? 0 : left.end, end}.within({0, axis.size});
}

Axes as_copy(const Windows& windows) {
  Axes axes = windows.planes;
  for (const WindowAxis& axis : {windows.depth, windows.rows, windows.cols}) {
    if (axis.kernel > 1)
      axes.push_back({axis.kernel, axis.dilation * axis.image_stride, axis.tap_stride});
    if (axis.windows > 1)
      axes.push_back({axis.windows, axis.stride * axis.image_stride, axis.window_stride});
  }
  return axes;
}

void join_channels(Windows& windows) {
  WindowAxis& cols = windows.cols;
  if (windows.planes.empty() || windows.weight != nullptr) return;
  const auto [count, in_stride, out_stride] = windows.planes.back();
  const bool mirrors = windows.mode != PaddingMode::zeros && cols.meets_padding();
  if (in_stride != 1 || out_stride != 1 || cols.image_stride != count || cols.tap_stride != count ||
      cols.dilation != 1 || mirrors || std::max(cols.stride, cols.padding) > cols.size ||
      cols.overhang() > cols.size) {
    return;
  }
  windows.planes.pop_back();
  for (int64_t* length : {&cols.size, &cols.kernel, &cols.padding, &cols.stride, &cols.shift})
    *length *= count;
  cols.image_stride = cols.tap_stride = 1;
  cols = simplified(cols);
}

Unfold::Unfold(const Windows& windows, bool patches) : Windows(windows) {
  if (patches && taps_lie_in_one_run(windows)) {
    for (WindowAxis* axis : {&depth, &rows, &cols}) *axis = axis->transposed();
  }
  if (depth.meets_padding() || depth.is_shifted() || depth.is_unit()) return;
  const WindowAxis unit = unwindowed(1, 0, 0);
  planes = merged(as_copy({in, out, dtype, planes, unit, unit, std::exchange(depth, unit)}));
}

Fold::Fold(const Windows& windows) : Windows(windows) {
  if (facts(dtype).kind == Kind::complex) split_complex(*this);
  if (cols.is_unit()) std::swap(rows, cols);
  if (!rows.is_unit() || planes.empty()) return;
  const Axis plane = planes.pop_back();
  rows = unwindowed(plane.size, plane.out_stride, plane.in_stride);
  const bool finer = std::abs(plane.out_stride) < std::abs(cols.image_stride);
  if (finer ? plane.size >= kShortestUsefulRun : cols.size == 1) {
    std::swap(rows, cols);
  }
}

}  // namespace plica::plan
