// What a back end needs for segsum and its gradient.
#pragma once

#include "core/axes.h"
#include "runtime/backends.h"

namespace plica::plan {

struct Segsum {
  static constexpr bool kSums = true;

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

}  // namespace plica::plan

PLICA_DECLARE_RUNS(Segsum)
PLICA_DECLARE_RUNS(SegsumBackward)
