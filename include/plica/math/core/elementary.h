// plica's own log, sine and cotangent, so that every back end rounds alike.
#pragma once

#include "plica/math/core/pair_sum.h"
#include "plica/math/generated/coefficients_float.h"

namespace plica {
namespace math {

// The stored exponent of a positive normal number, less its bias. It avoids a conversion from
// integers, which AVX2 lacks at 64 bits and GPUs run at an eighth of their rate.
template <class F>
PLICA_FN F exponent_of(typename Lane<F>::Bits bits) {
  using T = ScalarOf<F>;
  const T whole = two_to<T>(Format<T>::kFractionBits);
  return from_bits((bits >> Format<T>::kFractionBits) | to_bits(F(whole))) -
         F(whole + T(Format<T>::kBias));
}

// 1 / x for positive normal x. Where that is subnormal, it may be 0.
template <class F>
PLICA_FN F normal_reciprocal(F x) {
  return F(1) / x;
}

// The same within 1 ULP.
template <class F>
PLICA_FN F rough_reciprocal(F x) {
  return F(1) / x;
}

#if defined(PLICA_ON_DEVICE)
PLICA_FN float rough_reciprocal(float x) {
  float rough;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(rough) : "f"(x));
  return rough;
}

// The steps of a division, without its branch for subnormals.
PLICA_FN float normal_reciprocal(float x) {
  const float rough = rough_reciprocal(x);
  return fma(rough, fma(-x, rough, 1.0F), rough);
}
#endif

#if defined(PLICA_ON_DEVICE) && !defined(PLICA_ROUNDS_AS_HOST)
PLICA_FN double normal_reciprocal(double x) {
  double rough;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(rough) : "d"(x));
  const double error = fma(-x, rough, 1.0);
  return fma(rough, fma(error, error, error), rough);
}

PLICA_FN double rough_reciprocal(double x) { return normal_reciprocal(x); }
#endif

// 2^k, for whole k among the exponents of normal numbers.
template <class F>
PLICA_FN F power_of_two(F k) {
  using T = ScalarOf<F>;
  const T whole = two_to<T>(Format<T>::kFractionBits);
  return from_bits(to_bits(k + F(whole + T(Format<T>::kBias))) << Format<T>::kFractionBits);
}

// x 2^k for any whole k, overflowing or underflowing only where the product does.
template <class F>
PLICA_FN F scaled(F x, F k) {
  using T = ScalarOf<F>;
  const F reach = F(T(2 * Format<T>::kBias - 4));
  const F clamped = min(max(k, -reach), reach);
  const F first = rint(clamped * F(0.5F));
  return x * power_of_two(first) * power_of_two(clamped - first);
}

// log m for m from sqrt(1/2) to sqrt(2). In float a plain polynomial, within 10 ULP.
template <class F>
PLICA_FN F log_near_one(F m, float /*format*/) {
  const F t = m - F(1);
  return t * Elementary<float>::log_series(t);
}

// In double, the series of atanh (DLMF 4.6.4). Within 4 ULP.
template <class F, class T>
PLICA_FN F log_near_one(F m, T /*format*/) {
  const F s = (m - F(1)) * normal_reciprocal(m + F(1));
  const F t = s * s;
  return s * fma(t, Elementary<T>::log_series(t), F(2));
}

// mantissa 2^exponent, with the mantissa from sqrt(1/2) to sqrt(2).
template <class F>
struct NearOne {
  F mantissa;
  F exponent;
};

// For positive normal x.
template <class F>
PLICA_FN NearOne<F> near_one(F x) {
  const auto one = to_bits(F(1));
  const auto rebased = to_bits(x) + (one - to_bits(F(0.70710677F)));
  return {from_bits(to_bits(x) - (rebased & to_bits(F(infinite<ScalarOf<F>>()))) + one),
          exponent_of<F>(rebased)};
}

// log(x / 2^shift) for positive normal x, with log_near_one's error. The high part is exact.
template <class F>
PLICA_FN Split<F> split_log(F x, F shift) {
  using T = ScalarOf<F>;
  const NearOne<F> parts = near_one(x);
  const F exponent = parts.exponent - shift;
  return {exponent * F(Elementary<T>::ln2_high()),
          fma(exponent, F(Elementary<T>::ln2_low()), log_near_one(parts.mantissa, T()))};
}

// log x - whole for positive normal x, to a fifth of a ULP of 1. The difference is 1 or more in
// size.
template <class F>
PLICA_FN Split<F> log_less(F x, F whole, float /*format*/) {
  using Constants = Elementary<float>;
  const NearOne<F> parts = near_one(x);
  const F t = parts.mantissa - F(1);
  const F binades = fma(parts.exponent, F(Constants::ln2_high()), -whole);
  const F high = binades + t;
  const F lost = fma(parts.exponent, F(Constants::ln2_low()), (binades - high) + t);
  return {high, fma(t * t, Constants::log_tail(t), lost)};
}

// To one ULP of 1.
template <class F, class T>
PLICA_FN Split<F> log_less(F x, F whole, T /*format*/) {
  const Split<F> log_x = split_log(x, F(0));
  return {log_x.high - whole, log_x.low};
}

// log |sin(pi r) / pi| for 0 < |r| <= 1/2, from a polynomial for the sine. Within 2 ULP.
template <class F>
PLICA_FN Split<F> log_sin_pi(F r) {
  using T = ScalarOf<F>;
  const F lifted = abs(r) * F(two_to<T>(64));  // r may be subnormal
  const F t = r * r;
  return split_log(fma(lifted * t, Elementary<T>::sin_series(t), lifted), F(64));
}

// pi r cot(pi r) for |r| <= 1/2, as a polynomial with the zero at 1/2 as a factor. Within 2 ULP.
template <class F>
PLICA_FN F pi_r_cot_pi(F r) {
  const F t = r * r;
  const F zero = fma(F(-4) * r, r, F(1));
  return fma(zero * t, Elementary<ScalarOf<F>>::cot_series(t), zero);
}

// pi cot(pi r) for 0 < |r| <= 1/2. Within 3 ULP.
template <class F>
PLICA_FN F pi_cot_pi(F r) {
  return pi_r_cot_pi(r) / r;
}

}  // namespace math
}  // namespace plica
