// One GPU thread's share of local_filter and of its two gradients.
//
// A thread takes four neighbouring positions. Where the windows slide by one, so that its taps
// share their pixels, it reads those four at a time from aligned places and shifts them in
// registers.
#pragma once

#include "runtime/grid/grid.h"
#include "runtime/grid/quad.h"
#include "runtime/grid/sum.h"
#include "window/padded_cover.h"

namespace plica {
namespace grid {

// How many threads share a row of taps, where each slides over eight of them.
template <class Index>
constexpr Index sliding_parts(Index taps, Index padding) {
  return (taps + (-padding & 3) + 7) / 8;
}

// One array's strides. The image and the filtered image step over channels, and the weights over
// groups. `aligned` says that each four positions from a multiple of four take one access.
template <class Index>
struct FilterStrides {
  Index batch;
  Index channel;
  Index z;
  Index y;
  Index x;
  bool aligned;
};

template <class Index>
struct FilterAxis {
  Index size;
  Index taps;
  Index dilation;
  Index padding;
  Index stride;
  Index windows;
  Index tap_stride;
};

template <class Index>
struct FilterArguments {
  FilterAxis<Index> depth;
  FilterAxis<Index> rows;
  FilterAxis<Index> cols;
  Padding mode;
  Index channels;  // of a group
  FilterStrides<Index> image;
  FilterStrides<Index> weights;
  FilterStrides<Index> filtered;
  // The digits of a thread's number, lowest first. `parts` are the blocks of channels or of taps.
  Divider<Index> across;  // fours in a row
  Divider<Index> down;
  Divider<Index> deep;
  Divider<Index> parts;
  Divider<Index> groups;
  Threads<Index> grid;
};

template <class Index>
struct FilterPlace {
  Index x;
  Index y;
  Index z;
  Index part;
  Index group;
  Index batch;

  PLICA_FN Index plane(FilterStrides<Index> strides, Index channel) const {
    return batch * strides.batch + channel * strides.channel;
  }
};

template <class Index>
PLICA_FN FilterPlace<Index> locate(PLICA_CONSTANT const FilterArguments<Index>& job, Index number) {
  const Index x = 4 * take_digit(number, job.across);
  const Index y = take_digit(number, job.down);
  const Index z = take_digit(number, job.deep);
  const Index part = take_digit(number, job.parts);
  const Index group = take_digit(number, job.groups);
  return {x, y, z, part, group, number};
}

// Where four elements lie in a row. Those that are not inside it are zero.
template <class Index>
struct FourPlaces {
  Index offsets[4];
  bool inside[4];
  bool whole;
  bool scattered;

  static PLICA_FN FourPlaces of(Index first, Index step, Index size, Padding mode,
                                FilterStrides<Index> strides, bool row_is_inside) {
    FourPlaces places;
    places.whole = row_is_inside && strides.aligned && step == 1 && (first & 3) == 0 &&
                   first >= 0 && first + 3 < size;
    places.scattered = false;
    PLICA_UNROLL
    for (int i = 0; i < 4; ++i) {
      // Past the last window this may wrap. What it then reads is dropped.
      using Word = typename Unsigned<Index>::Type;
      const auto padded =
          static_cast<Index>(static_cast<Word>(first) + i * static_cast<Word>(step));
      const Index position = mirrored_once(padded, size, mode);
      places.inside[i] = row_is_inside && is_below(position, size);
      places.offsets[i] = places.inside[i] ? position * strides.x : 0;
      places.scattered = places.scattered || (places.inside[i] && !places.whole);
    }
    return places;
  }

  // From the first `count` of Rows rows, which lie `step` apart.
  template <int Rows, class T>
  PLICA_FN void load(PLICA_THREAD Quad<T>* fours, PLICA_DEVICE const T* data, Index first,
                     Index step, Index count) const {
    PLICA_UNROLL
    for (int r = 0; r < Rows; ++r) fours[r] = Quad<T>{};
    if (scattered) {
      PLICA_UNROLL
      for (int r = 0; r < Rows; ++r) {
        PLICA_UNROLL
        for (int i = 0; i < 4; ++i) {
          if (inside[i] && r < count) fours[r].at[i] = data[first + r * step + offsets[i]];
        }
      }
    }
    PLICA_UNROLL
    for (int r = 0; r < Rows; ++r) {
      if (whole && r < count) fours[r] = load_four(data + (first + r * step + offsets[0]));
    }
  }
};

template <class T, class Total, class Index>
PLICA_FN void store_totals(PLICA_DEVICE T* data, Index row, FilterStrides<Index> strides, Index x,
                           Index size, Quad<Total> totals) {
  Quad<T> four;
  PLICA_UNROLL
  for (int i = 0; i < 4; ++i) four.at[i] = Sum<T>::finish(totals.at[i]);
  const auto count = static_cast<int>(min<Index>(size - x, 4));
  store(data, Run<Index>{row + x * strides.x, strides.x, count, strides.aligned && count == 4},
        four);
}

// The position along an axis that a tap reads or, for the adjoint, the window that reads there.
template <bool Adjoint, class Index>
PLICA_FN Index partner(FilterAxis<Index> axis, Index position, Index tap, Padding mode) {
  const Index offset = tap * axis.dilation - axis.padding;
  return Adjoint ? position - offset
                 : mirrored_once(position * axis.stride + offset, axis.size, mode);
}

// The filter of an image or, with Adjoint, the image's gradient from the result's. The adjoint
// needs strides of 1, and leaves out what the padding mirrors. Slides needs a stride and a dilation
// of 1 along the columns.
template <int Channels, bool Slides, bool Adjoint>
struct FilterThread {
  template <class T, class Index>
  static PLICA_FN void run(PLICA_CONSTANT const FilterArguments<Index>& job,
                           PLICA_DEVICE const T* in, PLICA_DEVICE T* out,
                           PLICA_DEVICE const T* weights, Index number) {
    using Total = typename Sum<T>::Total;
    const FilterPlace<Index> at = locate(job, number);
    const FilterAxis<Index> cols = job.cols;
    const FilterStrides<Index> from = Adjoint ? job.filtered : job.image;
    const FilterStrides<Index> by = job.weights;
    const Padding mode = Adjoint ? kZeros : job.mode;
    const Index count = job.channels - at.part * Channels;
    const Index channel = at.group * job.channels + at.part * Channels;
    const Index width = Adjoint ? cols.windows : cols.size;
    const FourPlaces<Index> own = FourPlaces<Index>::of(at.x, 1, cols.windows, kZeros, by, true);
    // How far right of its output the first tap reads, and the step to the next tap's weights.
    const Index least = Adjoint ? cols.padding - (cols.taps - 1) * cols.dilation : -cols.padding;
    const Index tap_step = Adjoint ? -cols.tap_stride : cols.tap_stride;

    Quad<Total> totals[Channels] = {};
    PLICA_NO_UNROLL
    for (Index tap_z = 0; tap_z < job.depth.taps; ++tap_z) {
      const Index z = partner<Adjoint>(job.depth, at.z, tap_z, mode);
      PLICA_NO_UNROLL
      for (Index tap_y = 0; tap_y < job.rows.taps; ++tap_y) {
        const Index y = partner<Adjoint>(job.rows, at.y, tap_y, mode);
        const bool inside = is_below(z, Adjoint ? job.depth.windows : job.depth.size) &&
                            is_below(y, Adjoint ? job.rows.windows : job.rows.size);
        if (Adjoint && !inside) continue;
        const Index row = at.plane(from, channel) + (inside ? z * from.z + y * from.y : 0);
        const Index first_tap = at.plane(by, at.group) + tap_z * job.depth.tap_stride +
                                tap_y * job.rows.tap_stride + (Adjoint ? z : at.z) * by.z +
                                (Adjoint ? y : at.y) * by.y +
                                (Adjoint ? (cols.taps - 1) * cols.tap_stride : 0);
        Quad<T> pixels[Channels];
        Quad<T> taps[7] = {};
        PLICA_NO_UNROLL
        for (Index tap = 0; tap < (Slides ? 0 : cols.taps); ++tap) {
          const auto places =
              FourPlaces<Index>::of(at.x * cols.stride + least + tap * cols.dilation, cols.stride,
                                    width, mode, from, inside);
          places.template load<Channels>(pixels, in, row, from.channel, count);
          const Index x = Adjoint ? at.x + least + tap * cols.dilation : at.x;
          FourPlaces<Index>::of(x, 1, cols.windows, kZeros, by, true)
              .template load<1>(taps, weights, first_tap + tap * tap_step, Index{0}, Index{1});
          multiply_add<0>(totals, taps[0], pixels);
        }
        // The four pixels from at.x + shift serve the seven taps that read within 3 of that.
        const Index first_shift = least & ~Index{3};
        const Index end = Slides ? least + cols.taps + 3 : first_shift;
        PLICA_NO_UNROLL
        for (Index shift = first_shift; shift < end; shift += 4) {
          FourPlaces<Index>::of(at.x + shift, 1, width, mode, from, inside)
              .template load<Channels>(pixels, in, row, from.channel, count);
          FourPlaces<Index> places = own;
          if (Adjoint) places = FourPlaces<Index>::of(at.x + shift, 1, width, kZeros, by, true);
          const Index tap = shift - 3 - least;
          PLICA_UNROLL
          for (int t = 0; t < 7; ++t) {
            if (!Adjoint && t < 3) {
              taps[t] = taps[t + 4];
            } else if (is_below<Index>(tap + t, cols.taps)) {
              places.template load<1>(taps + t, weights, first_tap + (tap + t) * tap_step, Index{0},
                                      Index{1});
            }
          }
          if (is_below<Index>(tap, cols.taps)) multiply_add<-3>(totals, taps[0], pixels);
          if (is_below<Index>(tap + 1, cols.taps)) multiply_add<-2>(totals, taps[1], pixels);
          if (is_below<Index>(tap + 2, cols.taps)) multiply_add<-1>(totals, taps[2], pixels);
          if (is_below<Index>(tap + 3, cols.taps)) multiply_add<0>(totals, taps[3], pixels);
          if (is_below<Index>(tap + 4, cols.taps)) multiply_add<1>(totals, taps[4], pixels);
          if (is_below<Index>(tap + 5, cols.taps)) multiply_add<2>(totals, taps[5], pixels);
          if (is_below<Index>(tap + 6, cols.taps)) multiply_add<3>(totals, taps[6], pixels);
        }
      }
    }
    const FilterStrides<Index> to = Adjoint ? job.image : job.filtered;
    const Index row = at.plane(to, channel) + at.z * to.z + at.y * to.y;
    PLICA_UNROLL
    for (int c = 0; c < Channels; ++c) {
      if (c < count)
        store_totals(out, row + c * to.channel, to, at.x, Adjoint ? cols.size : cols.windows,
                     totals[c]);
    }
  }

  // For a tap whose output i reads pixel i + Offset of the four.
  template <int Offset, class Total, class T>
  static PLICA_FN void multiply_add(PLICA_THREAD Quad<Total>* totals, Quad<T> tap,
                                    PLICA_THREAD const Quad<T>* pixels) {
    PLICA_UNROLL
    for (int c = 0; c < Channels; ++c) {
      PLICA_UNROLL
      for (int i = Offset < 0 ? -Offset : 0; i < (Offset > 0 ? 4 - Offset : 4); ++i) {
        totals[c].at[i] = fma(widened(tap.at[Adjoint ? i + Offset : i]),
                              widened(pixels[c].at[i + Offset]), totals[c].at[i]);
      }
    }
  }
};

// The weights' gradient. A part is one tap or, with Slides, up to eight of one row.
template <bool Slides>
struct FilterWeightsThread {
  static constexpr PLICA_CONSTANT int kTaps = Slides ? 8 : 1;
  static constexpr PLICA_CONSTANT int kFours = Slides ? 3 : 1;
  static constexpr PLICA_CONSTANT int kBatch = 2;  // channels in flight

  template <class T, class Index>
  static PLICA_FN void run(PLICA_CONSTANT const FilterArguments<Index>& job,
                           PLICA_DEVICE const T* image, PLICA_DEVICE T* out,
                           PLICA_DEVICE const T* grad, Index number) {
    using Total = typename Sum<T>::Total;
    const FilterPlace<Index> at = locate(job, number);
    const FilterAxis<Index> cols = job.cols;
    const FilterStrides<Index> from = job.image;
    const FilterStrides<Index> by = job.filtered;
    const Index parts = Slides ? sliding_parts(cols.taps, cols.padding) : cols.taps;
    const Index tap_row = at.part / parts;
    const Index tap_z = tap_row / job.rows.taps;
    const Index tap_y = tap_row - tap_z * job.rows.taps;
    const Index tap = (at.part - tap_row * parts) * kTaps - (Slides ? -cols.padding & 3 : 0);
    const Index z = partner<false>(job.depth, at.z, tap_z, job.mode);
    const Index y = partner<false>(job.rows, at.y, tap_y, job.mode);
    const bool inside = is_below(z, job.depth.size) && is_below(y, job.rows.size);
    const Index channel = at.group * job.channels;
    const Index row = at.plane(from, channel) + (inside ? z * from.z + y * from.y : 0);
    const Index grad_row = at.plane(by, channel) + at.z * by.z + at.y * by.y;
    const FourPlaces<Index> own = FourPlaces<Index>::of(at.x, 1, cols.windows, kZeros, by, true);
    FourPlaces<Index> places[kFours];
    PLICA_UNROLL
    for (int f = 0; f < kFours; ++f) {
      const Index x = at.x * cols.stride + tap * cols.dilation - cols.padding + 4 * f;
      places[f] = FourPlaces<Index>::of(x, cols.stride, cols.size, job.mode, from, inside);
    }

    Quad<Total> totals[kTaps] = {};
    PLICA_NO_UNROLL
    for (Index c = 0; c < job.channels; c += kBatch) {
      Quad<T> grads[kBatch];
      Quad<T> pixels[kFours][kBatch];
      const Index count = job.channels - c;
      own.template load<kBatch>(grads, grad, grad_row + c * by.channel, by.channel, count);
      PLICA_UNROLL
      for (int f = 0; f < kFours; ++f)
        places[f].template load<kBatch>(pixels[f], image, row + c * from.channel, from.channel,
                                        count);
      PLICA_UNROLL
      for (int b = 0; b < kBatch; ++b) {
        PLICA_UNROLL
        for (int t = 0; t < kTaps; ++t) {
          PLICA_UNROLL
          for (int i = 0; i < 4; ++i) {
            totals[t].at[i] = fma(widened(grads[b].at[i]),
                                  widened(pixels[(t + i) / 4][b].at[(t + i) % 4]), totals[t].at[i]);
          }
        }
      }
    }
    const FilterStrides<Index> to = job.weights;
    const Index first = at.plane(to, at.group) + tap_z * job.depth.tap_stride +
                        tap_y * job.rows.tap_stride + at.z * to.z + at.y * to.y;
    PLICA_UNROLL
    for (int t = 0; t < kTaps; ++t) {
      if (is_below<Index>(tap + t, cols.taps))
        store_totals(out, first + (tap + t) * cols.tap_stride, to, at.x, cols.windows, totals[t]);
    }
  }
};

// Some positions of an axis: `count` of them from `first`, with a gap after the first `before_gap`.
template <class Index>
struct Positions {
  Divider<Index> count;
  Index first;
  Index before_gap;
  Index gap;

  PLICA_FN Index take(PLICA_THREAD Index& number) const {
    const Index i = take_digit(number, count);
    return first + i + (i < before_gap ? 0 : gap);
  }
};

template <class Index>
struct FilterGatherArguments {
  PaddedCover<Index> depth;
  PaddedCover<Index> rows;
  PaddedCover<Index> cols;
  Positions<Index> positions[3];
  Index channels;
  FilterStrides<Index> image;
  FilterStrides<Index> weights;
  FilterStrides<Index> filtered;
  Divider<Index> parts;
  Divider<Index> groups;
  Threads<Index> grid;
};

// The image's gradient for any geometry, one pixel of a few channels at a time. The CPU runs it
// too.
struct FilterGatherThread {
  static constexpr PLICA_CONSTANT int kChannels = 8;

  template <class T, class Index>
  static PLICA_FN void run(PLICA_CONSTANT const FilterGatherArguments<Index>& job,
                           PLICA_DEVICE const T* grad, PLICA_DEVICE T* out,
                           PLICA_DEVICE const T* weights, Index number) {
    const Positions<Index> positions[3] = {job.positions[0], job.positions[1], job.positions[2]};
    FilterPlace<Index> at;
    at.x = positions[2].take(number);
    at.y = positions[1].take(number);
    at.z = positions[0].take(number);
    at.part = take_digit(number, job.parts);
    at.group = take_digit(number, job.groups);
    at.batch = number;
    const FilterStrides<Index> from = job.filtered;
    const Index count = job.channels - at.part * kChannels;
    const Index channel = at.group * job.channels + at.part * kChannels;

    typename Sum<T>::Total totals[kChannels] = {};
    PLICA_NO_UNROLL
    for (Index x_run = 0; x_run < run_count(job.cols, at.x); ++x_run) {
      const TermRun<Index> across = term_run(job.cols, at.x, x_run);
      for (TermRows<Index> rows = {};
           across.count > 0 && rows.advance(job.depth, at.z, job.rows, at.y);) {
        Index tap = at.plane(job.weights, at.group) + rows.deep.offset(job.depth.finder) +
                    rows.down.offset(job.rows.finder) + across.offset(job.cols.finder);
        Index pixel = at.plane(from, channel) + rows.deep.window * from.z +
                      rows.down.window * from.y + across.window * from.x;
        PLICA_NO_UNROLL
        for (Index k = 0; k < across.count; ++k) {
          PLICA_UNROLL
          for (int c = 0; c < kChannels; ++c) {
            if (c < count)
              totals[c] += widened(weights[tap]) * widened(grad[pixel + c * from.channel]);
          }
          tap += across.step(job.cols.finder);
          pixel += across.window_step * from.x;
        }
      }
    }
    const FilterStrides<Index> to = job.image;
    const Index first = at.plane(to, channel) + at.z * to.z + at.y * to.y + at.x * to.x;
    PLICA_UNROLL
    for (int c = 0; c < kChannels; ++c) {
      if (c < count) out[first + c * to.channel] = Sum<T>::finish(totals[c]);
    }
  }
};

static_assert(has_sizes<FilterArguments>(228, 456), "as on the host");
static_assert(has_sizes<FilterGatherArguments>(572, 1144), "as on the host");

}  // namespace grid
}  // namespace plica
