#include "plan/window.h"

#include <cstdlib>

#include "plan/dtype.h"

namespace plica::plan {
namespace {

// A shorter axis makes runs too short for vectors.
constexpr int64_t kShortestUsefulRun = 8;

void split_complex(Windows& plan) {
  plan.dtype = plan.dtype == DType::complex32   ? DType::float16
               : plan.dtype == DType::complex64 ? DType::float32
                                                : DType::float64;
  for (Axis& axis : plan.planes) {
    axis.in_stride *= 2;
    axis.out_stride *= 2;
  }
  for (WindowAxis* axis : {&plan.rows, &plan.cols}) {
    axis->image_stride *= 2;
    axis->tap_stride *= 2;
    axis->window_stride *= 2;
  }
  plan.planes.push_back({2, 1, 1});
  plan.planes = merged(plan.planes);
}

}  // namespace

WindowAxis simplified(WindowAxis axis) {
  if (axis.size <= 1) axis.image_stride = 0;
  if (axis.kernel <= 1) {
    axis.dilation = 1;
    axis.tap_stride = 0;
  }
  if (axis.windows == 1) {
    axis.stride = 1;
    axis.window_stride = 0;
  }
  return axis;
}

Fold::Fold(const Windows& windows) : Windows(windows) {
  if (facts(dtype).kind == Kind::complex) split_complex(*this);
  const auto is_unit = [](const WindowAxis& axis) {
    return axis.size == 1 && axis.kernel == 1 && axis.windows == 1 && axis.padding == 0;
  };
  if (is_unit(cols)) std::swap(rows, cols);
  if (!is_unit(rows) || planes.empty()) return;

  const Axis plane = planes.pop_back();
  rows = unwindowed(plane.size, plane.out_stride, plane.in_stride);
  const bool finer = std::abs(plane.out_stride) < std::abs(cols.image_stride);
  if (finer ? plane.size >= kShortestUsefulRun : cols.size == 1) {
    std::swap(rows, cols);
  }
}

}  // namespace plica::plan
