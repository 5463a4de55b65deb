// Adds a strip of neighbouring tiles to the image that they are blended into.
//
// Strips come in the order of their windows. So the first window over a pixel can set its sum, and
// the last one can divide it, by weights that it adds up again. No pass clears or counts.
#pragma once

#include "runtime/grid/grid.h"
#include "runtime/grid/stored.h"

namespace plica {
namespace grid {

// The windows from `first` to `last`, both included. There are none if `last` is the less.
template <class Index>
struct Covering {
  Index first;
  Index last;
};

template <class Index, class Divisor = Divider<Index>>
struct BlendAxis {
  Index taps;
  Index padding;
  Index last_window;
  Index last_start;  // counted from the start of the padding
  Divisor stride;
  Index begin;  // the strip's windows
  Index end;
  Index origin;  // the pixels that it answers for, gaps included
  Divisor extent;
  Divisor ring;  // the sums hold this many positions, and then start again
  Index tile_stride;
  Index weight_stride;
  Index sums_stride;
  Index out_stride;

  PLICA_FN Index start(Index window) const {
    return min(window * stride.value, last_start) - padding;
  }

  PLICA_FN Covering<Index> covering(Index position) const {
    const Index padded = position + padding;
    const Index first = padded < taps ? 0 : stride.divide(padded - taps) + 1;
    return {first, padded >= last_start ? last_window : stride.divide(padded)};
  }

  PLICA_FN Index in_sums(Index position) const {
    return (position - ring.divide(position) * ring.value) * sums_stride;
  }
};

template <class Index>
struct BlendArguments {
  BlendAxis<Index> depth;
  BlendAxis<Index> rows;
  BlendAxis<Index> cols;
  Index channels;
  Index tile_step;  // from one tile to the next
  Index tile_channel;
  Index sums_channel;
  Index out_channel;
  Stored tile_type;
  Stored out_type;
  bool weighs;
  Reducing reduce;
  Threads<Index> grid;
};

// A thread takes one pixel of a few channels. If `Converts`, the tiles and the image may be of any
// type, else both are of Total. Where the image is of Total, it holds the sums too.
template <class Total, bool Converts>
struct BlendThread {
  static constexpr PLICA_CONSTANT int kChannels = 4;

  template <class Index>
  static PLICA_FN Total tile_at(Stored type, PLICA_DEVICE const U8* tiles, Index i) {
    if (Converts) return real_of<Total>(type, read_bits(type, tiles, i));
    return reinterpret_cast<PLICA_DEVICE const Total*>(tiles)[i];
  }

  template <class Index>
  static PLICA_FN void run(PLICA_CONSTANT const BlendArguments<Index>& job,
                           PLICA_DEVICE const U8* tiles, PLICA_DEVICE U8* out,
                           PLICA_DEVICE const Total* weight, PLICA_DEVICE Total* sums,
                           Index number) {
    const BlendAxis<Index> depth = job.depth;
    const BlendAxis<Index> rows = job.rows;
    const BlendAxis<Index> cols = job.cols;
    const Index x = cols.origin + take_digit(number, cols.extent);
    const Index y = rows.origin + take_digit(number, rows.extent);
    const Index z = depth.origin + take_digit(number, depth.extent);
    const Index channel = number * kChannels;
    const Index count = job.channels - channel;
    const Covering<Index> deep = depth.covering(z);
    const Covering<Index> down = rows.covering(y);
    const Covering<Index> across = cols.covering(x);
    const bool covered =
        deep.first <= deep.last && down.first <= down.last && across.first <= across.last;
    const bool starts =
        deep.first >= depth.begin && down.first >= rows.begin && across.first >= cols.begin;
    const bool ends = deep.last < depth.end && down.last < rows.end && across.last < cols.end;
    const Index in_sums =
        channel * job.sums_channel + depth.in_sums(z) + rows.in_sums(y) + cols.in_sums(x);

    Total totals[kChannels] = {};
    if (covered) {
      PLICA_UNROLL
      for (int c = 0; c < kChannels; ++c)
        totals[c] = read_if(!starts && c < count, sums, in_sums + c * job.sums_channel);
      const Index tap_z = z - depth.start(depth.begin);
      const Index tap_y = y - rows.start(rows.begin);
      const Index row =
          channel * job.tile_channel + tap_z * depth.tile_stride + tap_y * rows.tile_stride;
      const Index weight_row = tap_z * depth.weight_stride + tap_y * rows.weight_stride;
      const Index last = min(across.last, cols.end - 1);
      // Half an overlap puts two tiles over a pixel, and both are fetched at once.
      PLICA_NO_UNROLL
      for (Index window = max(across.first, cols.begin); window <= last; window += 2) {
        Total terms[2][kChannels] = {};
        Total weights[2] = {};
        PLICA_UNROLL
        for (int b = 0; b < 2; ++b) {
          if (window + b > last) continue;
          const Index tap = x - cols.start(window + b);
          const Index at = row + (window + b - cols.begin) * job.tile_step + tap * cols.tile_stride;
          weights[b] = job.weighs ? weight[weight_row + tap * cols.weight_stride] : Total{1};
          PLICA_UNROLL
          for (int c = 0; c < kChannels; ++c) {
            if (c < count) terms[b][c] = tile_at(job.tile_type, tiles, at + c * job.tile_channel);
          }
        }
        PLICA_UNROLL
        for (int b = 0; b < 2; ++b) {
          PLICA_UNROLL
          for (int c = 0; c < kChannels; ++c) totals[c] += terms[b][c] * weights[b];
        }
      }
      if (!ends) {
        PLICA_UNROLL
        for (int c = 0; c < kChannels; ++c) {
          if (c < count) sums[in_sums + c * job.sums_channel] = totals[c];
        }
        return;
      }
    }

    Total divisor = job.reduce == kSum ? 1 : 0;
    PLICA_NO_UNROLL
    for (Index i = deep.first; i <= deep.last && job.reduce != kSum; ++i) {
      PLICA_NO_UNROLL
      for (Index j = down.first; j <= down.last; ++j) {
        const Index row =
            (z - depth.start(i)) * depth.weight_stride + (y - rows.start(j)) * rows.weight_stride;
        for (Index k = across.first; k <= across.last; ++k) {
          const Index at = row + (x - cols.start(k)) * cols.weight_stride;
          divisor += counted(job.reduce, job.weighs ? weight[at] : Total{1});
        }
      }
    }
    const Index in_out = channel * job.out_channel + z * depth.out_stride + y * rows.out_stride +
                         x * cols.out_stride;
    PLICA_UNROLL
    for (int c = 0; c < kChannels; ++c) {
      if (c >= count) break;
      const Total result = mean_of(totals[c], divisor);
      const Index at = in_out + c * job.out_channel;
      if (Converts) {
        write_bits(job.out_type, out, at, bits_of(job.out_type, result));
      } else {
        reinterpret_cast<PLICA_DEVICE Total*>(out)[at] = result;
      }
    }
  }
};

static_assert(has_sizes<BlendArguments>(268, 536), "as on the host");

}  // namespace grid
}  // namespace plica
