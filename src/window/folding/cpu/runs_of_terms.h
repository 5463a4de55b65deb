// Finds the terms of a fold that land in a tile, along one axis.
#pragma once

#include "window/segments.h"

namespace plica::cpu {

// One tap of `count` neighbouring windows. The first lands on `position`, and each next one a
// window's stride further in the segment's direction.
struct RunOfTerms {
  int64_t tap;
  int64_t window;
  int64_t count;
  int64_t position;
  int64_t direction;
};

enum class Landing : bool { anywhere, strides_apart };

// Visits the runs that land on `targets`, or only on those whole strides from the first. Falling
// taps are rising windows, which is the order of a sum.
template <class Visit>
void for_each_run(const plan::Segment& segment, Range targets, Landing landing, bool taps_fall,
                  const Visit& visit) {
  const plan::WindowAxis& axis = segment.axis;
  const int64_t begin = targets.begin - segment.first;
  const int64_t end = targets.end - segment.first;
  const int64_t direction = segment.direction;
  if (direction == 0 && (begin > 0 || end <= 0)) return;
  const Range all = {0, axis.size};
  const Range own =
      direction == 0 ? all
                     : (direction > 0 ? Range{begin, end} : Range{1 - end, 1 - begin}).within(all);
  if (own.empty()) return;
  const Range taps = Range{ceil_div(own.begin - axis.start(axis.windows - 1), axis.dilation),
                           ceil_div(own.end + axis.padding, axis.dilation)}
                         .within({0, axis.kernel});
  for (int64_t done = 0; done < taps.size(); ++done) {
    const int64_t tap = taps_fall ? taps.end - 1 - done : taps.begin + done;
    const int64_t start = tap * axis.dilation - axis.padding;
    if (landing == Landing::strides_apart && axis.stride > 1) {
      const int64_t off = direction == 0 ? begin : start - direction * begin;
      const int64_t rest = off - floor_div(off, axis.stride) * axis.stride;
      if (rest != 0 && direction == 0) return;
      if (axis.dilation == 1 && direction != 0)
        done += std::min(rest == 0 ? axis.stride : rest, taps.size()) - 1;
      if (rest != 0) continue;
    }
    const Range windows =
        Range{ceil_div(own.begin - start, axis.stride), ceil_div(own.end - start, axis.stride)}
            .within({0, axis.windows});
    if (windows.empty()) continue;
    visit(RunOfTerms{segment.first_tap + tap, segment.first_window + windows.begin, windows.size(),
                     segment.first + direction * (start + windows.begin * axis.stride), direction});
  }
}

}  // namespace plica::cpu
