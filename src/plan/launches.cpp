#include "plan/launches.h"

#include <algorithm>
#include <cstdlib>

namespace plica::plan {
namespace {

// Shorter rows spend too many threads on their ragged ends.
constexpr int64_t kShortestGammaRow = 5;
constexpr int64_t kShortestRowBytes = 256;

}  // namespace

bool& prefers_wide_indices() {
  thread_local bool prefers = false;
  return prefers;
}

Layout layout_of(const Gamma& gamma, int64_t element_size) {
  Axes axes = gamma.axes;
  Axis row = take_innermost(axes);
  if (!axes.empty() && row.size < std::min(kShortestGammaRow, axes.back().size))
    std::swap(row, axes.back());
  Layout layout(gamma.in, gamma.out, element_size, piece_size(element_size), row);
  layout.add(axes);
  layout.interleave(row.in_stride);
  return layout;
}

BandLayout layout_of(const Band& band) {
  using enum BandLayout::Kind;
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
