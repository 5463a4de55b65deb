#include "triangle/band/launch.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "core/dtype.h"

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

BandLayout layout_of(const Band& band) {
  using enum BandLayout::Kind;
  constexpr int64_t kShortestRowBytes = 256;  // shorter ones waste threads on their ragged ends
  const int64_t size = band.element_size;
  const int64_t per_matrix = band.rows.size * band.cols.size;
  if (band.is_dense()) {
    return {
        {band.in, band.out, size, piece_size(size), {element_count(band.batch) * per_matrix, 1, 1}},
        dense,
        0};
  }
  const bool whole_pieces = band.cols.in_stride == 1 && band.cols.size % piece_size(size) == 0;
  if (band.cols.size * size < kShortestRowBytes && band.cols.out_stride == 1 &&
      band.rows.out_stride == band.cols.size && !band.in_place() && !whole_pieces) {
    Axes outer = band.batch;
    const Axis matrices =
        !outer.empty() && outer.back().out_stride == per_matrix ? outer.pop_back() : kUnitAxis;
    Layout layout(band.in, band.out, size, piece_size(size),
                  {matrices.size * per_matrix, band.cols.in_stride, 1});
    layout.add(outer);
    return {layout, gathered, matrices.in_stride};
  }
  const bool has_gaps = std::abs(band.cols.out_stride) > 1;
  Layout layout(band.in, band.out, size, has_gaps ? 1 : piece_size(size), band.cols);
  layout.add({band.rows.size,
              {.in = band.rows.in_stride, .out = band.rows.out_stride, .y = 1},
              band.rows.in_stride});
  layout.add(band.batch);
  layout.interleave(band.cols.in_stride);
  return {layout, has_gaps ? sparse : rows, 0};
}

int64_t gather_reach(const Band& band) {
  const Axis matrices = band.batch.empty() ? kUnitAxis : band.batch.back();
  return reach({{band.rows.size, band.rows.in_stride}, {matrices.size, matrices.in_stride}});
}

}  // namespace plica::plan
