// One GPU thread's share of triu, tril and band.
#pragma once

#include "runtime/grid/grid.h"

namespace plica {
namespace grid {

// A grid row is a row of a matrix, and `y` its number. If `flat`, a grid row runs through many
// matrices, so that short rows waste no threads.
template <class Index>
struct BandArguments {
  U128 fill;  // repeated over a piece
  Index kept_begin;
  Index kept_end;
  bool in_place;
  bool flat;
  bool gathers;  // flat, from matrices that are not contiguous
  Index in_row_step;
  Index in_matrix_step;
  Divider<Index> rows;
  Divider<Index> cols;
  Grid<Index> grid;
};

// One bit for each of `count` elements from (row, col) on, set where the band keeps it.
template <class Index>
PLICA_FN U32 kept_bits(PLICA_CONSTANT const BandArguments<Index>& band, Index row, Index col,
                       int count) {
  const Index begin = min<Index>(max<Index>(row - col + band.kept_begin, 0), count);
  const Index end = min<Index>(max<Index>(row - col + band.kept_end, begin), count);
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
    const auto count = static_cast<int>(min<Index>(span.count - done, band.cols.value - col));
    bits |= kept_bits(band, row, col, count) << done;
    done += count;
    row = row + 1 == band.rows.value ? 0 : row + 1;
  }
  return bits;
}

template <class T, class Index>
PLICA_FN Piece<T> gather_kept(PLICA_CONSTANT const BandArguments<Index>& band,
                              PLICA_DEVICE const T* matrices, Index first, U32 kept) {
  Index which = first;
  Index col = take_digit(which, band.cols);
  Index row = take_digit(which, band.rows);
  Piece<T> piece = {};
  PLICA_UNROLL
  for (int i = 0; i < Piece<T>::kSize; ++i) {
    if ((kept >> i & 1U) != 0) {
      piece.at[i] =
          matrices[which * band.in_matrix_step + row * band.in_row_step + col * band.grid.in_step];
    }
    col = col + 1 == band.cols.value ? 0 : col + 1;
    if (col == 0) row = row + 1 == band.rows.value ? 0 : row + 1;
    if (col == 0 && row == 0) ++which;
  }
  return piece;
}

struct BandThread {
  template <class T, class Index>
  static PLICA_FN void run(PLICA_CONSTANT const BandArguments<Index>& band,
                           PLICA_DEVICE const T* in, PLICA_DEVICE T* out, Index thread_number) {
    constexpr int kSize = Piece<T>::kSize;
    Place<Index> place = {{}, thread_number, true};
    if (band.grid.rank != 0) place = locate(band.grid, thread_number);
    const Span<Index> span = span_of<kSize>(band.grid, place);
    if (span.count == 0) return;
    const U32 kept = band.flat ? flat_kept_bits(band, span)
                               : kept_bits(band, place.row.y, span.first, span.count);
    const bool keeps_all = kept == (1U << span.count) - 1;
    if (keeps_all && band.in_place) return;

    const auto fill = reinterpret<Piece<T>>(U128{band.fill.low, band.fill.high});
    Piece<T> piece = fill;
    if (kept != 0) {
      piece = band.gathers ? gather_kept(band, in + place.row.in, span.first, kept)
                           : load(in, in_run<kSize>(band.grid, place, span));
    }
    if (kept != 0 && !keeps_all) {
      PLICA_UNROLL
      for (int i = 0; i < kSize; ++i) {
        if ((kept >> i & 1U) == 0) piece.at[i] = fill.at[0];
      }
    }
    store(out, out_run<kSize>(band.grid, place, span), piece);
  }
};

// For an output with gaps between its elements. A thread owns one, so that a warp's stores lie as
// close together as they can.
struct SparseBandThread {
  template <class T, class Index>
  static PLICA_FN void run(PLICA_CONSTANT const BandArguments<Index>& band,
                           PLICA_DEVICE const T* in, PLICA_DEVICE T* out, Index thread_number) {
    const Place<Index> place = locate(band.grid, thread_number);
    const Index col = place.piece;
    const bool kept = col - place.row.y >= band.kept_begin && col - place.row.y < band.kept_end;
    if (!place.exists || (kept && band.in_place)) return;
    T value = reinterpret<Piece<T>>(U128{band.fill.low, band.fill.high}).at[0];
    if (kept) value = in[place.row.in + col * band.grid.in_step];
    out[place.row.out + col * band.grid.out_step] = value;
  }
};

static_assert(has_sizes<BandArguments>(704, 1376), "as on the host");

}  // namespace grid
}  // namespace plica
