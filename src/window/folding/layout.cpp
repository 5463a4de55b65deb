// How a GPU's threads are laid over the window operators. The thresholds were measured on an H100,
// over the benchmark's rows and its sweep.
#include <algorithm>
#include <cstdlib>

#include "window/folding/launch.h"

namespace plica::plan {
namespace {

using Position = grid::Position<int64_t>;
using grid::SlideThread;

// A row whose reads step by less already shares its sectors among neighbouring threads.
constexpr int64_t kLeastScatteredStep = 3;

constexpr int64_t kShortRowBytes = 64;

// Whether a window's taps are closer together in the columns than the windows are.
bool lie_whole(const WindowAxis& axis) {
  return axis.kernel > 1 && std::abs(axis.tap_stride) < std::abs(axis.window_stride);
}

int64_t overlap(const WindowAxis& axis) { return ceil_div(axis.kernel, axis.stride); }

bool has_long_sums(const WindowAxis& axis) {
  return std::min(overlap(axis), axis.windows) >= SlideThread::kLeastTermsToWait;
}

bool can_slide(const WindowAxis& axis) {
  return lie_whole(axis) && axis.dilation == 1 && overlap(axis) > 1 &&
         (axis.stride < 16 || has_long_sums(axis));
}

// Whether grid::SquareUnfoldThread can serve. It gains 10 to 30% on overlapping tiles and
// frames, and nothing without an overlap.
bool cuts_into_squares(const Unfold& unfold) {
  const WindowAxis& cols = unfold.cols;
  const int64_t size = facts(unfold.dtype).size;
  int64_t all_steps = cols.kernel | cols.stride | cols.tap_stride | unfold.rows.image_stride;
  for (const Axis& axis : unfold.planes) all_steps |= axis.in_stride;
  return unfold.is_plain() && (size == 2 || size == 4) && all_steps % piece_size(size) == 0 &&
         reinterpret_cast<std::uintptr_t>(unfold.in) % grid::kPieceBytes == 0 &&
         overlap(cols) > 1 && cols.dilation == 1 && cols.image_stride == 1 &&
         !cols.meets_padding() && !unfold.rows.meets_padding();
}

// With fewer terms, whole pieces are faster than sliding.
constexpr int64_t kLeastTermsToSlide = 5;

// An axis of a fold's image. One without windows needs no coordinate, and so can go in rounds.
RowAxis fold_axis(const WindowAxis& axis, int64_t Position::* coordinate) {
  if (axis.is_unwindowed()) return row_axis({axis.size, axis.window_stride, axis.image_stride});
  Position step = {.out = axis.image_stride};
  step.*coordinate = 1;
  return {axis.size, step, axis.stride > 1 ? axis.tap_stride : axis.window_stride};
}

// For an image whose finest axis is too short for pieces, such as that of interleaved channels.
bool has_short_finer_rows(const Fold& fold) {
  return fold.rows.size > 1 && fold.rows.size < 8 &&
         std::abs(fold.rows.image_stride) < std::abs(fold.cols.image_stride);
}

bool slides(const Fold& fold) {
  const WindowAxis& cols = fold.cols;
  if (has_short_finer_rows(fold) && lie_whole(cols) && cols.dilation == 1) return true;
  // Under a kernel of nearly the image's size, neighbouring pixels' terms lie sectors apart.
  const bool windows_are_few = cols.windows > 3 && cols.kernel / cols.stride / 4 >= cols.windows;
  if (cols.dilation == 1 && windows_are_few) return true;
  return can_slide(cols) &&
         (has_long_sums(cols) || (fold.rows.kernel == 1 && overlap(cols) >= kLeastTermsToSlide));
}

FoldLayout sliding_layout(const Fold& fold) {
  const Axis along = {fold.cols.size, 0, fold.cols.image_stride};
  const bool waits = has_long_sums(fold.cols);
  const bool rows_first = has_short_finer_rows(fold) && !waits;
  Layout layout(nullptr, fold.out, facts(fold.dtype).size, 1, rows_first ? kUnitAxis : along);
  layout.add(fold_axis(fold.rows, &Position::y));
  if (rows_first) layout.add({along.size, {.out = along.out_stride, .x = 1}, 0});
  layout.add(fold.planes);
  if (waits) {
    layout.pad_pieces(SlideThread::kWarp);
  } else {
    layout.take_rounds(4);
  }
  return {layout, 1, true};
}

// Rounds gain where finding the terms costs more than loading them. Elsewhere they lose up to a
// third, because neighbouring threads drift apart and stop sharing their cache lines.
int64_t rounds_for(const Fold& fold, const Layout& layout) {
  // One thread adds all that a side replicates, and rounds would keep its warp waiting.
  if (fold.mode == PaddingMode::replicate && fold.cols.padding > 1) return 1;
  if (!fold.is_plain()) return 4;
  if (facts(fold.dtype).size <= 2 || fold.cols.dilation > 1) return 4;
  return !layout.is_interleaved() && reach({{overlap(fold.rows), overlap(fold.cols)}}) <= 4 ? 2 : 1;
}

}  // namespace

int64_t padded_size(const WindowAxis& axis) {
  return reach({{axis.size, 1}, {axis.padding, 1}, {axis.overhang(), 1}, {axis.shift, 1}});
}

UnfoldLayout layout_of(const Unfold& unfold) {
  using enum UnfoldLayout::Kind;
  const WindowAxis& depth = unfold.depth;
  const WindowAxis& rows = unfold.rows;
  const WindowAxis& cols = unfold.cols;
  const WindowAxis& along = cols.windows > 1 ? cols : (rows.windows > 1 ? rows : depth);
  const int64_t size = facts(unfold.dtype).size;
  const int64_t length = depth.windows * rows.windows * cols.windows;
  const bool is_short =
      unfold.is_plain() && length * size < kShortRowBytes && length % piece_size(size) != 0;
  const int64_t taps = !is_short && cuts_into_squares(unfold) ? piece_size(size) : 1;
  Layout layout(nullptr, unfold.out, size, is_short ? 1 : piece_size(size),
                {length, 0, along.window_stride});
  const auto distance = [](const WindowAxis& axis) {
    return reach({{axis.dilation, axis.image_stride}});
  };
  layout.add({cols.kernel / taps,
              {.out = taps * cols.tap_stride, .x = taps * cols.dilation},
              taps * distance(cols)});
  layout.add({rows.kernel, {.out = rows.tap_stride, .y = rows.dilation}, distance(rows)});
  layout.add({depth.kernel, {.out = depth.tap_stride, .z = depth.dilation}, distance(depth)});
  layout.add(unfold.planes);
  if (is_short) {
    layout.take_rounds(8);
    return {layout, short_rows};
  }
  const int64_t in_distance = reach({{along.stride, along.image_stride}});
  if (taps > 1) {
    layout.interleave(in_distance, size == 4 ? 3 : 2);  // so a block writes 32 rows
    return {layout, squares};
  }
  if (in_distance >= kLeastScatteredStep) layout.interleave(in_distance);
  // As in a fold, the more that threads share their reads, the less they gain from rounds.
  const bool transposes = in_distance * size >= 64 && length >= 128;
  layout.take_rounds(!layout.is_interleaved() ? 4 : (transposes ? 1 : 2));
  return {layout, pieces};
}

Fold along_sliding_axis(Fold fold) {
  if (fold.is_plain() && fold.cols.is_unwindowed() && can_slide(fold.rows) &&
      overlap(fold.rows) >= kLeastTermsToSlide) {
    std::swap(fold.rows, fold.cols);
  }
  return fold;
}

FoldLayout layout_of(const Fold& fold) {
  const WindowAxis& cols = fold.cols;
  if (fold.is_plain() && slides(fold)) return sliding_layout(fold);
  const int64_t size = facts(fold.result_dtype()).size;
  const int64_t piece = fold.is_plain() ? piece_size(size) : 4;
  Layout layout(nullptr, fold.out, size, piece, {cols.size, 0, cols.image_stride});
  layout.add(fold_axis(fold.rows, &Position::y));
  layout.add(fold_axis(fold.depth, &Position::z));
  layout.add(fold.planes);
  const int64_t group = std::min(cols.stride, cols.size) / piece;
  const bool groups =
      !lie_whole(cols) && cols.kernel > 1 && std::abs(cols.window_stride) == 1 && group > 4;
  if (groups) {
    layout.group_pieces(group, 1);
  } else {
    layout.interleave(lie_whole(cols) ? cols.tap_stride : cols.window_stride);
  }
  layout.take_rounds(rounds_for(fold, layout));
  return {layout, groups ? group : 1, false};
}

int64_t window_reach(const Unfold& unfold) {
  int64_t sum = 0;
  for (const WindowAxis& axis : {unfold.depth, unfold.rows, unfold.cols}) {
    sum += padded_size(axis) +
           reach({{axis.size - 1, axis.image_stride}, {axis.stride, grid::kPieceBytes}});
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
