// Which piece of the output a GPU thread writes. layout.h lays the grid out.
//
// The output is a set of rows. Each is cut into pieces at 16-byte boundaries of memory, so a row
// that starts anywhere is still written with whole, aligned stores, but for its two ends. The
// digits of a thread's number pick the piece, then the row.
#pragma once

#include "runtime/grid/divider.h"
#include "runtime/grid/lane.h"
#include "runtime/grid/piece.h"

namespace plica {
namespace grid {

constexpr PLICA_CONSTANT int kMaxGridAxes = 16;

// Where a row starts, in elements, and three coordinates whose meaning is the kernel's.
template <class Index>
struct Position {
  Index in = 0;
  Index out = 0;
  Index y = 0;
  Index x = 0;
  Index z = 0;
  Index plane = 0;  // see Rounds
};

template <class Index>
struct Place {
  Position<Index> row;
  Index piece;
  bool exists;
};

// The elements of a row that one piece holds. The count is 0 if there are none.
template <class Index>
struct Span {
  Index first;
  int count;
};

template <class Index>
struct GridAxis {
  Divider<Index> extent;
  Position<Index> step;
};

// Finding a piece's sources costs more than moving it. So the grid may cover only the first `gap`
// of the planes, and a thread then does the same piece of every gap-th plane from its own on.
template <class Index>
struct Rounds {
  Index planes;
  Index gap;
  Index in_step;
  Index out_step;
};

template <class Index>
struct Grid {
  Index threads;
  Index length;  // of a row
  Index in_step;
  Index out_step;
  // The elements between the last 16-byte boundary and the start of each array.
  int in_phase;
  int out_phase;
  // Where the input is finer along the first axis than along a row, neighbouring threads take
  // 2^lane_bits positions of that axis, so that they read whole sectors between them.
  int lane_bits;
  Index lane_extent;
  Divider<Index> pieces;
  Rounds<Index> rounds;
  int rank;
  GridAxis<Index> axes[kMaxGridAxes];
};

// For a routine that numbers its threads in its own way.
template <class Index>
struct Threads {
  Index threads;
};

template <class Index>
PLICA_FN Position<Index> moved(Position<Index> from, Position<Index> step, Index count) {
  return {from.in + count * step.in, from.out + count * step.out, from.y + count * step.y,
          from.x + count * step.x,   from.z + count * step.z,     from.plane + count * step.plane};
}

// Removes the lowest digit from `number` and returns it.
template <class Index>
PLICA_FN Index take_digit(PLICA_THREAD Index& number, Divider<Index> base) {
  const Index rest = base.divide(number);
  const Index digit = number - rest * base.value;
  number = rest;
  return digit;
}

template <class Index>
PLICA_FN Place<Index> locate(PLICA_CONSTANT const Grid<Index>& grid, Index thread_number) {
  // A warp takes 8 lanes of 4 pieces, and further lanes go to the next warps.
  Index lane = thread_number & ((1 << grid.lane_bits) - 1);
  Index number = thread_number >> grid.lane_bits;
  if (grid.lane_bits > 3) {
    lane = (thread_number & 7) | ((thread_number >> 2) & ((1 << grid.lane_bits) - 8));
    number = (number & ~Index{3}) | ((thread_number >> 3) & 3);
  }
  const Index piece = take_digit(number, grid.pieces);
  lane += take_digit(number, grid.axes[0].extent) << grid.lane_bits;
  Position<Index> row = moved(Position<Index>{}, grid.axes[0].step, lane);
  // Most grids have three axes or fewer, and constant subscripts cost no loads.
  PLICA_UNROLL
  for (int i = 1; i < 3; ++i) {
    if (i < grid.rank) row = moved(row, grid.axes[i].step, take_digit(number, grid.axes[i].extent));
  }
  PLICA_NO_UNROLL
  for (int i = 3; i < grid.rank; ++i) {
    row = moved(row, grid.axes[i].step, take_digit(number, grid.axes[i].extent));
  }
  return {row, piece, number == 0 && lane < grid.lane_extent};
}

// Moves on to the thread's next plane, and returns whether there is one.
template <class Index>
PLICA_FN bool next_round(PLICA_CONSTANT const Grid<Index>& grid, PLICA_THREAD Place<Index>& place,
                         PLICA_THREAD Run<Index>& to) {
  place.row.plane += grid.rounds.gap;
  if (place.row.plane >= grid.rounds.planes) return false;
  place.row.in += grid.rounds.in_step;
  to.offset += grid.rounds.out_step;
  return true;
}

template <int Size, class Index>
PLICA_FN Span<Index> span_of(PLICA_CONSTANT const Grid<Index>& grid, Place<Index> place) {
  const Index start = place.piece * Size - ((place.row.out + grid.out_phase) & (Size - 1));
  const Index first = max<Index>(start, 0);
  const Index count = max<Index>(min<Index>(start + Size, grid.length) - first, 0);
  return {first, place.exists ? static_cast<int>(count) : 0};
}

template <int Size, class Index>
PLICA_FN Run<Index> run_of(Index row, Index step, int phase, Span<Index> span) {
  const Index offset = row + span.first * step;
  return {offset, step, span.count,
          span.count == Size && step == 1 && ((offset + phase) & (Size - 1)) == 0};
}

template <int Size, class Index>
PLICA_FN Run<Index> in_run(PLICA_CONSTANT const Grid<Index>& grid, Place<Index> place,
                           Span<Index> span) {
  return run_of<Size>(place.row.in, grid.in_step, grid.in_phase, span);
}

template <int Size, class Index>
PLICA_FN Run<Index> out_run(PLICA_CONSTANT const Grid<Index>& grid, Place<Index> place,
                            Span<Index> span) {
  return run_of<Size>(place.row.out, grid.out_step, grid.out_phase, span);
}

// For assertions that both compilers see, so that a Metal compiler which packs a struct otherwise
// refuses the source.
template <template <class> class Arguments>
constexpr bool has_sizes(U64 narrow, U64 wide) {
  return sizeof(Arguments<I32>) == narrow && sizeof(Arguments<I64>) == wide;
}

}  // namespace grid
}  // namespace plica
