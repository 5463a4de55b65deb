// Works out the constants of polygamma's order.
#pragma once

#include "plica/math/gamma/polygamma.h"
#include "plica/math/generated/coefficients_double.h"

namespace plica::math {

// (-1)^s n! as a running product in two doubles, rounded once. Polygamma's bound covers this file.
PLICA_FN void fill_factorial(int n, Order<double>& order) {
  Split<double> product = {n % 2 == 0 ? -1.0 : 1.0, 0};
  int exponent = 0;
  for (int k = 2; k <= n; ++k) {
    product = times<double>(product, k);
    const auto shift = static_cast<int>(exponent_of<double>(to_bits(abs(product.high))));
    product = times(product, two_to<double>(-shift));
    exponent += shift;
  }
  order.factorial = product.high + product.low;
  order.factorial_exponent = exponent;
  const int root_exponent = (exponent + order.power / 2) / order.power;
  order.root = two_to<double>(root_exponent);
  order.over_root = two_to<double>(-root_exponent);
  order.root_rest = order.factorial * two_to<double>(exponent - root_exponent * order.power);
}

// Differentiating in r gives C(s + 1) = (c^2 + pi^2) C'(s) / s, from C(1) = c.
PLICA_FN void fill_cotangent_polynomial(Order<double>& order) {
  const double pi_squared = Elementary<double>::pi_squared();
  order.cot[0] = 1;
  for (int s = 1; s < order.power; ++s) {
    for (int i = (s + 1) / 2; i >= 1; --i) {
      const double own = 2 * i < s ? order.cot[i] * (s - 2 * i) : 0;
      order.cot[i] = fma(order.cot[i - 1] * (s - 2 * i + 2), pi_squared, own) / s;
    }
  }
}

// For n from 1 to kMaxOrder.
PLICA_FN Order<double> order_of(int n) {
  Order<double> order = {};
  order.power = n + 1;
  order.top_bit = 1;
  while (2 * order.top_bit <= order.power) order.top_bit *= 2;
  order.inverse = 1.0 / n;
  double rising = order.power;
  for (int j = 0; j < kTailTerms; ++j) {
    order.tail[j] = kScaledBernoulli[j] * rising;
    rising *= (order.power + 2 * j + 1) * (order.power + 2 * j + 2);
  }
  fill_factorial(n, order);
  fill_cotangent_polynomial(order);
  return order;
}

}  // namespace plica::math
