#include "gamma/plan.h"

#include <algorithm>
#include <array>

#include "core/once.h"
#include "plica/math/gamma/order_of.h"

namespace plica::plan {

const math::Order<double>& order_constants(int order) {
  static std::array<Once<math::Order<double>>, math::kMaxOrder + 1> known;
  return known[order].get([order](auto& constants) { constants = math::order_of(order); });
}

math::FloatOrder float_order(int order) {
  if (order < 1) return {};
  const math::Order<double>& wide = order_constants(order);
  const auto high = static_cast<float>(wide.factorial);
  math::FloatOrder narrow = {wide.power,
                             wide.top_bit,
                             {{high, static_cast<float>(wide.factorial - high)},
                              static_cast<int>(wide.factorial_exponent)},
                             {}};
  std::copy_n(wide.tail, math::kFloatTailTerms, narrow.tail);
  return narrow;
}

Layout layout_of(const Gamma& gamma, int64_t element_size) {
  constexpr int64_t kShortestGammaRow = 5;  // shorter ones waste threads on their ragged ends
  Axes axes = gamma.axes;
  Axis row = take_innermost(axes);
  if (!axes.empty() && row.size < std::min(kShortestGammaRow, axes.back().size))
    std::swap(row, axes.back());
  Layout layout(gamma.in, gamma.out, element_size, piece_size(element_size), row);
  layout.add(axes);
  layout.interleave(row.in_stride);
  return layout;
}

}  // namespace plica::plan
