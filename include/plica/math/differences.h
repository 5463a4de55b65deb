// What the likelihoods are made of: logarithms near 1, and differences of lgamma and digamma.
// Arguments are shifted up by one, where what Stirling's formula leaves is one polynomial in 1 / z.
#pragma once

#include "plica/math/coefficients_double.h"
#include "plica/math/elementary.h"

namespace plica::math {

template <class F>
using SeriesOf = LikelihoodSeries<ScalarOf<F>>;

template <class F>
PLICA_FN F inverse(F x) {
  return F(1) / x;
}

#if defined(__CUDACC__)
// Within 1 ULP, at a third of the instructions of a division.
PLICA_FN float inverse(float x) {
  float result;
  asm("rcp.approx.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
}
#endif

template <class F>
PLICA_FN F infinity() {
  return F(infinite<ScalarOf<F>>());
}

template <class F, class Test>
PLICA_FN F nan_unless(Test valid, F value) {
  return select(valid, value, F(not_a_number<ScalarOf<F>>()));
}

// For finite x > 0, which may be subnormal.
template <class F>
PLICA_FN Split<F> any_split_log(F x) {
  const auto small = x < F(least_normal<ScalarOf<F>>());
  return split_log(select(small, x * F(two_to<ScalarOf<F>>(64)), x), select(small, F(64), F(0)));
}

template <class F>
PLICA_FN F any_log(F x) {
  const Split<F> parts = any_split_log(x);
  return parts.high + parts.low;
}

template <class F>
struct LogOnePlus {
  F value;   // log(1 + u)
  F excess;  // log(1 + u) - u
};

// The caller gives u and 1 + u, each to its own relative accuracy. DLMF 4.6.4.
template <class F>
PLICA_FN LogOnePlus<F> log_one_plus(F u, F one_plus_u) {
  using T = ScalarOf<F>;
  const auto near = one_plus_u > F(0.5F) && one_plus_u < F(2);
  const auto small = one_plus_u < F(least_normal<T>());
  const NearOne<F> parts = near_one(select(small, one_plus_u * F(two_to<T>(64)), one_plus_u));
  const F exponent = select(near, F(0), parts.exponent - select(small, F(64), F(0)));

  const F f = select(near, u, parts.mantissa - F(1));
  const F s = f * inverse(f + F(2));
  const F excess = s * fma(s * s, SeriesOf<F>::atanh(s * s), -f);
  const F value = fma(exponent, F(Elementary<T>::ln2_high()),
                      fma(exponent, F(Elementary<T>::ln2_low()), excess) + f);
  return {value, select(near, excess, value - u)};
}

template <class F>
PLICA_FN F log_one_plus(F u) {
  return log_one_plus(u, u + F(1)).value;
}

template <class F>
struct Decay {
  F left;  // exp(-t)
  F gone;  // 1 - exp(-t)
};

// For t >= 0.
template <class F>
PLICA_FN Decay<F> decay(F t) {
  using T = ScalarOf<F>;
  const F x = -min(t, F(T(Format<T>::kBias)));
  const F k = rint(x * F(SeriesOf<F>::log2_e()));
  const F r = fma(-k, F(Elementary<T>::ln2_low()), fma(-k, F(Elementary<T>::ln2_high()), x));
  const F less_one = r * SeriesOf<F>::expm1(r);
  const F left = scaled(less_one + F(1), k);
  return {left, select(k == F(0), -less_one, F(1) - left)};
}

template <class F>
PLICA_FN F sigmoid(F z) {
  const F small = decay(abs(z)).left;
  return select(z < F(0), small, F(1)) * inverse(small + F(1));
}

// A polynomial's value at one point, and its divided difference between that and a second.
template <class F>
struct Secant {
  F value;
  F slope;
  F second;

  template <class T>
  PLICA_FN explicit Secant(T constant) : value(F(constant)), slope(F(0)), second(F(0)) {}
  PLICA_FN Secant(F at, F divided, F other) : value(at), slope(divided), second(other) {}

  // One step of Horner's rule, where `t` holds the two points.
  friend PLICA_FN Secant fma(Secant p, Secant t, Secant c) {
    return {fma(p.value, t.value, c.value), fma(p.slope, t.second, p.value), F(0)};
  }
};

// lgamma(z) - (z - 1/2) log z + z - log(2 pi) / 2, for z = 1 / t >= 1 (DLMF 5.11.1).
template <class F>
PLICA_FN F stirling(F t) {
  return t * SeriesOf<F>::stirling(t - F(0.5F));
}

template <class F>
PLICA_FN F stirling_slope(F t, F second) {
  const Secant<F> over_t = SeriesOf<F>::stirling(Secant<F>(t - F(0.5F), F(1), second - F(0.5F)));
  return fma(over_t.slope, second, over_t.value);
}

// The gap log z - psi(z), for z = 1 / t >= 1 (DLMF 5.11.2).
template <class F>
PLICA_FN F gap(F t) {
  return t * SeriesOf<F>::gap(t - F(0.5F));
}

template <class F>
PLICA_FN F gap_slope(F t, F second) {
  const Secant<F> over_t = SeriesOf<F>::gap(Secant<F>(t - F(0.5F), F(1), second - F(0.5F)));
  return fma(over_t.slope, second, over_t.value);
}

// psi(x + k) - psi(x) for x > 0 and k >= 0, as a sum of positive terms.
template <class F>
PLICA_FN F digamma_rise(F x, F k) {
  const F t = inverse(x + F(1));
  const F end = inverse(x + k + F(1));
  const F pole = k * inverse(x + k) * inverse(x);
  return fma(k * t * end, gap_slope(t, end), log_one_plus(k * t) + pole);
}

// The gap at x less the gap at n = x + k. Both are positive, and k has either sign.
template <class F>
PLICA_FN F gap_fall(F x, F k, F n) {
  const F t = inverse(x + F(1));
  const F end = inverse(n + F(1));
  const F over_n = inverse(n);
  const F u = k * over_n * t;
  // k / (x n) + log(1 - u), with the first order taken out of the logarithm.
  const F excess = log_one_plus(-u, x * t * ((n + F(1)) * over_n)).excess;
  return fma(k * t * end, gap_slope(t, end), fma(u, inverse(x), excess));
}

// psi'(x) - 1 / x for x > 0.
template <class F>
PLICA_FN F trigamma_excess(F x) {
  const F t = inverse(x + F(1));
  const F over_x = inverse(x);
  return t * fma(t, gap_slope(t, t), over_x * over_x);
}

}  // namespace plica::math
