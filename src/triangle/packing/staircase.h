// The positions of a lower triangle, numbered in row-major order: rows that grow by one element,
// then full rows. An upper triangle is a lower one turned half round, and numbered backwards.
#pragma once

#include "runtime/grid/lane.h"

namespace plica {
namespace grid {

template <class Index>
struct BasicCell {
  Index row;
  Index col;
};

template <class Index>
struct BasicStaircase {
  using Cell = BasicCell<Index>;

  Index rows;
  Index cols;
  Index first_row;     // the first that is not empty
  Index first_length;  // and its length
  Index growing_rows;
  Index growing_count;  // the elements in those
  Index count;
  bool upper;

  PLICA_FN Index before(Index step) const { return step * first_length + step * (step - 1) / 2; }

  // The length of a row of the lower triangle.
  PLICA_FN Index length(Index row) const {
    return max<Index>(first_length + min(row - first_row, cols - first_length), 0);
  }

  PLICA_FN Cell lower_cell(Index index) const {
    if (index >= growing_count) {
      const Index rest = index - growing_count;
      const Index full = rest / cols;
      return {first_row + growing_rows + full, rest - full * cols};
    }
    // The root of the quadratic, in a form that does not cancel, then exact steps to the answer.
    const float b = static_cast<float>(first_length) - 0.5F;
    const float twice = 2 * static_cast<float>(index);
    auto step = static_cast<Index>(twice / (b + sqrt(b * b + twice)));
    step = min(step, growing_rows - 1);
    Index col = index - before(step);
    while (col < 0) col += first_length + --step;
    while (col >= first_length + step) col -= first_length + step++;
    return {first_row + step, col};
  }

  PLICA_FN Cell cell(Index index) const {
    if (!upper) return lower_cell(index);
    const Cell turned = lower_cell(count - 1 - index);
    return {rows - 1 - turned.row, cols - 1 - turned.col};
  }

  // The columns of a row are first_col(row) up to, but without, end_col(row).
  PLICA_FN Index first_col(Index row) const { return upper ? cols - length(rows - 1 - row) : 0; }
  PLICA_FN Index end_col(Index row) const { return upper ? cols : length(row); }

  // How many elements the rows above this one hold. It may be any row, or the one past the last.
  PLICA_FN Index start(Index row) const {
    const Index steps = max<Index>((upper ? rows - row : row) - first_row, 0);
    const Index growing = min(steps, growing_rows);
    const Index below = before(growing) + (steps - growing) * cols;
    return upper ? count - below : below;
  }
};

using Cell = BasicCell<I64>;
using Staircase = BasicStaircase<I64>;

}  // namespace grid
}  // namespace plica
