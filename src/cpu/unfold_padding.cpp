// Each side's padding is an image of its own, read backwards, without moving, or from the far end.
// So every mode and a third axis come down to passes of the plain kernel.
#include "cpu/backend.h"
#include "cpu/window.h"
#include "grid/general_window_threads.h"
#include "plan/dtype.h"

namespace plica::cpu {
namespace {

using plan::WindowAxis;

// Some windows and taps of an axis, over the image or one side's padding.
struct Segment {
  WindowAxis axis;
  int64_t image_offset;
  int64_t columns_offset;
};

// Drops the windows that miss the segment.
void trim(Segment& segment) {
  WindowAxis& axis = segment.axis;
  const Range windows =
      Range{axis.windows_inside(axis.kernel - 1).begin, axis.windows_inside(0).end}.within(
          {0, axis.windows});
  axis.windows = windows.size();
  if (windows.empty()) return;
  axis.padding -= windows.begin * axis.stride;
  segment.columns_offset += windows.begin * axis.window_stride;
}

detail::InlineVector<Segment, 3> segments_of(const WindowAxis& whole, PaddingMode mode) {
  detail::InlineVector<Segment, 3> segments = {{whole, 0, 0}};
  if (mode == PaddingMode::zeros) return segments;
  const int64_t direction =
      mode == PaddingMode::reflect ? -1 : (mode == PaddingMode::circular ? 1 : 0);
  for (const Range side :
       {Range{-whole.padding, 0}, Range{whole.size, whole.size + whole.overhang()}}) {
    if (side.empty()) continue;
    const int64_t first = grid::mirrored(side.begin, whole.size, static_cast<grid::Padding>(mode));
    Segment segment = {whole, first * whole.image_stride, 0};
    segment.axis.size = side.size();
    segment.axis.padding += side.begin;
    segment.axis.image_stride *= direction;
    for (int turn = 0; turn < 2 && segment.axis.kernel > 0; ++turn) {
      trim(segment);
      segment.axis = segment.axis.transposed();
    }
    if (segment.axis.kernel > 0 && segment.axis.windows > 0) segments.push_back(segment);
  }
  return segments;
}

void shift(plan::Unfold& unfold, int64_t image_offset, int64_t columns_offset) {
  const int64_t size = plan::facts(unfold.dtype).size;
  unfold.in = static_cast<const std::byte*>(unfold.in) + image_offset * size;
  unfold.out = static_cast<std::byte*>(unfold.out) + columns_offset * size;
}

void unfold_slices(const plan::Unfold& unfold, ParallelFor parallel_for) {
  if (unfold.mode == PaddingMode::zeros)
    return unfold_tiles(unfold, Outside::cleared, parallel_for);
  for (const Segment& rows : segments_of(unfold.rows, unfold.mode)) {
    for (const Segment& cols : segments_of(unfold.cols, unfold.mode)) {
      plan::Unfold part = unfold;
      part.rows = rows.axis;
      part.cols = cols.axis;
      shift(part, rows.image_offset + cols.image_offset, rows.columns_offset + cols.columns_offset);
      unfold_tiles(part, Outside::untouched, parallel_for);
    }
  }
}

// For one tap of the depth, a run of its windows is just another axis of planes.
void unfold_layers(const plan::Unfold& unfold, const Segment& segment, int64_t tap, Range windows,
                   bool inside, ParallelFor parallel_for) {
  if (windows.empty()) return;
  const WindowAxis& depth = segment.axis;
  plan::Unfold part = unfold;
  const int64_t z = windows.begin * depth.stride + tap * depth.dilation - depth.padding;
  shift(part, inside ? segment.image_offset + z * depth.image_stride : 0,
        segment.columns_offset + tap * depth.tap_stride + windows.begin * depth.window_stride);
  part.planes.push_back({windows.size(),
                         inside && windows.size() > 1 ? depth.stride * depth.image_stride : 0,
                         depth.window_stride});
  part.planes = plan::merged(part.planes);
  if (!inside) part.rows.size = 0;
  unfold_slices(part, parallel_for);
}

}  // namespace

void run(const plan::Unfold& unfold, ParallelFor parallel_for) {
  if (unfold.depth.is_unit()) return unfold_slices(unfold, parallel_for);
  // Fewer passes, and longer ones.
  const WindowAxis depth =
      unfold.depth.kernel > unfold.depth.windows ? unfold.depth.transposed() : unfold.depth;
  for (const Segment& segment : segments_of(depth, unfold.mode)) {
    for (int64_t tap = 0; tap < segment.axis.kernel; ++tap) {
      const Range inside = segment.axis.windows_inside(tap);
      unfold_layers(unfold, segment, tap, inside, true, parallel_for);
      if (unfold.mode != PaddingMode::zeros) continue;
      unfold_layers(unfold, segment, tap, {0, inside.begin}, false, parallel_for);
      unfold_layers(unfold, segment, tap, {inside.end, depth.windows}, false, parallel_for);
    }
  }
}

}  // namespace plica::cpu
