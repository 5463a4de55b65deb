#include "plan/launches.h"

#include <algorithm>
#include <cstdlib>

namespace plica::plan {
namespace {

// A row whose reads step by less already shares its sectors among neighbouring threads.
constexpr int64_t kLeastScatteredStep = 4;

// Shorter rows spend too many threads on their ragged ends.
constexpr int64_t kShortestRowBytes = 256;

int64_t piece_size(int64_t element_size) { return portable::kPieceBytes / element_size; }

int64_t padded_size(const WindowAxis& axis) {
  return reach({{axis.size, 1}, {axis.padding, 1}, {axis.overhang(), 1}});
}

}  // namespace

Layout layout_of(const Gamma& gamma, int64_t element_size) {
  Axes axes = gamma.axes;
  const Axis row = take_innermost(axes);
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
  layout.add(
      {band.rows.size, {band.rows.in_stride, band.rows.out_stride, 1, 0, 0}, band.rows.in_stride});
  layout.add(band.batch);
  layout.interleave(band.cols.in_stride);
  return {layout, has_gaps ? sparse : rows, 0};
}

int64_t gather_reach(const Band& band) {
  const Axis matrices = band.batch.empty() ? kUnitAxis : band.batch.back();
  return reach({{band.rows.size, band.rows.in_stride}, {matrices.size, matrices.in_stride}});
}

Layout layout_of(const Unfold& unfold) {
  const WindowAxis& depth = unfold.depth;
  const WindowAxis& rows = unfold.rows;
  const WindowAxis& cols = unfold.cols;
  const WindowAxis& along = cols.windows > 1 ? cols : (rows.windows > 1 ? rows : depth);
  const int64_t size = facts(unfold.dtype).size;
  Layout layout(nullptr, unfold.out, size, piece_size(size),
                {depth.windows * rows.windows * cols.windows, 0, along.window_stride});
  const auto distance = [](const WindowAxis& axis) {
    return reach({{axis.dilation, axis.image_stride}});
  };
  layout.add({cols.kernel, {0, cols.tap_stride, 0, cols.dilation, 0}, distance(cols)});
  layout.add({rows.kernel, {0, rows.tap_stride, rows.dilation, 0, 0}, distance(rows)});
  layout.add({depth.kernel, {0, depth.tap_stride, 0, 0, depth.dilation}, distance(depth)});
  layout.add(unfold.planes);
  const int64_t in_distance = reach({{along.stride, along.image_stride}});
  if (in_distance >= kLeastScatteredStep) layout.interleave(in_distance);
  return layout;
}

FoldLayout layout_of(const Fold& fold) {
  const WindowAxis& rows = fold.rows;
  const WindowAxis& cols = fold.cols;
  const int64_t size = facts(fold.dtype).size;
  const bool windows_lie_whole =
      cols.kernel > 1 && std::abs(cols.tap_stride) < std::abs(cols.window_stride);
  const bool slides = fold.is_plain() && windows_lie_whole && cols.dilation == 1 &&
                      cols.stride < 16 && cols.kernel >= std::max<int64_t>(4, cols.stride + 1);
  const int64_t per_piece = slides ? 1 : piece_size(size);

  Layout layout(nullptr, fold.out, size, per_piece, {cols.size, 0, cols.image_stride});
  layout.add({rows.size,
              {0, rows.image_stride, 1, 0, 0},
              rows.stride > 1 ? rows.tap_stride : rows.window_stride});
  const WindowAxis& depth = fold.depth;
  layout.add({depth.size,
              {0, depth.image_stride, 0, 0, 1},
              depth.stride > 1 ? depth.tap_stride : depth.window_stride});
  layout.add(fold.planes);
  const int64_t group = std::min(cols.stride, cols.size) / per_piece;
  if (slides) {
    layout.pad_pieces(portable::SlideThread::kWarp);
  } else if (!windows_lie_whole && cols.kernel > 1 && std::abs(cols.window_stride) == 1 &&
             group > 4) {
    layout.group_pieces(group, 1);
    return {layout, group, false};
  } else {
    layout.interleave(windows_lie_whole ? cols.tap_stride : cols.window_stride);
  }
  return {layout, 1, slides};
}

int64_t window_reach(const Unfold& unfold) {
  int64_t sum = 0;
  for (const WindowAxis& axis : {unfold.depth, unfold.rows, unfold.cols}) {
    sum += padded_size(axis) +
           reach({{axis.size - 1, axis.image_stride}, {axis.stride, portable::kPieceBytes}});
  }
  return sum;
}

int64_t window_reach(const Fold& fold) {
  int64_t sum = 0;
  for (const WindowAxis& axis : {fold.depth, fold.rows, fold.cols}) {
    sum += padded_size(axis) + reach({{axis.kernel, axis.tap_stride},
                                      {axis.windows, axis.window_stride},
                                      {axis.kernel, axis.weight_stride}});
  }
  return sum;
}

}  // namespace plica::plan
