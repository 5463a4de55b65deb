// One GPU thread's share of the triangle operators.
#pragma once

#include "portable/grid.h"
#include "portable/staircase.h"

namespace plica {
namespace portable {

// A grid row is a row of a matrix, and `y` its number. If `flat`, the grid has one row that runs
// through all matrices, so that short rows waste no threads.
template <class Index>
struct BandArguments {
  Index kept_begin;
  Index kept_end;
  bool in_place;
  bool flat;
  Divider<Index> rows;
  Divider<Index> cols;
  Grid<Index> grid;
};

// One bit for each of `count` elements from (row, col) on, set where the band keeps it.
template <class Index>
PLICA_FN U32 kept_bits(PLICA_CONSTANT const BandArguments<Index>& band, Index row, Index col,
                       int count) {
  const Index begin = lesser<Index>(greater<Index>(row - col + band.kept_begin, 0), count);
  const Index end = lesser<Index>(greater<Index>(row - col + band.kept_end, begin), count);
  return (1U << end) - (1U << begin);
}

template <class Index>
PLICA_FN U32 flat_kept_bits(PLICA_CONSTANT const BandArguments<Index>& band, Span<Index> span) {
  Index number = span.first;
  Index col = take_digit(number, band.cols);
  Index row = take_digit(number, band.rows);
  U32 bits = 0;
  PLICA_NO_UNROLL
  for (int done = 0; done < span.count; col = 0) {
    const auto count = static_cast<int>(lesser<Index>(span.count - done, band.cols.value - col));
    bits |= kept_bits(band, row, col, count) << done;
    done += count;
    row = row + 1 == band.rows.value ? 0 : row + 1;
  }
  return bits;
}

struct BandThread {
  template <class T, class Index>
  static PLICA_FN void run(PLICA_CONSTANT const BandArguments<Index>& band,
                           PLICA_DEVICE const T* in, PLICA_DEVICE T* out, Index thread_number) {
    constexpr int kSize = Piece<T>::kSize;
    const Place<Index> place =
        band.flat ? Place<Index>{{}, thread_number, true} : locate(band.grid, thread_number);
    const Span<Index> span = span_of<kSize>(band.grid, place);
    if (span.count == 0) return;
    const U32 kept = band.flat ? flat_kept_bits(band, span)
                               : kept_bits(band, place.row.y, span.first, span.count);
    const bool keeps_all = kept == (1U << span.count) - 1;
    if (keeps_all && band.in_place) return;

    Piece<T> piece = {};
    if (kept != 0) piece = load(in, in_run<kSize>(band.grid, place, span));
    if (kept != 0 && !keeps_all) {
      PLICA_UNROLL
      for (int i = 0; i < kSize; ++i) {
        if ((kept >> i & 1U) == 0) piece.at[i] = T{};
      }
    }
    store(out, out_run<kSize>(band.grid, place, span), piece);
  }
};

// The grid has one row. A thread writes a piece of it, and the columns that go with that piece.
struct IndicesArguments {
  Staircase staircase;
  I64 column_offset;
  Grid<I64> grid;
};

struct IndicesThread {
  template <class T>
  static PLICA_FN void run(PLICA_CONSTANT const IndicesArguments& indices,
                           PLICA_DEVICE const T* /*in*/, PLICA_DEVICE T* out, I64 thread_number) {
    constexpr int kSize = Piece<T>::kSize;
    const Span<I64> span = span_of<kSize>(indices.grid, Place<I64>{{}, thread_number, true});
    if (span.count == 0) return;
    const Staircase stairs = indices.staircase;
    Cell cell = stairs.cell(span.first);
    I64 end = stairs.end_col(cell.row);
    Piece<T> rows;
    Piece<T> cols;
    PLICA_UNROLL
    for (int i = 0; i < kSize; ++i, ++cell.col) {
      if (cell.col == end && i < span.count) {
        cell = {cell.row + 1, stairs.first_col(cell.row + 1)};
        end = stairs.end_col(cell.row);
      }
      rows.at[i] = static_cast<T>(cell.row);
      cols.at[i] = static_cast<T>(cell.col);
    }
    const I64 step = indices.grid.out_step;
    store(out, run_of<kSize>(I64{0}, step, indices.grid.out_phase, span), rows);
    store(out, run_of<kSize>(indices.column_offset, step, indices.grid.out_phase, span), cols);
  }
};

}  // namespace portable
}  // namespace plica
