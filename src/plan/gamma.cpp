#include "plan/gamma.h"

#include <algorithm>
#include <array>

#include "plan/once.h"
#include "plica/math/order_of.h"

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

}  // namespace plica::plan
