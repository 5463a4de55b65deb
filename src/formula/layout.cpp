#include "formula/layout.h"

#include <algorithm>
#include <bit>

namespace plica::plan {
namespace {

// About three times what an H100 holds at once, which evens out the ends of its processors.
constexpr int64_t kEnoughThreads = 3 << 17;
constexpr int64_t kLeastForBands = 4096;
constexpr int64_t kMostRowPartials = 1 << 20;

int64_t floor_power(int64_t value, int64_t most) {
  return static_cast<int64_t>(
      std::bit_floor(static_cast<std::uint64_t>(std::clamp<int64_t>(value, 1, most))));
}

// A thread takes sixteen elements or more, to outweigh the work that is done once a row. A short
// row still gets a few threads, so that between them they read whole sectors.
FormulaGrid row_grid(const Formula& formula) {
  const int64_t length = formula.along.size;
  const int64_t least_each = formula.pass == Pass::value && formula.sums_along ? 8 : 4;
  // Sums across rows bound the number of teams, so those are larger.
  const int64_t wide = formula.sums != 0 && !formula.sums_along ? 32 : 8;
  const int64_t lanes =
      floor_power(std::max(length / 16, std::min(length / least_each, wide)), kMostRowLanes);
  if (formula.sums == 0) return {lanes, 1, formula.batch, 1, false};
  const int64_t width = formula.sums_along ? 1 : length;
  const int64_t room = std::max<int64_t>(kMostRowPartials / width, 1);
  const int64_t wanted = std::min(kEnoughThreads / lanes, room) / formula.batch;
  return {lanes, std::clamp<int64_t>(wanted, 1, formula.summed), std::min(formula.batch, room),
          width, true};
}

int64_t filled_up(int64_t value, int64_t multiple) { return ceil_div(value, multiple) * multiple; }

// The fewest of `rows` rows that fill a warp, and nearly fill their last team.
int64_t band_of(int64_t row, int64_t rows) {
  int64_t band = filled_up(32, row);
  while (filled_up(band, kTeamLanes) - band > band / 16) band += row;
  return std::min(band, row * ceil_div<int64_t>(rows, kTileDepth));
}

// The widest team that leaves few places of its tiles empty.
int64_t team_for(int64_t terms) {
  int64_t lanes = kTeamLanes;
  const auto places = [terms](int64_t team) { return filled_up(terms, team * kTileDepth); };
  while (lanes > 1 && 5 * places(lanes / 2) <= 4 * places(lanes)) lanes /= 2;
  return lanes;
}

FormulaGrid element_grid(const Formula& formula) {
  // Without a sum, the batch is dealt out like the terms of one.
  const bool sums = formula.sums != 0;
  const int64_t length = sums ? formula.summed * formula.inner : formula.batch;
  FormulaGrid grid{};
  grid.batch = sums ? formula.batch : 1;
  grid.width = formula.inner;
  grid.band = 32;
  if (sums && formula.inner == 1) grid.summing = Summing::by_warp;
  if (formula.inner > 1) {
    grid.band = band_of(formula.inner, formula.summed);
  } else if (length / formula.period >= 4 * kTileDepth && length >= kLeastForBands) {
    grid.band = band_of(formula.period, length / formula.period);
  } else if (sums && grid.batch >= 2 * kTeamLanes) {
    grid.summing = Summing::by_team;
    grid.band = team_for(length);
  }
  grid.lanes = grid.summing == Summing::by_team ? grid.band : filled_up(grid.band, kTeamLanes);
  grid.splits = grid.groups = std::clamp<int64_t>(kEnoughThreads / grid.lanes / grid.batch, 1,
                                                  ceil_div(length, grid.band * kTileDepth));
  if (formula.inner > 1) grid.splits *= grid.band / formula.inner;
  if (grid.summing == Summing::by_warp)
    grid.splits = ceil_div<int64_t>(grid.groups * grid.lanes, 32);
  grid.has_partials = sums && grid.splits > 1;
  return grid;
}

}  // namespace

FormulaGrid grid_of(const Formula& formula) {
  return facts(formula.function).has_axis ? row_grid(formula) : element_grid(formula);
}

std::size_t workspace_of(const Formula& formula) {
  const std::size_t each = facts(formula.function).has_axis ? 16 : 8;
  return each * std::popcount(formula.sums) * grid_of(formula).partials();
}

}  // namespace plica::plan
