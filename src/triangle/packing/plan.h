// What a back end needs to list a triangle's elements, or their indices.
#pragma once

#include "core/axes.h"
#include "runtime/backends.h"
#include "runtime/grid/piece.h"
#include "triangle/packing/staircase.h"

namespace plica::plan {

// Between matrices and the list of a staircase's elements, in either direction.
struct Packing {
  const void* in;
  void* out;
  int64_t element_size;
  bool unpacks;
  Axes batch;                 // merged
  grid::Staircase staircase;  // not empty
  int64_t row_stride;
  int64_t col_stride;
  int64_t list_stride;
  grid::U128 fill{};
  bool mirrors = false;  // what is unpacked. The matrices are square, and the triangles apart.
};

// The view with more axes holds the matrices.
Packing packing(const ConstView& in, const View& out, const grid::Staircase& staircase);

struct Indices {
  grid::Staircase staircase;
  void* out;
  bool wide;              // int64, else int32
  int64_t stride;         // from one position to the next
  int64_t column_offset;  // from a position's row to its column
};

// The positions on and to one side of a diagonal. The count saturates at the largest int64.
grid::Staircase staircase(int64_t rows, int64_t cols, int64_t offset, bool upper);

}  // namespace plica::plan

PLICA_DECLARE_RUNS(Packing)
PLICA_DECLARE_RUNS(Indices)
