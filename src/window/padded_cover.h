// All terms that land on a position of one axis: its own, and those of the padding that mirrors it.
#pragma once

#include "window/taps.h"

namespace plica {
namespace grid {

// The values of plica::PaddingMode.
enum Padding : U8 { kZeros, kReflect, kReplicate, kCircular };

// The position that a padded one reads, within one image's length. For kZeros it stays outside.
template <class Index>
PLICA_FN Index mirrored_once(Index position, Index size, Padding mode) {
  // Everything but the last line is the same for all positions, and is worked out once.
  const Index direction = mode == kReflect ? -1 : (mode == kReplicate ? 0 : 1);
  const Index before = mode == kCircular ? size : 0;
  const Index after = mode == kCircular ? -1 : size - 1;
  const Index last = size - 1;
  return position < 0 ? before + direction * position
                      : (position > last ? after + direction * (position - last) : position);
}

// After how many positions the padding repeats, or 0 if it does not.
template <class Index>
constexpr Index period_of(Index size, Padding mode) {
  return mode == kCircular ? size : (mode == kReflect ? (size > 1 ? 2 * size - 2 : 1) : 0);
}

// The same at any distance beyond the image.
template <class Index>
PLICA_FN Index mirrored(Index position, Index size, Padding mode) {
  const Index period = period_of(size, mode);
  if (period > 0 && position - size >= size - 1) position %= period;
  return mirrored_once(position, size, mode);
}

// Terms at even steps.
template <class Index>
struct TermRun {
  Index count;
  Index tap;
  Index window;
  Index tap_step;
  Index window_step;

  PLICA_FN Index offset(TapFinder<Index> finder) const {
    return tap * finder.tap_stride + window * finder.window_stride;
  }

  PLICA_FN Index step(TapFinder<Index> finder) const {
    return count > 1 ? tap_step * finder.tap_stride + window_step * finder.window_stride : 0;
  }

  PLICA_FN void drop_first() {
    if (--count <= 0) return;
    tap += tap_step;
    window += window_step;
  }
};

template <class Index>
struct PaddedCover {
  TapFinder<Index> finder;  // for all windows but one that stands apart
  Padding mode;
  Index size;
  Index weight_stride;
  // From inner_begin up to inner_end, a position has only its own terms.
  Index inner_begin;
  Index inner_end;
  // The padding before the image mirrors the positions from before_begin up to before_end, and so
  // on. Each of those gets that many more runs.
  Index before_begin;
  Index before_end;
  Index before_runs;
  Index after_begin;
  Index after_end;
  Index after_runs;
  // The last window stands apart if it is shifted, or if the padding repeats under it. It gives a
  // run for each of its taps or, if those are more, for each copy of a position.
  Index apart_start;
  Index apart_runs;
  bool apart_by_taps;
};

// For any position that the windows start at or before.
template <class Index>
PLICA_FN TermRun<Index> own_terms(PLICA_CONSTANT const PaddedCover<Index>& axis, Index position) {
  const TapFinder<Index> finder = axis.finder;
  if (finder.last_window < 0) return {};
  const Cover<Index> last = finder.cover(position);
  const Index more = max<Index>(last.count - 1, 0);
  return {last.count, last.tap + more * finder.tap_period.value,
          last.window - more * finder.window_period.value, -finder.tap_period.value,
          finder.window_period.value};
}

// The taps of one window that lie before the image, or else after it.
template <class Index>
PLICA_FN TermRun<Index> taps_outside(PLICA_CONSTANT const PaddedCover<Index>& axis, Index window,
                                     Index start, bool before) {
  const Divider<Index> dilation = axis.finder.dilation;
  const Index edge = (before ? 0 : axis.size) - start;
  const Index left = edge > 0 ? min<Index>(dilation.divide(edge - 1), axis.finder.last_tap) + 1 : 0;
  return {before ? left : axis.finder.last_tap + 1 - left, before ? 0 : left, window, 1, 0};
}

template <class Index>
PLICA_FN TermRun<Index> terms_apart(PLICA_CONSTANT const PaddedCover<Index>& axis, Index position,
                                    Index number) {
  const Divider<Index> dilation = axis.finder.dilation;
  const Index window = axis.finder.last_window + 1;
  const Index period = period_of<Index>(axis.size, axis.mode);
  if (axis.apart_by_taps) {
    const Index source = axis.apart_start + number * dilation.value;
    return {mirrored<Index>(source, axis.size, axis.mode) == position ? 1 : 0, number, window, 0,
            0};
  }
  Index source = position;
  if (axis.mode == kReplicate && number > 0) {
    if (position != (number == 1 ? 0 : axis.size - 1)) return {};
    return taps_outside<Index>(axis, window, axis.apart_start, number == 1);
  }
  if (axis.mode == kCircular) source += (number - 1) * period;
  if (axis.mode == kReflect) {
    if (number % 2 == 1 && (position == 0 || position == axis.size - 1)) return {};
    source = (number % 2 == 0 ? position : -position) + number / 2 * period;
  }
  if (source < axis.apart_start) return {};
  const Index tap = dilation.divide(source - axis.apart_start);
  if (tap > axis.finder.last_tap || axis.apart_start + tap * dilation.value != source) return {};
  return {1, tap, window, 0, 0};
}

template <class Index>
PLICA_FN Index runs_before(PLICA_CONSTANT const PaddedCover<Index>& axis, Index position) {
  return position >= axis.before_begin && position < axis.before_end ? axis.before_runs : 0;
}

template <class Index>
PLICA_FN Index runs_after(PLICA_CONSTANT const PaddedCover<Index>& axis, Index position) {
  return position >= axis.after_begin && position < axis.after_end ? axis.after_runs : 0;
}

template <class Index>
PLICA_FN bool is_inner_position(PLICA_CONSTANT const PaddedCover<Index>& axis, Index position) {
  return position >= axis.inner_begin && position < axis.inner_end;
}

template <class Index>
PLICA_FN Index run_count(PLICA_CONSTANT const PaddedCover<Index>& axis, Index position) {
  if (is_inner_position(axis, position)) return 1;
  return 1 + runs_before(axis, position) + runs_after(axis, position) + axis.apart_runs;
}

// Run 0 is the position's own. To replicate, a run is one window's: going by positions could take
// for ever. Inlined, this would triple the time that a fold takes to compile.
template <class Index>
PLICA_RARE TermRun<Index> term_run(PLICA_CONSTANT const PaddedCover<Index>& axis, Index position,
                                   Index number) {
  Index source = position;
  if (number > 0) {
    const Index before = runs_before(axis, position);
    const Index mirrors = before + runs_after(axis, position);
    if (number > mirrors) return terms_apart(axis, position, number - mirrors - 1);
    if (axis.mode == kReplicate) {
      const Index window =
          number <= before ? number - 1 : axis.finder.last_window - (mirrors - number);
      const Index start = window * axis.finder.stride.value - axis.finder.padding;
      return taps_outside(axis, window, start, number <= before);
    }
    const Index period = number <= before ? 0 : period_of<Index>(axis.size, axis.mode);
    source = axis.mode == kReflect ? period - position
                                   : position + (number <= before ? -axis.size : axis.size);
  }
  return own_terms(axis, source);
}

// Walks the rows of taps that reach one row of an image.
template <class Index>
struct TermRows {
  TermRun<Index> deep;  // each starts with the current term
  TermRun<Index> down;
  Index deep_runs;  // how many have been started
  Index down_runs;

  PLICA_FN bool advance(PLICA_CONSTANT const PaddedCover<Index>& depth, Index z,
                        PLICA_CONSTANT const PaddedCover<Index>& rows, Index y) {
    down.drop_first();
    PLICA_NO_UNROLL
    while (down.count <= 0) {
      if (deep.count > 0 && down_runs < run_count(rows, y)) {
        down = term_run(rows, y, down_runs++);
        continue;
      }
      down_runs = 0;
      deep.drop_first();
      if (deep.count > 0) continue;
      if (deep_runs == run_count(depth, z)) return false;
      deep = term_run(depth, z, deep_runs++);
    }
    return true;
  }
};

}  // namespace grid
}  // namespace plica
