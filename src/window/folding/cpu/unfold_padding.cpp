// Each side's padding is an image of its own, read backwards, without moving, or from the far end.
// So every mode, a shifted window and a third axis come down to passes of the plain kernel.
#include "core/dtype.h"
#include "window/folding/cpu/unfold.h"
#include "window/plan.h"
#include "window/segments.h"

namespace plica::cpu {
namespace {

using plan::Segment;
using plan::WindowAxis;

// The segment's axis, over the memory that it mirrors.
WindowAxis in_memory(const Segment& segment) {
  WindowAxis axis = segment.axis;
  axis.image_stride *= segment.direction;
  return axis;
}

int64_t image_offset(const Segment& segment) { return segment.first * segment.axis.image_stride; }

void shift(plan::Unfold& unfold, int64_t image_offset, int64_t columns_offset) {
  const int64_t size = plan::facts(unfold.dtype).size;
  unfold.in = static_cast<const std::byte*>(unfold.in) + image_offset * size;
  unfold.out = static_cast<std::byte*>(unfold.out) + columns_offset * size;
}

void unfold_slices(const plan::Unfold& unfold, ParallelFor parallel_for) {
  const Outside outside = unfold.mode == PaddingMode::zeros ? Outside::cleared : Outside::untouched;
  if (outside == Outside::cleared && !unfold.is_shifted())
    return unfold_tiles(unfold, outside, parallel_for);
  const std::vector<Segment> all_cols = segments_of(unfold.cols, unfold.mode);
  for (const Segment& rows : segments_of(unfold.rows, unfold.mode)) {
    for (const Segment& cols : all_cols) {
      plan::Unfold part = unfold;
      part.rows = in_memory(rows);
      part.cols = in_memory(cols);
      shift(part, image_offset(rows) + image_offset(cols),
            rows.columns_offset() + cols.columns_offset());
      unfold_tiles(part, outside, parallel_for);
    }
  }
}

// For one tap of the depth, a run of its windows is just another axis of planes.
void unfold_layers(const plan::Unfold& unfold, const Segment& segment, int64_t tap, Range windows,
                   bool inside, ParallelFor parallel_for) {
  if (windows.empty()) return;
  const WindowAxis depth = in_memory(segment);
  plan::Unfold part = unfold;
  const int64_t z = windows.begin * depth.stride + tap * depth.dilation - depth.padding;
  shift(part, inside ? image_offset(segment) + z * depth.image_stride : 0,
        segment.columns_offset() + tap * depth.tap_stride + windows.begin * depth.window_stride);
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
      unfold_layers(unfold, segment, tap, {inside.end, segment.axis.windows}, false, parallel_for);
    }
  }
}

}  // namespace plica::cpu
