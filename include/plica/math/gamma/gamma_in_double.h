// The gamma routines for back ends that have a double.
#pragma once

#include "plica/math/gamma/digamma.h"
#include "plica/math/gamma/lgamma.h"
#include "plica/math/gamma/negative_roots.h"
#include "plica/math/gamma/polygamma.h"
#include "plica/math/gamma/reflected_float.h"
#include "plica/math/gamma/trigamma.h"
#include "plica/math/generated/coefficients_double.h"

namespace plica {
namespace math {

// Polygamma of a positive float, worked in double. The spare bits make low words needless, and the
// spare range lets one division serve all shifts and n! ride along inside the powers.
// Within 2 ULP of a float up to n = 8, then 4.
template <class F>
PLICA_FN F polygamma_of_float(const Order<double>& order, F x) {
  constexpr int kShifts = 3;  // truncation error below 3e-8
  constexpr int kTerms = 5;
  const F z[kShifts + 1] = {x, x + F(1), x + F(2), x + F(3)};
  const F first_pair = z[0] * z[1];
  const F second_pair = z[2] * z[3];
  const F inverse = normal_reciprocal(first_pair * second_pair) * F(order.root);
  const F over_first = inverse * second_pair;
  const F over_second = inverse * first_pair;
  const F base[kShifts + 1] = {over_first * z[1], over_first * z[0], over_second * z[3],
                               over_second * z[2]};

  F term[kShifts + 1] = {base[0], base[1], base[2], base[3]};
  PLICA_NO_UNROLL
  for (int bit = order.top_bit >> 1; bit != 0; bit >>= 1) {
    PLICA_UNROLL
    for (int k = 0; k <= kShifts; ++k) term[k] = term[k] * term[k];
    if ((order.power & bit) == 0) continue;
    PLICA_UNROLL
    for (int k = 0; k <= kShifts; ++k) term[k] = term[k] * base[k];
  }
  // A diverging tail has a negligible weight, unless its power overflowed: then the result has too.
  const F tail = abs(zeta_tail<kTerms>(order, z[3], base[3] * F(order.over_root)));
  return fma(tail, term[3], (term[0] + term[1]) + term[2]) * F(order.root_rest);
}

template <class Function>
inline constexpr bool kIsLgamma = false;
template <>
inline constexpr bool kIsLgamma<Lgamma> = true;

// These three take one float or double.
template <class T, class Function>
PLICA_FN T usual(const Function& function, T x) {
  if constexpr (sizeof(T) == 4 && !kReflectsFloats<Function>) {
    return static_cast<float>(polygamma_of_float<double>(function.order, x));
  } else {
    return function.usual(x);
  }
}

// For a float, the special cases are picked in float, which a GPU does at a quarter of the cost.
template <class T, class Function>
PLICA_FN T reflected(const Function& function, T x) {
  if constexpr (sizeof(T) == 4 && kReflectsFloats<Function>) {
    const auto value = static_cast<float>(reflected_float(function, double{x}));
    return with_limits(value, x, x - rint(x), function.limits(x));
  } else {
    const double value = function.reflected(double{x});
    if constexpr (kIsLgamma<Function>) {
      if (is_beside_root(x, value)) return lgamma_beside_root(x);
    }
    return static_cast<T>(value);
  }
}

// The function at any x, within the bound of its `usual` or `reflected` part.
template <class T, class Function>
PLICA_FN T gamma_of_one(const Function& function, T x) {
  return is_usual(x) ? usual(function, x) : reflected(function, x);
}

}  // namespace math
}  // namespace plica
