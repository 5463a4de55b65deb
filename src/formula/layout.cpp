#include "formula/layout.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace plica::plan {
namespace {

// About three times what an H100 holds at once, which evens out the ends of its processors.
constexpr int64_t kEnoughThreads = 3 << 17;
constexpr int64_t kLeastRunsEach = 2;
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
  const int64_t lanes =
      floor_power(std::max(length / 16, std::min<int64_t>(length / least_each, 8)), kMostRowLanes);
  if (formula.sums == 0) return {lanes, 1, formula.batch, 1, false};
  const int64_t width = formula.sums_along ? 1 : length;
  const int64_t room = std::max<int64_t>(kMostRowPartials / width, 1);
  const int64_t wanted = std::min(kEnoughThreads / lanes, room) / formula.batch;
  return {lanes, std::clamp<int64_t>(wanted, 1, formula.summed), std::min(formula.batch, room),
          width, true};
}

}  // namespace

FormulaGrid grid_of(const Formula& formula) {
  if (facts(formula.function).has_axis) return row_grid(formula);
  if (formula.inner > 1) {
    const int64_t lanes = ceil_div<int64_t>(formula.inner, kRun);
    const int64_t splits = std::clamp<int64_t>(kEnoughThreads / lanes / formula.batch, 1,
                                               ceil_div(formula.summed, 2 * kLeastRunsEach));
    return {lanes, splits, formula.batch, formula.inner, splits > 1};
  }
  // Without a sum, the batch is dealt out like one.
  const bool sums = formula.sums != 0;
  const int64_t batch = sums ? formula.batch : 1;
  const int64_t runs = ceil_div<int64_t>(sums ? formula.summed : formula.batch, kRun);
  const int64_t lanes = floor_power(runs / kLeastRunsEach, 32);
  int64_t splits = std::clamp<int64_t>(kEnoughThreads / lanes / batch, 1,
                                       ceil_div(runs, lanes * kLeastRunsEach));
  if (lanes < 32) splits = 1;
  // If a thread stays in its columns, it reads an argument that has one row only once.
  const int64_t whole_rows = formula.period / std::gcd(formula.period, lanes * kRun);
  if (splits >= 4 * whole_rows) splits -= splits % whole_rows;
  return {lanes, splits, batch, 1, sums && splits > 1};
}

std::size_t workspace_of(const Formula& formula) {
  const std::size_t each = facts(formula.function).has_axis ? 16 : 8;
  return each * std::popcount(formula.sums) * grid_of(formula).partials();
}

}  // namespace plica::plan
