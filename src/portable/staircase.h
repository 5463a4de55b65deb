// The positions of a lower triangle, numbered in row-major order: rows that grow by one element,
// then full rows. An upper triangle is a lower one turned half round, and numbered backwards.
#pragma once

#include "portable/lane.h"

namespace plica {
namespace portable {

struct Cell {
  I64 row;
  I64 col;
};

struct Staircase {
  I64 rows;
  I64 cols;
  I64 first_row;     // the first that is not empty
  I64 first_length;  // and its length
  I64 growing_rows;
  I64 growing_count;  // the elements in those
  I64 count;
  bool upper;

  PLICA_FN I64 before(I64 step) const { return step * first_length + step * (step - 1) / 2; }

  // The length of a row of the lower triangle.
  PLICA_FN I64 length(I64 row) const { return lesser(first_length + (row - first_row), cols); }

  PLICA_FN Cell lower_cell(I64 index) const {
    if (index >= growing_count) {
      const I64 rest = index - growing_count;
      const I64 full = rest / cols;
      return {first_row + growing_rows + full, rest - full * cols};
    }
    // The root of the quadratic, in a form that does not cancel, then exact steps to the answer.
    const float b = static_cast<float>(first_length) - 0.5F;
    const float twice = 2 * static_cast<float>(index);
    auto step = static_cast<I64>(twice / (b + square_root(b * b + twice)));
    step = lesser(step, growing_rows - 1);
    I64 col = index - before(step);
    while (col < 0) col += first_length + --step;
    while (col >= first_length + step) col -= first_length + step++;
    return {first_row + step, col};
  }

  PLICA_FN Cell cell(I64 index) const {
    if (!upper) return lower_cell(index);
    const Cell turned = lower_cell(count - 1 - index);
    return {rows - 1 - turned.row, cols - 1 - turned.col};
  }

  // The columns of a row are first_col(row) up to, but without, end_col(row).
  PLICA_FN I64 first_col(I64 row) const { return upper ? cols - length(rows - 1 - row) : 0; }
  PLICA_FN I64 end_col(I64 row) const { return upper ? cols : length(row); }
};

}  // namespace portable
}  // namespace plica
