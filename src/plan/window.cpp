#include "plan/window.h"

#include <cstdlib>
#include <utility>

#include "plan/dtype.h"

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
  plan.dtype = plan.dtype == DType::complex32   ? DType::float16
               : plan.dtype == DType::complex64 ? DType::float32
                                                : DType::float64;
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

Range inner_positions(const WindowAxis& axis, PaddingMode mode) {
  const Range all = {0, axis.size};
  if (mode == PaddingMode::zeros || !axis.meets_padding()) return all;
  const int64_t after = std::max<int64_t>(axis.overhang(), 0);
  if (mode == PaddingMode::replicate) return Range{1, axis.size - 1}.within(all);
  if (mode == PaddingMode::circular) return Range{after, axis.size - axis.padding}.within(all);
  return Range{axis.padding + 1, axis.size - 1 - after}.within(all);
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

Unfold::Unfold(const Windows& windows, bool patches) : Windows(windows) {
  if (patches && taps_lie_in_one_run(windows)) {
    for (WindowAxis* axis : {&depth, &rows, &cols}) *axis = axis->transposed();
  }
  if (depth.meets_padding() || depth.is_unit()) return;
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
