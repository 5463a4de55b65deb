// The gamma functions of any float, for back ends that have no double and may flush subnormals.
// For x < 0 they are within 4 ULP of max(|f(x)|, |f(1 - x)|), or 8 from order 2 up.
#pragma once

#include "plica/math/gamma/digamma.h"
#include "plica/math/gamma/lgamma.h"
#include "plica/math/gamma/order.h"
#include "plica/math/gamma/trigamma.h"

namespace plica {
namespace math {

// zeta(s, a) for a > 0, as a^-s times a sum from 1 (DLMF 25.11.43). It is cut off at 1e-10.
PLICA_FN Scaled hurwitz_zeta(PLICA_CONSTANT const FloatOrder& order, FloatPair a) {
  constexpr int kShifts = 6;
  const Scaled inverse = normalised(ratio(FloatPair{1, 0}, a), 0);
  Scaled leading = inverse;
  PLICA_NO_UNROLL
  for (int bit = order.top_bit >> 1; bit != 0; bit >>= 1) {
    leading = product(leading, leading);
    if ((order.power & bit) != 0) leading = product(leading, inverse);
  }

  FloatPair sum = {1, 0};
  PLICA_NO_UNROLL
  for (int k = 1; k <= kShifts; ++k) {
    const FloatPair z = plus(a, FloatPair{static_cast<float>(k), 0});
    const FloatPair base = ratio(a, z);
    FloatPair term = base;
    PLICA_NO_UNROLL
    for (int bit = order.top_bit >> 1; bit != 0; bit >>= 1) {
      term = product(term, term);
      if ((order.power & bit) != 0) term = product(term, base);
    }
    if (k == kShifts) {
      const float t = 1 / z.high;
      const float rest =
          t * horner(t * t, order.tail[0], order.tail[1], order.tail[2], order.tail[3]);
      const FloatPair integral = ratio(z, FloatPair{static_cast<float>(order.power - 1), 0});
      term = product(term, plus(integral, two_sum(0.5F, rest)));
    }
    sum = plus(sum, term);
  }
  return product(leading, Scaled{sum, 0});
}

// Below 2^-100 in size, each function is its pole to well within a rounding.
PLICA_FN bool is_tiny(float x) { return (to_bits(x) & 0x7FFFFFFFU) - 1 < (27U << 23); }

constexpr PLICA_CONSTANT int kLift = 149;

// |x| 2^kLift for tiny x.
PLICA_FN float lifted(float x) {
  const U32 size = to_bits(x) & 0x7FFFFFFFU;
  return size < (1U << 23) ? static_cast<float>(size) : from_bits(size + (U32{kLift} << 23));
}

PLICA_FN bool has_sign(float x) { return to_bits(x) >> 31 != 0; }

PLICA_FN float gamma_in_float(Lgamma lgamma, PLICA_CONSTANT const FloatOrder& /*order*/, float x) {
  if (is_tiny(x)) {
    const Split<float> log_x = split_log(lifted(x), static_cast<float>(kLift));
    return -(log_x.high + log_x.low);
  }
  if (is_usual(x)) return lgamma.usual(x);
  // DLMF 5.5.3. For large arguments, `usual` leaves the rounding of 1 - x to us.
  const Reflection<float> at = reflect(x);
  const Split<float> log_sin = log_sin_pi(at.offset);
  const float slope = is_large(at.mirrored) ? split_log(at.mirrored, 0.0F).high : 0.0F;
  const FloatPair large = two_sum(-log_sin.high, -lgamma.usual(at.mirrored, at.excess));
  const float value = large.high + (fma(slope, at.excess, large.low) - log_sin.low);
  return with_limits(value, x, at.offset, lgamma.limits(x));
}

PLICA_FN float gamma_in_float(Digamma digamma, PLICA_CONSTANT const FloatOrder& /*order*/,
                              float x) {
  if (is_tiny(x)) return packed((has_sign(x) ? 1.0F : -1.0F) / lifted(x), kLift);
  if (is_usual(x)) return digamma.usual(x);
  // DLMF 5.5.4. The cotangent can be twice the result, so it is worked in pairs.
  const Reflection<float> at = reflect(x);
  const float r = at.offset;
  const FloatPair zero = product(two_sum(1.0F, -2 * r), two_sum(1.0F, 2 * r));
  const FloatPair rest = two_sum(1.0F, r * r * Elementary<float>::cot_series(r * r));
  const FloatPair cot = ratio(product(zero, rest), FloatPair{-r, 0});
  const float value = plus(cot, FloatPair{digamma.usual(at.mirrored, at.excess), 0}).high;
  return with_limits(value, x, r, digamma.limits(x));
}

struct AnyOrder {};

// Order n >= 1, as (-1)^s n! zeta(s, x) (DLMF 25.11.12). For x > 0, within 4 ULP.
PLICA_FN float gamma_in_float(AnyOrder /*function*/, PLICA_CONSTANT const FloatOrder& order,
                              float x) {
  const float sign = (order.power & 1) != 0 ? -1.0F : 1.0F;  // (-1)^s
  const float infinity = infinite<float>();
  if (is_tiny(x)) return has_sign(x) ? infinity : sign * infinity;
  // Past these ends every order has overflowed, or from 2 up underflowed.
  const float least = two_to<float>(-70);
  const float most = two_to<float>(80);

  const Reflection<float> at = reflect(x);
  Scaled sum;
  if (is_usual(x)) {
    sum = hurwitz_zeta(order, FloatPair{min(max(x, least), most), 0});
  } else if (at.offset == 0 || !(abs(x) < infinity)) {
    return with_limits(0.0F, x, 0.0F,
                       Limits<float>{sign * infinity, sign * 0.0F, not_a_number<float>()});
  } else {
    // The sum over all integers, less its terms left of x.
    const float near = max(abs(at.offset), least);
    sum = plus(hurwitz_zeta(order, FloatPair{near, 0}), sign,
               hurwitz_zeta(order, two_sum(1.0F, -near)));
    if (at.offset < 0) sum.value = times_exactly(sum.value, sign);
    sum = plus(sum, -sign, hurwitz_zeta(order, two_sum(1.0F, -x)));
  }
  const FloatPair factorial = {order.factorial.value.high, order.factorial.value.low};
  return packed(product(sum.value, factorial).high, sum.exponent + order.factorial.exponent);
}

PLICA_FN float gamma_in_float(Trigamma trigamma, PLICA_CONSTANT const FloatOrder& order, float x) {
  if (!is_usual(x) || is_tiny(x)) return gamma_in_float(AnyOrder{}, order, x);
  return x < two_to<float>(100) ? trigamma.usual(x) : packed(1 / (x * two_to<float>(-64)), -64);
}

}  // namespace math
}  // namespace plica
