#include "formula/plan.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace plica::plan {
namespace {

constexpr int64_t kMostJoined = 1 << 14;

}  // namespace

int64_t Operands::append(const SharedAxes& all, std::uint64_t chosen) {
  const std::size_t first = axes.size();
  int64_t count = 1;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const SharedAxis& axis = all[i];
    if ((chosen >> i & 1) == 0 || axis.size == 1) continue;
    count *= axis.size;
    const auto continues = [&](int64_t outer, int64_t inner) {
      return outer == __int128_t{inner} * axis.size;
    };
    if (axes.size() > first && std::ranges::equal(axes.back().strides, axis.strides, continues)) {
      axes.back() = {axes.back().size * axis.size, axis.strides};
    } else {
      axes.push_back(axis);
    }
  }
  return count;
}

void Formula::arrange(const SharedAxes& all, std::uint64_t summed_axes) {
  axes = {};
  summed = inner = period = 1;
  if (summed_axes == 0) {
    // With no order to keep, the elements go as the first output lies in memory.
    const int lead = kFirstOutput + std::countr_zero(wanted);
    SharedAxes sorted = all;
    std::ranges::sort(sorted, std::greater(),
                      [lead](const SharedAxis& axis) { return std::abs(axis.strides[lead]); });
    batch = append(sorted, ~std::uint64_t{0});
    if (!axes.empty()) period = axes.back().size;
    return;
  }
  const std::uint64_t outer = facts(function).has_axis
                                  ? ~std::uint64_t{0}
                                  : ~std::uint64_t{0} >> std::countl_zero(summed_axes);
  batch = append(all, outer & ~summed_axes);
  summed = append(all, summed_axes);
  inner = append(all, ~outer);
  for (std::size_t i = all.size(); i-- > 0;) {
    if (period > 1 && (i == 0 || period * all[i].size > kMostJoined)) break;
    period *= all[i].size;
  }
}

int Formula::closed_form() const {
  const unsigned forms = (tail & math::kLogTail) != 0 ? 0 : facts(function).closed_forms;
  int found = kMostArguments - 1;
  while (found >= 0 && (orders[found] == 0 || (forms >> found & 1U) == 0)) --found;
  return found;
}

std::pair<int, int> two_arguments(Orders orders, int first) {
  const auto next = [&] {
    return static_cast<int>(std::ranges::find_if(orders, std::identity()) - orders.begin());
  };
  first = first < 0 ? next() : first;
  --orders[first];
  return {first, next()};
}

}  // namespace plica::plan
