#include "plan/triangle.h"

#include "grid/segsum_threads.h"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <utility>

#include "plan/dtype.h"

namespace plica::plan {

bool Band::is_dense() const {
  const auto steps_by = [](const Axis& axis, int64_t stride) {
    return axis.size == 1 || (axis.in_stride == stride && axis.out_stride == stride);
  };
  return steps_by(cols, 1) && steps_by(rows, cols.size) &&
         (batch.empty() || (batch.size() == 1 && steps_by(batch[0], rows.size * cols.size)));
}

Band band(const ConstView& in, int64_t lowest, int64_t highest, const View& out, grid::U128 fill) {
  Axes axes = leading_axes(in, out, out.shape.size());
  Axis cols = axes.pop_back();
  Axis rows = axes.pop_back();
  for (Axis* axis : {&rows, &cols}) {
    if (axis->size == 1) *axis = kUnitAxis;
  }
  Range kept = {std::clamp(lowest, -rows.size, cols.size),
                std::clamp(highest, -rows.size, cols.size - 1) + 1};
  if (rows.size > 1 && (cols.size == 1 || std::abs(rows.out_stride) < std::abs(cols.out_stride))) {
    std::swap(rows, cols);
    kept = Range{1 - kept.end, 1 - kept.begin}.within({-rows.size, cols.size});
  }
  kept.end = std::max(kept.end, kept.begin);
  if (in.data == out.data) {
    // In place, most of a tall or a wide matrix may need no visit.
    const auto shorten = [](Axis& axis, int64_t size) {
      if (size < axis.size / 2) axis.size = std::max<int64_t>(size, 1);
    };
    if (kept.begin <= 1 - rows.size)
      shorten(rows, cols.size - kept.end);
    else if (kept.end >= cols.size)
      shorten(cols, rows.size - 1 + kept.begin);
    kept = kept.within({-rows.size, cols.size});
  }
  return {in.data, out.data, facts(out.dtype).size, merged(axes), rows, cols, kept, fill};
}

Band copy(const void* in, void* out, int64_t element_size, const Axes& axes) {
  Axes batch = merged(axes);
  const Axis cols = take_innermost(batch);
  const Axis rows = take_innermost(batch);
  return {in, out, element_size, batch, rows, cols, {-rows.size, cols.size}};
}

Packing packing(const ConstView& in, const View& out, const grid::Staircase& staircase) {
  const bool unpacks = out.shape.size() > in.shape.size();
  const Dims& matrix = unpacks ? out.strides : in.strides;
  const Dims& list = unpacks ? in.strides : out.strides;
  const std::size_t batch = list.size() - 1;
  const int64_t col_stride = staircase.cols == 1 ? 1 : matrix.back();
  return {in.data,
          out.data,
          facts(out.dtype).size,
          unpacks,
          merged(leading_axes(in, out, batch)),
          staircase,
          staircase.rows == 1 ? 0 : matrix[batch],
          col_stride,
          staircase.count == 1 ? 1 : list.back()};
}

grid::Staircase staircase(int64_t rows, int64_t cols, int64_t offset, bool upper) {
  using Wide = __int128_t;
  const auto saturated = [](Wide count) {
    return static_cast<int64_t>(std::min<Wide>(count, std::numeric_limits<int64_t>::max()));
  };
  const Wide diagonal = std::clamp<Wide>(upper ? Wide{cols} - rows - offset : offset, -rows, cols);
  const auto first_row = static_cast<int64_t>(std::max<Wide>(-diagonal, 0));
  const auto first_length = static_cast<int64_t>(std::min<Wide>(first_row + diagonal + 1, cols));
  const int64_t growing_rows = std::min(rows - first_row, cols - first_length);
  const Wide growing =
      Wide{growing_rows} * first_length + Wide{growing_rows} * (growing_rows - 1) / 2;
  const Wide count = growing + Wide{rows - first_row - growing_rows} * cols;
  return {rows, cols, first_row, first_length, growing_rows, saturated(growing), saturated(count),
          upper};
}

int64_t SegsumBackward::matrices_at_once() const {
  constexpr int64_t kMostPartials = 1 << 23;  // they then stay in an H100's cache
  const int64_t each = rows.size * ceil_div<int64_t>(rows.size, grid::kSegsumStrip);
  return std::clamp<int64_t>(kMostPartials / each, 1, element_count(batch));
}

std::size_t SegsumBackward::workspace_size() const {
  return matrices_at_once() * rows.size * ceil_div<int64_t>(rows.size, grid::kSegsumStrip) *
         (dtype == DType::float64 ? 8 : 4);
}

}  // namespace plica::plan
