#pragma once

#include <algorithm>

#include "core/axes.h"

namespace plica::cpu {

// Walks the elements of a plan in order, a run of the innermost axis at a time.
class Cursor {
 public:
  Cursor(const plan::Axes& outer, const plan::Axis& row, int64_t index)
      : row_(row), rows_(outer, floor_div(index, row.size)), col_(index % row.size) {}

  // Calls visit(in offset, out offset, done so far, count) on the runs of the next elements.
  template <class Visit>
  void take(int64_t count, const Visit& visit) {
    for (int64_t done = 0; done < count;) {
      const int64_t run = std::min(count - done, row_.size - col_);
      visit(rows_.in() + col_ * row_.in_stride, rows_.out() + col_ * row_.out_stride, done, run);
      done += run;
      col_ += run;
      if (col_ < row_.size) break;
      col_ = 0;
      rows_.advance();
    }
  }

 private:
  plan::Axis row_;
  plan::Odometer rows_;
  int64_t col_;
};

}  // namespace plica::cpu
