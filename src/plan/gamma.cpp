#include "plan/gamma.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "plan/once.h"
#include "plica/math/gamma_in_double.h"

namespace plica::plan {
namespace {

using Order = math::Order<double>;

void fill_factorial(int n, Order& order) {
  math::Split<double> product = {n % 2 == 0 ? -1.0 : 1.0, 0};
  int exponent = 0;
  for (int k = 2; k <= n; ++k) {
    product = math::times<double>(product, k);
    const int shift = std::ilogb(product.high);
    product = {std::ldexp(product.high, -shift), std::ldexp(product.low, -shift)};
    exponent += shift;
  }
  order.factorial = product.high + product.low;
  order.factorial_exponent = exponent;
  const int root_exponent = (exponent + order.power / 2) / order.power;
  order.root = std::ldexp(1.0, root_exponent);
  order.over_root = 1 / order.root;
  order.root_rest = std::ldexp(order.factorial, exponent - root_exponent * order.power);
}

void fill_tail(Order& order) {
  double rising = order.power;
  for (int j = 0; j < math::kTailTerms; ++j) {
    order.tail[j] = math::kScaledBernoulli[j] * rising;
    rising *= (order.power + 2 * j + 1) * (order.power + 2 * j + 2);
  }
}

// Differentiating in r gives C(s + 1) = (c^2 + pi^2) C'(s) / s, from C(1) = c.
void fill_cotangent_polynomial(Order& order) {
  const double pi_squared = math::Elementary<double>::pi_squared();
  order.cot[0] = 1;
  for (int s = 1; s < order.power; ++s) {
    for (int i = (s + 1) / 2; i >= 1; --i) {
      const double own = 2 * i < s ? order.cot[i] * (s - 2 * i) : 0;
      order.cot[i] = std::fma(order.cot[i - 1] * (s - 2 * i + 2), pi_squared, own) / s;
    }
  }
}

}  // namespace

const Order& order_constants(int order) {
  static std::array<Once<Order>, math::kMaxOrder + 1> known;
  return known[order].get([order](Order& constants) {
    constants.power = order + 1;
    constants.top_bit = static_cast<int>(std::bit_floor(static_cast<unsigned>(order + 1)));
    constants.inverse = 1.0 / order;
    fill_factorial(order, constants);
    fill_tail(constants);
    fill_cotangent_polynomial(constants);
  });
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
