// A block's tile of positions, for staged_kernels.cuh.
//
// The block copies the pixels that the tile reads to shared memory. That settles the padding, the
// alignment and the strides, and makes each tap a fixed offset. A pixel there is a few pieces of
// several channels. A thread has two positions, one below the other, which share most of their
// pixels.
#pragma once

#include "window/local_filter/threads.h"

namespace plica::cuda {

inline constexpr int kStagedThreads = 256;
inline constexpr int kPositionsEach = 2;
inline constexpr int kMostStagedKernel = 15;
inline constexpr int kMostReadings = 136;
inline constexpr int kMostReadingsAtOnce = 16;
inline constexpr unsigned kNoTap = 1U << 31;

// A pixel that a thread reads, and the tap that each of its positions has there.
struct Reading {
  int pixel;                      // from the thread's own, in bytes
  int weights[kPositionsEach];    // likewise, in elements
  unsigned bits[kPositionsEach];  // one for the tap's row and one for its column, or kNoTap
};

// Along the rows or the columns.
struct StagedAxis {
  int size;    // of the array that is staged
  int extent;  // of the positions
  int origin;  // of the staged pixels, from the tile's first position
  int taps;
  int padding;
  int overhang;  // the padding after the image
  int tap_stride;
  grid::Divider<int> dilation;
  grid::Divider<int> tile;  // in threads
  grid::Divider<int> tiles;
};

struct StagedFilter {
  StagedAxis rows;  // a tile's rows lie one dilation apart, so that they share their pixels
  StagedAxis cols;
  grid::Padding mode;    // of the staged array
  grid::Padding folded;  // of the image, if its gradient is found
  bool is_adjoint;
  grid::FilterStrides<int> staged;
  grid::FilterStrides<int> weights;
  grid::FilterStrides<int> others;  // of the array that has the positions and the channels
  int channels;                     // of a group
  int pieces;                       // of a pixel, that are staged at once
  int pixels;
  grid::Divider<int> pitch;
  bool has_whole_pieces;  // the channels are interleaved, and aligned

  // A block's number has the digits (batch, group, row of tiles, first row, column of tiles, part).
  grid::Divider<int> parts;
  grid::Divider<int> first_rows;
  grid::Divider<int> groups;

  int readings;
  Reading table[kMostReadings + kMostReadingsAtOnce];
};

PLICA_FN uint4* shared() {
  extern __shared__ uint4 staged_pieces[];
  return staged_pieces;
}

// The address of data[offset]. With it, an offset that differs by a constant costs one instruction.
template <class T>
PLICA_FN T* at_offset(T* data, int offset) {
  asm("mad.wide.s32 %0, %1, %2, %0;" : "+l"(data) : "r"(offset), "n"(sizeof(T)));
  __builtin_assume(__isGlobal(data));
  return data;
}

// Calls visit(c) for each c below both Count and `count`. Usually that takes no tests.
template <int Count, class Visit>
PLICA_FN void for_each_below(int count, const Visit& visit) {
  if (count >= Count) {
#pragma unroll
    for (int c = 0; c < Count; ++c) visit(c);
  } else {
#pragma unroll
    for (int c = 0; c < Count - 1; ++c) {
      if (c < count) visit(c);
    }
  }
}

// The first `count` channels of a pixel. The others stay as they are.
template <int Pieces, class T>
PLICA_FN void load_channels(grid::Piece<T>* pieces, const T* first, int stride, int count) {
  constexpr int kSize = grid::Piece<T>::kSize;
  for_each_below<Pieces * kSize>(
      count, [&](int c) { pieces[c / kSize].at[c % kSize] = *at_offset(first, c * stride); });
}

template <int Channels, class T, class Total>
PLICA_FN void store_channels(T* first, int stride, int count, const Total* totals) {
  for_each_below<Channels>(
      count, [&](int c) { *at_offset(first, c * stride) = grid::Sum<T>::finish(totals[c]); });
}

template <class T>
class StagedTile {
 public:
  using Piece = grid::Piece<T>;

  int batch;
  int group;
  int part;
  int x;
  int positions;  // how many of the thread's exist

  PLICA_FN explicit StagedTile(const StagedFilter& job) : job_(job) {
    const int spacing = job.rows.dilation.value;
    batch = static_cast<int>(blockIdx.x);
    part = grid::take_digit(batch, job.parts);
    first_x_ = grid::take_digit(batch, job.cols.tiles) * job.cols.tile.value;
    first_y_ = grid::take_digit(batch, job.first_rows);
    first_y_ +=
        grid::take_digit(batch, job.rows.tiles) * job.rows.tile.value * kPositionsEach * spacing;
    group = grid::take_digit(batch, job.groups);
    int row = static_cast<int>(threadIdx.x);
    const int col = grid::take_digit(row, job.cols.tile);
    const bool is_in_tile = row < job.rows.tile.value && first_x_ + col < job.cols.extent;
    row = is_in_tile ? row * kPositionsEach : 0;
    y_ = first_y_ + row * spacing;
    x = first_x_ + col;
    positions = 0;
#pragma unroll
    for (int i = 0; i < kPositionsEach; ++i)
      positions += is_in_tile && y(i) < job.rows.extent ? 1 : 0;
    own_ = reinterpret_cast<const char*>(shared() + row * job.pitch.value + col);
  }

  PLICA_FN int y(int position) const { return y_ + position * job_.rows.dilation.value; }

  // The offset of a channel or a group, and of the thread's first position in it.
  PLICA_FN int plane(const grid::FilterStrides<int>& strides, int channel) const {
    return batch * strides.batch + channel * strides.channel;
  }
  PLICA_FN int place(const grid::FilterStrides<int>& strides, int channel) const {
    return positions > 0 ? plane(strides, channel) + y_ * strides.y + x * strides.x : 0;
  }

  // So many pieces from this channel of the group on, to their planes from `first_piece` on.
  // Channels past the group's last are zero. It may keep to a span of the pixels.
  template <int Pieces>
  PLICA_FN void stage(const T* array, int first_channel, int first_piece = 0, int begin = 0,
                      int end = INT32_MAX) const {
    const grid::FilterStrides<int>& from = job_.staged;
    const int first = plane(from, group * job_.channels + first_channel);
#pragma unroll 1
    for (int pixel = begin + static_cast<int>(threadIdx.x); pixel < math::min(end, job_.pixels);
         pixel += static_cast<int>(blockDim.x)) {
      int row = pixel;
      const int col = grid::take_digit(row, job_.pitch);
      const int at_y = grid::mirrored_once(
          first_y_ + job_.rows.origin + row * job_.rows.dilation.value, job_.rows.size, job_.mode);
      const int at_x =
          grid::mirrored_once(first_x_ + job_.cols.origin + col, job_.cols.size, job_.mode);
      Piece pieces[Pieces] = {};
      if (grid::is_below(at_y, job_.rows.size) && grid::is_below(at_x, job_.cols.size)) {
        const T* own = at_offset(array, first + at_y * from.y + at_x * from.x);
        const int channels = job_.channels - first_channel;
        if (job_.has_whole_pieces && channels >= Pieces * Piece::kSize) {
#pragma unroll
          for (int p = 0; p < Pieces; ++p)
            pieces[p] = math::load_sixteen<Piece>(own + p * Piece::kSize);
        } else {
          load_channels<Pieces>(pieces, own, from.channel, channels);
        }
      }
#pragma unroll
      for (int p = 0; p < Pieces; ++p)
        shared()[(first_piece + p) * job_.pixels + pixel] = math::reinterpret<uint4>(pieces[p]);
    }
  }

  // The thread's first pixel, among those of one piece.
  PLICA_FN const char* pixels(int piece) const {
    return own_ + piece * job_.pixels * grid::kPieceBytes;
  }

  static PLICA_FN Piece pixel(const char* pixels, const Reading& reading) {
    return math::load_sixteen<Piece>(pixels + reading.pixel);
  }

 private:
  const StagedFilter& job_;
  int first_y_;
  int first_x_;
  int y_;
  const char* own_;
};

}  // namespace plica::cuda
