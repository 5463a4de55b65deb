// Lays a GPU's threads over a formula. The layout depends on no fact of the card, so neither does
// the order of a sum.
#pragma once

#include <cstddef>

#include "formula/plan.h"

namespace plica::plan {

// A thread of an elementwise formula takes this many floats at a time, or half as many doubles.
inline constexpr int kTileDepth = 8;
// Neighbouring lanes in such a team have neighbouring elements.
inline constexpr int kTeamLanes = 8;
inline constexpr int kMostRowLanes = 512;

// An item's elements are cut into bands of equal length, and a thread keeps its lane in them. So
// each operand lies at even steps for it, whatever the strides. A tile is kTileDepth bands in a
// row, and the item's groups of threads take the tiles in turn.
enum class Summing : std::uint8_t {
  by_lane,  // a band is whole rows, and each lane has a sum of its own, or none
  by_warp,  // each warp has a part of the item's one sum
  by_team,  // a band is at most one team long, and a warp has a few items
};

// If a sum has several splits, each leaves a partial sum in the workspace, and a second kernel adds
// those.
struct FormulaGrid {
  int64_t lanes;
  int64_t splits;
  int64_t batch;  // how much of the batch one launch takes
  int64_t width;  // the sums of one item of the batch
  bool has_partials;

  // For an elementwise formula. Its lanes are the band's, filled up to whole teams.
  int64_t band = 0;
  int64_t groups = 0;
  Summing summing = Summing::by_lane;

  [[nodiscard]] int64_t partials() const { return has_partials ? batch * splits * width : 0; }
};

FormulaGrid grid_of(const Formula& formula);

// In bytes, for all the outputs that are summed, in either precision.
std::size_t workspace_of(const Formula& formula);

}  // namespace plica::plan
