// One GPU thread's share of packing a triangle, of unpacking it, and of listing its indices.
#pragma once

#include "runtime/grid/grid.h"
#include "triangle/packing/staircase.h"

namespace plica {
namespace grid {

// A grid row runs through the output of several matrices, `per_matrix` elements of each.
template <class Index>
struct PackingArguments {
  U128 fill;
  BasicStaircase<Index> staircase;
  Index row_stride;
  Index col_stride;
  Index list_stride;
  Index in_matrix_step;
  bool contiguous;  // the unpacked matrices
  Divider<Index> per_matrix;
  Divider<Index> cols;
  Grid<Index> grid;
};

struct PackThread {
  template <class T, class Index>
  static PLICA_FN void run(PLICA_CONSTANT const PackingArguments<Index>& job,
                           PLICA_DEVICE const T* in, PLICA_DEVICE T* out, Index thread_number) {
    constexpr int kSize = Piece<T>::kSize;
    const Place<Index> place = locate(job.grid, thread_number);
    const Span<Index> span = span_of<kSize>(job.grid, place);
    if (span.count == 0) return;
    const BasicStaircase<Index> stairs = job.staircase;
    Index which = span.first;
    Index index = take_digit(which, job.per_matrix);
    BasicCell<Index> cell = stairs.cell(index);
    Index end = stairs.end_col(cell.row);

    Piece<T> piece = {};
    PLICA_UNROLL
    for (int i = 0; i < kSize; ++i, ++index, ++cell.col) {
      if (i >= span.count) break;
      if (cell.col == end) {
        ++cell.row;
        if (index == stairs.count) {
          ++which;
          index = 0;
          cell.row = stairs.upper ? 0 : stairs.first_row;
        }
        cell.col = stairs.first_col(cell.row);
        end = stairs.end_col(cell.row);
      }
      piece.at[i] = in[place.row.in + which * job.in_matrix_step + cell.row * job.row_stride +
                       cell.col * job.col_stride];
    }
    store(out, out_run<kSize>(job.grid, place, span), piece);
  }
};

struct UnpackThread {
  template <class T, class Index>
  static PLICA_FN void run(PLICA_CONSTANT const PackingArguments<Index>& job,
                           PLICA_DEVICE const T* in, PLICA_DEVICE T* out, Index thread_number) {
    constexpr int kSize = Piece<T>::kSize;
    const Place<Index> place = locate(job.grid, thread_number);
    const Span<Index> span = span_of<kSize>(job.grid, place);
    if (span.count == 0) return;
    const BasicStaircase<Index> stairs = job.staircase;
    Index which = span.first;
    Index row = take_digit(which, job.per_matrix);
    Index col = take_digit(row, job.cols);
    Index first = stairs.first_col(row);
    Index length = stairs.end_col(row) - first;
    Index start = stairs.start(row);

    auto piece = reinterpret<Piece<T>>(U128{job.fill.low, job.fill.high});
    PLICA_UNROLL
    for (int i = 0; i < kSize; ++i, ++col) {
      if (i >= span.count) break;
      if (col == stairs.cols) {
        col = 0;
        start += length;
        if (++row == stairs.rows) {
          ++which;
          row = start = 0;
        }
        first = stairs.first_col(row);
        length = stairs.end_col(row) - first;
      }
      if (is_below<Index>(col - first, length)) {
        piece.at[i] =
            in[place.row.in + which * job.in_matrix_step + (start + col - first) * job.list_stride];
      }
      if (!job.contiguous)
        out[place.row.out + row * job.row_stride + col * job.col_stride] = piece.at[i];
    }
    if (job.contiguous) store(out, out_run<kSize>(job.grid, place, span), piece);
  }
};

// A grid row is one of a square matrix. A warp takes several, so that it reads whole sectors of the
// list on both sides of the diagonal.
struct MirrorThread {
  template <class T, class Index>
  static PLICA_FN void run(PLICA_CONSTANT const PackingArguments<Index>& job,
                           PLICA_DEVICE const T* in, PLICA_DEVICE T* out, Index thread_number) {
    constexpr int kSize = Piece<T>::kSize;
    const Place<Index> place = locate(job.grid, thread_number);
    const Span<Index> span = span_of<kSize>(job.grid, place);
    const BasicStaircase<Index> stairs = job.staircase;
    const Index row = stairs.upper ? stairs.rows - 1 - place.row.y : place.row.y;
    auto piece = reinterpret<Piece<T>>(U128{job.fill.low, job.fill.high});
    PLICA_UNROLL
    for (int i = 0; i < kSize; ++i) {
      const Index col = stairs.upper ? stairs.cols - 1 - (span.first + i) : span.first + i;
      const Index step = max(row, col) - stairs.first_row;
      if (i >= span.count || min(row, col) > step) continue;
      const Index index = stairs.before(step) + min(row, col);
      piece.at[i] =
          in[place.row.in + (stairs.upper ? stairs.count - 1 - index : index) * job.list_stride];
    }
    store(out, out_run<kSize>(job.grid, place, span), piece);
  }
};

// The grid has one row. A thread writes a piece of the rows, and one of the columns, which may lie
// otherwise between 16-byte boundaries.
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
    const Staircase stairs = indices.staircase;
    const I64 known = min(thread_number * kSize, stairs.count - 1);
    const Cell cell = stairs.cell(known);
    const bool is_in_one_row = cell.col - kSize >= stairs.first_col(cell.row) &&
                               cell.col <= stairs.end_col(cell.row) - kSize;
    PLICA_UNROLL
    for (int which = 0; which < 2; ++which) {
      const Place<I64> place = {{0, which * indices.column_offset}, thread_number, true};
      const Span<I64> span = span_of<kSize>(indices.grid, place);
      Piece<T> piece = {};
      if (is_in_one_row) {
        PLICA_UNROLL
        for (int i = 0; i < kSize; ++i)
          piece.at[i] = static_cast<T>(which == 0 ? cell.row : cell.col + (span.first - known) + i);
      } else if (span.count > 0) {
        piece = walked<T>(stairs, span, which);
      }
      store(out, out_run<kSize>(indices.grid, place, span), piece);
    }
  }

  template <class T>
  static PLICA_FN Piece<T> walked(Staircase stairs, Span<I64> span, int which) {
    Cell cell = stairs.cell(span.first);
    Piece<T> piece;
    PLICA_UNROLL
    for (int i = 0; i < Piece<T>::kSize; ++i) {
      if (i > 0 && i < span.count) ++cell.col;
      if (i < span.count && cell.col == stairs.end_col(cell.row))
        cell = {cell.row + 1, stairs.first_col(cell.row + 1)};
      piece.at[i] = static_cast<T>(which == 0 ? cell.row : cell.col);
    }
    return piece;
  }
};

static_assert(has_sizes<PackingArguments>(736, 1440), "as on the host");
static_assert(sizeof(IndicesArguments) == 1344, "as on the host");

}  // namespace grid
}  // namespace plica
