// Which windows cover a position of one axis. Tap k of window l lies at l stride + k dilation,
// counted from the start of the padding.
#pragma once

#include "runtime/grid/divider.h"
#include "runtime/grid/lane.h"

namespace plica {
namespace grid {

// The last window that covers a position, its tap there, and how many windows cover it.
template <class Index>
struct Cover {
  Index window;
  Index tap;
  Index count;
};

// The terms of one position's sum lie at offset, offset + step, ... in order of rising window.
template <class Index>
struct Terms {
  Index offset;
  Index count;
};

template <class Index, class Divisor = Divider<Index>>
struct TapFinder {
  Index padding;
  Index last_tap;
  Index last_window;
  Divisor stride;
  Divisor dilation;
  // From one term to the next, the window rises by window_period and the tap falls by tap_period.
  Divisor tap_period;
  Divisor window_period;
  Index tap_stride;
  Index window_stride;
  Index step;
  Index most;  // no position has more terms

  template <bool MayDilate = true>
  PLICA_FN Cover<Index> cover(Index position) const {
    const Index padded = position + padding;
    Index window = min(stride.divide(padded), last_window);
    Index rest = padded - window * stride.value;
    Index tap = rest;
    Index earlier = window;
    if (MayDilate && dilation.value != 1) {
      tap = dilation.divide(rest);
      Index tries = min(window_period.value - 1, window);
      PLICA_NO_UNROLL
      for (; rest != tap * dilation.value; --tries) {
        if (tries == 0 || tap > last_tap) return {0, 0, 0};
        --window;
        rest += stride.value;
        tap = dilation.divide(rest);
      }
      earlier = window_period.divide(window);
    }
    if (tap > last_tap) return {0, 0, 0};
    return {window, tap, min(tap_period.divide(last_tap - tap), earlier) + 1};
  }

  template <bool MayDilate = true>
  PLICA_FN Terms<Index> terms(Index position) const {
    const Cover<Index> last = cover<MayDilate>(position);
    const Index offset = last.tap * tap_stride + last.window * window_stride;
    return {offset - (last.count - 1) * step, last.count};
  }
};

}  // namespace grid
}  // namespace plica
