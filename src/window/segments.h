// Cuts an axis with mirrored padding or a shifted window into plain ones.
#pragma once

#include <vector>

#include "window/plan.h"

namespace plica::plan {

// Some windows and taps, over the image or over one stretch of its padding. Position p of `axis`
// stands for position first + direction p of the image, and what misses `axis` is another's.
struct Segment {
  WindowAxis axis;
  int64_t first = 0;
  int64_t direction = 1;
  int64_t first_tap = 0;
  int64_t first_window = 0;

  [[nodiscard]] Segment transposed() const {
    return {axis.transposed(), first, direction, first_window, first_tap};
  }

  [[nodiscard]] int64_t columns_offset() const {
    return first_tap * axis.tap_stride + first_window * axis.window_stride;
  }
};

// The first one holds the unshifted windows over the image itself.
std::vector<Segment> segments_of(const WindowAxis& axis, PaddingMode mode);

}  // namespace plica::plan
