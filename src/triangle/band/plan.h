// What a back end needs for triu, tril and band.
#pragma once

#include "core/axes.h"
#include "runtime/backends.h"
#include "runtime/grid/piece.h"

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

}  // namespace plica::plan

PLICA_DECLARE_RUNS(Band)
