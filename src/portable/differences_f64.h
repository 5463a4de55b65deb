// What the likelihoods are made of: logarithms near 1, and differences of lgamma and digamma.
// Arguments are shifted up by one, where what Stirling's formula leaves is one polynomial in 1 / z.
#pragma once

#include "portable/coefficients_f64.h"
#include "portable/elementary.h"

namespace plica::portable {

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
  return choose(valid, value, F(not_a_number<ScalarOf<F>>()));
}

// For finite x > 0, which may be subnormal.
template <class F>
PLICA_FN Split<F> any_split_log(F x) {
  const auto small = x < F(least_normal<ScalarOf<F>>());
  return split_log(choose(small, x * F(two_to<ScalarOf<F>>(64)), x), choose(small, F(64), F(0)));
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
  const NearOne<F> parts = near_one(choose(small, one_plus_u * F(two_to<T>(64)), one_plus_u));
  const F exponent = choose(near, F(0), parts.exponent - choose(small, F(64), F(0)));

  const F f = choose(near, u, parts.mantissa - F(1));
  const F s = f * inverse(f + F(2));
  const F excess = s * mul_add(s * s, SeriesOf<F>::atanh(s * s), -f);
  const F value = mul_add(exponent, F(Elementary<T>::ln2_high()),
                          mul_add(exponent, F(Elementary<T>::ln2_low()), excess) + f);
  return {value, choose(near, excess, value - u)};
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
  const F x = -lesser(t, F(T(Format<T>::kBias)));
  const F k = round_even(x * F(SeriesOf<F>::log2_e()));
  const F r =
      mul_add(-k, F(Elementary<T>::ln2_low()), mul_add(-k, F(Elementary<T>::ln2_high()), x));
  const F less_one = r * SeriesOf<F>::expm1(r);
  const F left = scaled(less_one + F(1), k);
  return {left, choose(k == F(0), -less_one, F(1) - left)};
}

template <class F>
PLICA_FN F sigmoid(F z) {
  const F small = decay(magnitude(z)).left;
  return choose(z < F(0), small, F(1)) * inverse(small + F(1));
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
  friend PLICA_FN Secant mul_add(Secant p, Secant t, Secant c) {
    return {mul_add(p.value, t.value, c.value), mul_add(p.slope, t.second, p.value), F(0)};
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
  return mul_add(over_t.slope, second, over_t.value);
}

// The gap log z - psi(z), for z = 1 / t >= 1 (DLMF 5.11.2).
template <class F>
PLICA_FN F gap(F t) {
  return t * SeriesOf<F>::gap(t - F(0.5F));
}

template <class F>
PLICA_FN F gap_slope(F t, F second) {
  const Secant<F> over_t = SeriesOf<F>::gap(Secant<F>(t - F(0.5F), F(1), second - F(0.5F)));
  return mul_add(over_t.slope, second, over_t.value);
}

// psi(x + k) - psi(x) for x > 0 and k >= 0, as a sum of positive terms.
template <class F>
PLICA_FN F digamma_rise(F x, F k) {
  const F t = inverse(x + F(1));
  const F end = inverse(x + k + F(1));
  const F pole = k * inverse(x + k) * inverse(x);
  return mul_add(k * t * end, gap_slope(t, end), log_one_plus(k * t) + pole);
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
  return mul_add(k * t * end, gap_slope(t, end), mul_add(u, inverse(x), excess));
}

// psi'(x) - 1 / x for x > 0.
template <class F>
PLICA_FN F trigamma_excess(F x) {
  const F t = inverse(x + F(1));
  const F over_x = inverse(x);
  return t * mul_add(t, gap_slope(t, t), over_x * over_x);
}

}  // namespace plica::portable
