// What a back end needs for the triangle operators.
#pragma once

#include "grid/piece.h"
#include "grid/staircase.h"
#include "plan/axes.h"

namespace plica::plan {

// Copies element (i, j) where j - i lies in `kept`, and writes `fill` elsewhere.
struct Band {
  const void* in;
  void* out;
  int64_t element_size;
  Axes batch;  // merged
  Axis rows;
  Axis cols;          // the output moves no further along these than along the rows
  Range kept;         // within -rows to cols
  grid::U128 fill{};  // an element, repeated over 16 bytes

  [[nodiscard]] bool in_place() const { return in == out; }

  // Whether input and output are both one run of whole matrices.
  [[nodiscard]] bool is_dense() const;

  [[nodiscard]] Range kept_cols(int64_t row) const {
    return Range{row + kept.begin, row + kept.end}.within({0, cols.size});
  }
};

// Keeps the diagonals from `lowest` to `highest`, which may be any integers. No array is empty.
Band band(const ConstView& in, int64_t lowest, int64_t highest, const View& out,
          grid::U128 fill = {});

// A band that keeps everything: a strided copy.
Band copy(const void* in, void* out, int64_t element_size, const Axes& axes);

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
};

// The view with more axes holds the matrices.
Packing packing(const ConstView& in, const View& out, const grid::Staircase& staircase);

struct Segsum {
  const void* in;
  void* out;
  DType dtype;
  Axes batch;  // merged
  Axis rows;   // the input's last axis, with the output's rows
  int64_t col_stride;
};

// The gradient. `rows` has the matrices as its input, and the vectors as its output.
struct SegsumBackward : Segsum {
  void* workspace;

  // How many matrices a GPU takes at a time, and the bytes that their partial sums need.
  [[nodiscard]] int64_t matrices_at_once() const;
  [[nodiscard]] std::size_t workspace_size() const;
};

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
