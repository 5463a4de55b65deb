// All terms that land on a position of one axis: its own, and those of the padding that mirrors it.
#pragma once

#include "grid/taps.h"

namespace plica {
namespace grid {

// The values of plica::PaddingMode.
enum Padding : U8 { kZeros, kReflect, kReplicate, kCircular };

// Terms, and their weights, at even steps.
template <class Index>
struct TermRun {
  Index count;
  Index offset;
  Index step;
  Index weight_offset;
  Index weight_step;
};

template <class Index>
struct PaddedCover {
  TapFinder<Index> finder;
  Padding mode;
  Index size;
  Index weight_stride;
  // No padding mirrors the positions from inner_begin up to inner_end.
  Index inner_begin;
  Index inner_end;
  // For kReplicate: how many windows meet the padding before the image, and after it.
  Index windows_before;
  Index windows_after;

  // For any position that the windows start at or before.
  PLICA_FN TermRun<Index> own(Index position) const {
    const Cover<Index> last = finder.cover(position);
    if (last.count <= 0) return {0, 0, 0, 0, 0};
    const Index more = last.count - 1;
    return {last.count,
            last.tap * finder.tap_stride + last.window * finder.window_stride - more * finder.step,
            finder.step, (last.tap + more * finder.tap_period.value) * weight_stride,
            more > 0 ? -finder.tap_period.value * weight_stride : 0};
  }

  PLICA_FN bool is_inner(Index position) const {
    return position >= inner_begin && position < inner_end;
  }

  PLICA_FN Index run_count(Index position) const {
    if (is_inner(position)) return 1;
    if (mode != kReplicate) return 3;
    return 1 + (position == 0 ? windows_before : 0) + (position == size - 1 ? windows_after : 0);
  }

  // Run 0 is the position's own.
  PLICA_FN TermRun<Index> run(Index position, Index number) const {
    if (number > 0 && mode == kReplicate) return replicated(position, number - 1);
    Index source = position;
    if (number == 1) source = mode == kReflect ? -position : position - size;
    if (number == 2)
      source = mode == kReflect ? (size - 1) + (size - 1 - position) : position + size;
    if ((number > 0 && source == position) || source < -finder.padding) return {0, 0, 0, 0, 0};
    return own(source);
  }

  // The taps of one window that lie in the padding. Going by positions could take for ever.
  PLICA_FN TermRun<Index> replicated(Index position, Index number) const {
    const Index before = position == 0 ? windows_before : 0;
    const Index window = number < before ? number : finder.last_window - (number - before);
    const Index edge = finder.padding + (number < before ? 0 : size) - window * finder.stride.value;
    const Index taps_left =
        edge > 0 ? min(finder.dilation.divide(edge - 1), finder.last_tap) + 1 : 0;
    const Index first = number < before ? 0 : taps_left;
    return {number < before ? taps_left : finder.last_tap + 1 - taps_left,
            first * finder.tap_stride + window * finder.window_stride, finder.tap_stride,
            first * weight_stride, weight_stride};
  }
};

}  // namespace grid
}  // namespace plica
