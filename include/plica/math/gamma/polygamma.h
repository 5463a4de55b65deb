// The n-th derivative of psi for n >= 2, as (-1)^s n! zeta(s, x) with s = n + 1 (DLMF 25.11.12).
// The first terms of the zeta series are summed, and Euler-Maclaurin gives the rest
// (DLMF 25.11.43).
#pragma once

#include "plica/math/core/elementary.h"
#include "plica/math/gamma/order.h"
#include "plica/math/gamma/reflection.h"

namespace plica {
namespace math {

// z^s zeta(s, z) for large z, by Euler-Maclaurin. Polygamma::kShifts gives the truncation error.
template <int Terms, class F, class T>
PLICA_FN F zeta_tail(PLICA_CONSTANT const Order<T>& order, F z, F reciprocal) {
  const F square = reciprocal * reciprocal;
  F sum = F(order.tail[Terms - 1]);
  PLICA_UNROLL
  for (int j = Terms - 2; j >= 0; --j) sum = fma(sum, square, F(order.tail[j]));
  return fma(z, F(order.inverse), fma(sum, reciprocal, F(0.5F)));
}

// a b, with the rounding error of the product carried in the low word.
template <class F>
PLICA_FN Split<F> times(Split<F> a, F b) {
  const F high = rounded_product(a.high, b);
  return {high, fma(a.low, b, fma(a.high, b, -high))};
}

template <class F>
PLICA_FN Split<F> squared(Split<F> a) {
  const F high = rounded_product(a.high, a.high);
  return {high, fma(a.high + a.high, a.low, fma(a.high, a.high, -high))};
}

// Takes each term from its base to the power s, with or without the low words.
template <bool Exactly, int Count, class F, class T>
PLICA_FN void raise_all(const Order<T>& order, Split<F> (&term)[Count], const F (&base)[Count]) {
  PLICA_NO_UNROLL
  for (int bit = order.top_bit >> 1; bit != 0; bit >>= 1) {
    PLICA_UNROLL
    for (int k = 0; k < Count; ++k) {
      const Split<F> square = squared(term[k]);
      term[k] = {square.high, Exactly ? square.low : F(0)};
    }
    if ((order.power & bit) == 0) continue;
    PLICA_UNROLL
    for (int k = 0; k < Count; ++k) {
      const Split<F> product = times(term[k], base[k]);
      term[k] = {product.high, Exactly ? product.low : F(0)};
    }
  }
}

template <class T>
struct Polygamma {
  // With K shifts and J tail terms the truncation error is below ((J + 1) / (pi e K))^(2J + 2) at
  // every order: 7e-17 here.
  static constexpr PLICA_CONSTANT int kShifts = 6;

  // Up to here the roundings of a power stay within the bound.
  static constexpr int kMostPlainPower = 6;

  Order<T> order;

  // kShifts terms and zeta_tail, for positive normal x. In double, within 8 ULP.
  template <class F>
  PLICA_FN F usual(F unclamped) const {
    // Past these ends every order has overflowed or underflowed.
    const F x = min(max(unclamped, F(two_to<T>(-Format<T>::kBias * 2 / 5))),
                    F(two_to<T>(Format<T>::kBias * 3 / 5)));
    // The exponents of x^-s and n! stay out of the sum, which therefore cannot overflow.
    const F binade = from_bits(to_bits(x) & to_bits(F(infinite<T>())));
    const F s = F(T(order.power));

    F base[kShifts + 1];
    F drift[kShifts + 1];  // the relative error of base: the power multiplies it by s
    Split<F> term[kShifts + 1];
    F reciprocal = F(0);
    PLICA_UNROLL
    for (int k = 0; k <= kShifts; ++k) {
      const F z = x + F(T(k));
      reciprocal = normal_reciprocal(z);
      drift[k] = fma((z - x) - F(T(k)), reciprocal, fma(-z, reciprocal, F(1)));
      base[k] = reciprocal * binade;
      term[k] = {base[k], F(0)};
    }
    if (order.power <= kMostPlainPower) {
      raise_all<false>(order, term, base);
    } else {
      raise_all<true>(order, term, base);
    }

    const F tail = zeta_tail<kTailTerms>(order, x + F(T(kShifts)), reciprocal);
    F low = tail * fma(term[kShifts].high * s, drift[kShifts], term[kShifts].low);
    F high = F(0);
    PLICA_UNROLL
    for (int k = kShifts - 1; k >= 0; --k) {
      low = low + fma(term[k].high * s, drift[k], term[k].low);
      high = high + term[k].high;
    }
    const F sum = fma(tail, term[kShifts].high, high + low);
    const F exponent = fma(-s, exponent_of<F>(to_bits(x)), F(order.factorial_exponent));
    return scaled(sum * F(order.factorial), exponent);
  }

  // Reflection (DLMF 5.15.6). In double, within max(16, 4n) ULP of max(|f(x)|, |f(1 - x)|).
  template <class F>
  PLICA_FN F reflected(F x) const {
    const Reflection<F> at = reflect(x);
    const bool odd_power = (order.power & 1) != 0;
    const F cot = pi_cot_pi(at.offset);
    const F square = cot * cot;
    F sum = F(1);
    PLICA_NO_UNROLL
    for (int i = 1; i <= order.power / 2; ++i) sum = fma(sum, square, F(order.cot[i]));
    if (odd_power) sum = sum * cot;
    const F poles = scaled(sum * F(order.factorial), F(order.factorial_exponent));

    const F infinity = F(infinite<T>());
    const F sign = F(odd_power ? T(-1) : T(1));
    // Where both parts overflow, the poles' is by far the larger.
    const F value = select(abs(poles) < infinity, poles - sign * usual(at.mirrored), poles);
    return with_limits(value, x, at.offset,
                       Limits<F>{sign * infinity, sign * F(0), F(not_a_number<T>())});
  }
};

}  // namespace math
}  // namespace plica
