// Lays a GPU's threads over a formula. The layout depends on no fact of the card, so neither does
// the order of a sum.
#pragma once

#include <cstddef>

#include "formula/plan.h"

namespace plica::plan {

// A thread takes this many neighbouring elements at a time.
inline constexpr int kRun = 4;
inline constexpr int kMostRowLanes = 512;

// The terms of a sum are dealt out in turn to `splits` groups of `lanes` threads. If there are
// several, each leaves a partial sum in the workspace, and a second kernel adds those.
struct FormulaGrid {
  int64_t lanes;
  int64_t splits;
  int64_t batch;  // how much of the batch one launch takes
  int64_t width;  // the sums of one item of the batch
  bool has_partials;

  [[nodiscard]] int64_t partials() const { return has_partials ? batch * splits * width : 0; }
};

FormulaGrid grid_of(const Formula& formula);

// In bytes, for all the outputs that are summed, in either precision.
std::size_t workspace_of(const Formula& formula);

}  // namespace plica::plan
