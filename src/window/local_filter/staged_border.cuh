// Where the padding stands for pixels, their gradients get the terms that fall in it as well. Few
// of a tile's positions have such terms, so the block lists them and shares them out anew.
#pragma once

#include "window/local_filter/staged_tile.cuh"

namespace plica::cuda {

// Positions of a padded axis, counted from its start.
struct Span {
  int first;
  int last;

  [[nodiscard]] PLICA_FN bool exists() const { return first <= last; }
};

// The padding that stands for a position: before the image, or after it.
PLICA_FN Span mirror_of(const StagedAxis& axis, grid::Padding mode, int position, bool before) {
  const int last = axis.extent - 1;
  Span span = before ? Span{-axis.padding, -1} : Span{last + 1, last + axis.overhang};
  if (mode == grid::kReplicate) {
    if (position != (before ? 0 : last)) return {0, -1};
  } else {
    const int only = mode == grid::kReflect ? (before ? 0 : 2 * last) - position
                                            : position + (before ? -axis.extent : axis.extent);
    span = {math::max(span.first, only), math::min(span.last, only)};
  }
  return {span.first + axis.padding, span.last + axis.padding};
}

// Number 0 is the position itself, and the next ones are its mirrors that exist.
PLICA_FN Span alias_of(const StagedAxis& axis, grid::Padding mode, int position, int number) {
  if (number == 0) return {position + axis.padding, position + axis.padding};
  const Span before = mirror_of(axis, mode, position, true);
  if (before.exists() && number == 1) return before;
  return number == (before.exists() ? 2 : 1) ? mirror_of(axis, mode, position, false) : Span{0, -1};
}

PLICA_FN bool is_mirrored(const StagedFilter& job, int y, int x) {
  return alias_of(job.rows, job.folded, y, 1).exists() ||
         alias_of(job.cols, job.folded, x, 1).exists();
}

// The whole numbers t with span.first <= start + t dilation <= span.last, below `count`.
PLICA_FN Span steps_into(Span span, int start, const grid::Divider<int>& dilation, int count) {
  return {span.first <= start ? 0 : dilation.divide(span.first - start - 1) + 1,
          span.last < start ? -1 : math::min(dilation.divide(span.last - start), count - 1)};
}

// The windows with a tap in a span: `count` of them, `step` apart.
struct Windows {
  int first;
  int step;
  int count;

  PLICA_FN Windows(const StagedAxis& axis, Span span) {
    if (span.first == span.last) {
      const Span taps =
          steps_into({span.first - axis.size + 1, span.first}, 0, axis.dilation, axis.taps);
      first = span.first - taps.first * axis.dilation.value;
      step = -axis.dilation.value;
      count = taps.last + 1 - taps.first;
    } else {
      first = math::max(span.first - (axis.taps - 1) * axis.dilation.value, 0);
      step = 1;
      count = math::min(span.last + 1, axis.size) - first;
    }
  }
};

// It takes the place of the staged pixels.
template <class Total, int Channels>
struct StagedBorder {
  static constexpr int kMost = kPositionsEach * kStagedThreads;
  static constexpr int kMostTeamShift = 3;

  Total totals[Channels][kMost];
  int2 positions[kMost];
  int count;

  static PLICA_FN StagedBorder& own() { return *reinterpret_cast<StagedBorder*>(shared()); }

  static PLICA_FN void open() {
    __syncthreads();
    if (threadIdx.x == 0) own().count = 0;
    __syncthreads();
  }

  // The order of the list changes no result.
  static PLICA_FN void add(int y, int x, const Total* sums) {
    const int place = atomicAdd(&own().count, 1);
    own().positions[place] = {x, y};
#pragma unroll
    for (int c = 0; c < Channels; ++c) own().totals[c][place] = sums[c];
  }

  // A team of neighbouring threads takes the terms of a position in turn.
  template <class T, int Pieces>
  static PLICA_FN void finish(const StagedFilter& job, const T* grad, const T* weights, T* out,
                              int channels) {
    __syncthreads();
    const int count = own().count;
    const auto threads = static_cast<int>(blockDim.x);
    int shift = 0;
    while (shift < kMostTeamShift && count << (shift + 1) <= threads) ++shift;
    const int member = static_cast<int>(threadIdx.x) & ((1 << shift) - 1);
#pragma unroll 1
    for (int place = static_cast<int>(threadIdx.x) >> shift; __any_sync(kWholeWarp, place < count);
         place += threads >> shift) {
      const bool leads = place < count && member == 0;
      const int2 at = own().positions[math::min(place, count - 1)];
      Total sums[Channels];
#pragma unroll
      for (int c = 0; c < Channels; ++c) sums[c] = leads ? own().totals[c][place] : 0;
#pragma unroll 1
      for (int row_alias = 0; place < count; ++row_alias) {
        const Span rows = alias_of(job.rows, job.folded, at.y, row_alias);
        if (!rows.exists()) break;
#pragma unroll 1
        for (int col_alias = row_alias == 0 ? 1 : 0;; ++col_alias) {
          const Span cols = alias_of(job.cols, job.folded, at.x, col_alias);
          if (!cols.exists()) break;
          add_terms<T, Pieces>(job, grad, weights, channels, rows, cols, member, 1 << shift, sums);
        }
      }
#pragma unroll 1
      for (int gap = 1; gap < 1 << shift; gap *= 2) {
#pragma unroll
        for (Total& sum : sums) sum += __shfl_xor_sync(kWholeWarp, sum, gap);
      }
      if (leads)
        store_channels<Channels>(at_offset(out, at.y * job.others.y + at.x * job.others.x),
                                 job.others.channel, channels, sums);
    }
  }

  // A term is a window's gradient times the sum of its weights in the spans.
  template <class T, int Pieces>
  static PLICA_FN void add_terms(const StagedFilter& job, const T* grad, const T* weights,
                                 int channels, Span rows, Span cols, int first, int step,
                                 Total* sums) {
    constexpr int kSize = grid::Piece<T>::kSize;
    const Windows down(job.rows, rows);
    const Windows across(job.cols, cols);
    if (across.count <= 0) return;
#pragma unroll 1
    for (int i = 0, j = first;; j += step) {
      for (; j >= across.count; j -= across.count) ++i;
      if (i >= down.count) return;
      const int y = down.first + i * down.step;
      const int x = across.first + j * across.step;
      grid::Piece<T> grads[Pieces] = {};
      load_channels<Pieces>(grads, at_offset(grad, y * job.staged.y + x * job.staged.x),
                            job.staged.channel, channels);
      const Span tap_rows = steps_into(rows, y, job.rows.dilation, job.rows.taps);
      const Span tap_cols = steps_into(cols, x, job.cols.dilation, job.cols.taps);
      const int own = y * job.weights.y + x * job.weights.x;
      Total weight = 0;
#pragma unroll 1
      for (int row = tap_rows.first; row <= tap_rows.last; ++row) {
#pragma unroll 1
        for (int col = tap_cols.first; col <= tap_cols.last; ++col)
          weight += grid::widened(
              *at_offset(weights, own + row * job.rows.tap_stride + col * job.cols.tap_stride));
      }
      if (!tap_rows.exists() || !tap_cols.exists()) continue;
#pragma unroll
      for (int c = 0; c < Channels; ++c)
        sums[c] = math::fma(weight, grid::widened(grads[c / kSize].at[c % kSize]), sums[c]);
    }
  }
};

}  // namespace plica::cuda
