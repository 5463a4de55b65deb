// One GPU thread's share of segsum and of its gradient.
#pragma once

#include "runtime/grid/grid.h"
#include "runtime/grid/sum.h"

namespace plica {
namespace grid {

// A thread takes a piece's columns down `block` rows, from row `y`.
template <class Index>
struct SegsumArguments {
  Index block;
  Index in_step;
  Index row_step;
  Grid<Index> grid;
};

struct SegsumThread {
  static constexpr PLICA_CONSTANT int kBatch = 4;  // loads in flight

  template <class T, class Index>
  static PLICA_FN void run(PLICA_CONSTANT const SegsumArguments<Index>& job,
                           PLICA_DEVICE const T* in, PLICA_DEVICE T* out, Index thread_number) {
    using Total = typename Sum<T>::Total;
    constexpr int kSize = Piece<T>::kSize;
    const Place<Index> place = locate(job.grid, thread_number);
    const Span<Index> span = span_of<kSize>(job.grid, place);
    if (span.count == 0) return;
    // No memory holds a matrix whose side needs more than 32 bits.
    const auto first = static_cast<int>(span.first);
    const auto begin = static_cast<int>(place.row.y);
    const auto end = static_cast<int>(min(place.row.y + job.block, job.grid.length));
    Run<Index> to = run_of<kSize>(place.row.out, job.grid.out_step, job.grid.out_phase, span);
    to.whole = to.whole && job.row_step % kSize == 0;

    // The terms above the block are summed upwards, so that the columns share the work.
    PLICA_DEVICE const T* x = in + place.row.in;
    Compensated<Total> above = {};
    for (int row = begin - 1; row > first + kSize; --row) above.add(widened(x[row * job.in_step]));
    Total heads[kSize];
    PLICA_UNROLL
    for (int i = kSize - 1; i >= 0; --i) {
      if (first + i + 1 < begin) above.add(widened(x[(first + i + 1) * job.in_step]));
      heads[i] = first + i < begin ? above.value() : -infinite<Total>();
    }

    // Left of the block, a sum is its head plus the block's so far: 1.5 ULP, for one addition.
    const bool meets_diagonal = first + kSize > begin && first < end;
    Compensated<Total> block = {};
    Compensated<Total> totals[kSize] = {};
    PLICA_NO_UNROLL
    for (int top = begin; top < end; top += kBatch) {
      T terms[kBatch];
      PLICA_UNROLL
      for (int b = 0; b < kBatch; ++b) terms[b] = x[min(top + b, end - 1) * job.in_step];
      Total sums[kBatch][kSize];
      PLICA_UNROLL
      for (int b = 0; b < kBatch; ++b) {
        block.add(widened(terms[b]));
        PLICA_UNROLL
        for (int i = 0; i < kSize; ++i)
          sums[b][i] = first + i < begin ? heads[i] + block.value() : heads[i];
      }
      if (meets_diagonal && first < top + kBatch) {
        PLICA_UNROLL
        for (int b = 0; b < kBatch; ++b) {
          PLICA_UNROLL
          for (int i = 0; i < kSize; ++i) {
            if (top + b > first + i) totals[i].add(widened(terms[b]));
            if (first + i >= begin && top + b >= first + i) sums[b][i] = totals[i].value();
          }
        }
      }
      PLICA_UNROLL
      for (int b = 0; b < kBatch; ++b) {
        Piece<T> piece;
        PLICA_UNROLL
        for (int i = 0; i < kSize; ++i) piece.at[i] = Sum<T>::finish(sums[b][i]);
        if (top + b < end) store(out + (top + b) * job.row_step, to, piece);
      }
    }
  }
};

// x[k] is a term of the sums (i, j) with j < k <= i. So its gradient adds, over the columns j < k,
// what lies from row k down. Nothing is subtracted, and nothing on or above the diagonal is added.
constexpr PLICA_CONSTANT int kSegsumStrip = 16;

// The partial sums are (matrix, row, strip).
template <class Index>
struct SegsumBackwardArguments {
  Index side;
  Index strips;
  Index row_stride;
  Index col_stride;
  bool aligned;
  Grid<Index> grid;
};

// A thread takes a strip of columns from the bottom up. `out` counts matrices.
struct SegsumStripThread {
  static constexpr PLICA_CONSTANT int kBatch = 4;  // rows in flight

  template <class T, class Total, class Index>
  static PLICA_FN void run(PLICA_CONSTANT const SegsumBackwardArguments<Index>& job,
                           PLICA_DEVICE const T* grad, PLICA_DEVICE Total* partials,
                           Index thread_number) {
    constexpr int kSize = Piece<T>::kSize;
    const Place<Index> place = locate(job.grid, thread_number);
    if (!place.exists) return;
    const Index first = place.piece * kSegsumStrip;
    Total columns[kSegsumStrip] = {};
    PLICA_NO_UNROLL
    for (Index bottom = job.side - 1; bottom > first; bottom -= kBatch) {
      Piece<T> pieces[kBatch][kSegsumStrip / kSize];
      PLICA_UNROLL
      for (int b = 0; b < kBatch; ++b) {
        const Index row = place.row.in + max(bottom - b, first) * job.row_stride;
        PLICA_UNROLL
        for (int p = 0; p < kSegsumStrip / kSize; ++p) {
          const Index col = first + p * kSize;
          const auto count = static_cast<int>(min<Index>(job.side - col, kSize));
          const Run<Index> from = {row + col * job.col_stride, job.col_stride, count,
                                   job.aligned && count == kSize};
          pieces[b][p] = load(grad, from);
        }
      }
      PLICA_UNROLL
      for (int b = 0; b < kBatch; ++b) {
        const auto left = static_cast<int>(bottom - b - first);
        Total total = 0;
        PLICA_UNROLL
        for (int j = 0; j < kSegsumStrip; ++j) {
          columns[j] += widened(pieces[b][j / kSize].at[j % kSize]);
          if (j < left) total += columns[j];
        }
        if (left > 0)
          partials[(place.row.out * job.side + bottom - b) * job.strips + place.piece] = total;
      }
    }
  }
};

// A thread adds up the strips of one row. `in` counts matrices.
struct SegsumRowThread {
  template <class T, class Total, class Index>
  static PLICA_FN void run(PLICA_CONSTANT const SegsumBackwardArguments<Index>& job,
                           PLICA_DEVICE const Total* partials, PLICA_DEVICE T* out,
                           Index thread_number) {
    const Place<Index> place = locate(job.grid, thread_number);
    if (!place.exists) return;
    const Index first = (place.row.in * job.side + place.piece) * job.strips;
    Total total = 0;
    for (Index strip = 0; strip * kSegsumStrip < place.piece; ++strip)
      total += partials[first + strip];
    out[place.row.out + place.piece * job.grid.out_step] = Sum<T>::finish(total);
  }
};

static_assert(has_sizes<SegsumArguments>(652, 1296), "as on the host");
static_assert(has_sizes<SegsumBackwardArguments>(660, 1312), "as on the host");

}  // namespace grid
}  // namespace plica
