// Differences of lgamma and its derivatives, without cancellation.
//
// An argument x is shifted to z = x + 1. There each function is its first asymptotic terms
// (DLMF 5.11) plus a small remainder, which is one polynomial in t = 1 / z. The large terms of a
// difference are merged by hand, and the remainders by divided differences of the polynomial.
#pragma once

#include "plica/math/core/exp_log.h"

namespace plica::math {

// A polynomial's value at one point, and its divided difference between that and a second.
template <class F>
struct Secant {
  F value;
  F slope;
  F second;

  template <class T>
  PLICA_FN explicit Secant(T constant) : value(F(constant)), slope(F(0)), second(F(0)) {}
  PLICA_FN Secant(F at, F divided, F other) : value(at), slope(divided), second(other) {}

  // The remainders' polynomials are centred on 1/2.
  static PLICA_FN Secant between(F t, F other) { return {t - F(0.5F), F(1), other - F(0.5F)}; }

  // One step of Horner's rule, where `t` holds the two points.
  friend PLICA_FN Secant fma(Secant p, Secant t, Secant c) {
    return {fma(p.value, t.value, c.value), fma(p.slope, t.second, p.value), F(0)};
  }
};

template <class F>
PLICA_FN F half_log_two_pi() {
  return F(SeriesOf<F>::half_log_two_pi());
}

// lgamma(z) - (z - 1/2) log z + z - log(2 pi) / 2, for z = 1 / t >= 1.
// Within 3 ULP in double and 20 in float.
template <class F>
PLICA_ROUTINE F lgamma_remainder(F t) {
  return t * SeriesOf<F>::lgamma(t - F(0.5F));
}

// Its divided difference in t, for both points in (0, 1]. Within 1000 ULP, at worst near t = 1.
template <class F>
PLICA_ROUTINE F lgamma_remainder_slope(F t, F other) {
  const Secant<F> over_t = SeriesOf<F>::lgamma(Secant<F>::between(t, other));
  return fma(over_t.slope, other, over_t.value);
}

// log z - psi(z), for z = 1 / t >= 1. Within 3 ULP.
template <class F>
PLICA_ROUTINE F digamma_remainder(F t) {
  return t * SeriesOf<F>::digamma(t - F(0.5F));
}

// That at 1 / t less that at 1 / end, which lies k further. Within 48 ULP, at worst near t = 1.
template <class F>
PLICA_ROUTINE F digamma_remainder_fall(F t, F k, F end) {
  const Secant<F> over_t = SeriesOf<F>::digamma(Secant<F>::between(t, end));
  return k * t * end * fma(over_t.slope, end, over_t.value);
}

// psi(x) for x > 0, within 4 ULP of max(|psi(x)|, 1).
template <class F>
PLICA_ROUTINE F digamma_of_positive(F x) {
  return log1p(x) - digamma_remainder(inverse(x + F(1))) - inverse(x);
}

// psi(x + k) - psi(x) for x > 0 and k >= 0, as a sum of positive terms.
// Within 5 ULP in double and 12 in float.
template <class F>
PLICA_ROUTINE F digamma_rise(F x, F k) {
  const F t = inverse(x + F(1));
  const F pole = quotient(quotient(k, x + k), x);
  return digamma_remainder_fall(t, k, inverse(x + k + F(1))) + (log1p(k * t) + pole);
}

// log x - psi(x), less the same at n = x + k. x and n are positive, k of any sign. Within 16 ULP.
template <class F>
PLICA_ROUTINE F log_less_digamma_fall(F x, F k, F n) {
  const F t = inverse(x + F(1));
  const F over_n = inverse(n);
  const F u = k * over_n * t;
  // k / (x n) + log(1 - u), with the first order taken out of the logarithm.
  const F nonlinear = log1p(-u, x * t * ((n + F(1)) * over_n)).nonlinear;
  return digamma_remainder_fall(t, k, inverse(n + F(1))) + fma(u, inverse(x), nonlinear);
}

// psi'(x) - 1 / x for x > 0. Within 8 ULP.
template <class F>
PLICA_ROUTINE F trigamma_less_inverse(F x) {
  const F t = inverse(x + F(1));
  const F over_x = inverse(x);
  return t * fma(t, SeriesOf<F>::trigamma(t - F(0.5F)), over_x * over_x);
}

// That at x less that at n = x + k, for x > 0 and k >= 0. Within 10 ULP.
template <class F>
PLICA_ROUTINE F trigamma_less_inverse_fall(F x, F k, F n) {
  const F t = inverse(x + F(1));
  const F end = inverse(n + F(1));
  const F over_x = inverse(x);
  const F over_n = inverse(n);
  const Secant<F> over_square = SeriesOf<F>::trigamma(Secant<F>::between(t, end));
  const F remainders = fma(over_square.slope, end * end, over_square.value * (t + end));
  const F share = k * end;
  const F poles =
      fma(share * over_n, fma(over_x, over_x + over_n + F(1), over_n), share * over_x * over_x);
  return t * fma(share, remainders, poles);
}

// lgamma(x + k + 1) - lgamma(x + 1) + k log(scale), for x, k >= 0. Each term has a factor k.
template <class F>
PLICA_ROUTINE F scaled_lgamma_rise(F x, F k, F scale) {
  const F z = x + F(1);
  const F t = inverse(z);
  const F end = z + k;
  const F over_end = inverse(end);
  const Log1p<F> growth = log1p(k * t, end * t);
  const F remainders = k * t * over_end * lgamma_remainder_slope(t, over_end);
  return fma(k, log(end * scale),
             fma(z, growth.nonlinear, fma(F(-0.5F), growth.value, -remainders)));
}

// That at a scale of 1. Within 128 ULP of max(|result|, k), at worst for tiny x and k.
template <class F>
PLICA_FN F shifted_lgamma_rise(F x, F k) {
  return scaled_lgamma_rise(x, k, F(1));
}

// lgamma(a + b + 1) - lgamma(a + 1) - lgamma(b + 1) + log(a + 1) / 2, for 0 <= a <= b. The caller
// has a logarithm that the last term can join. Within 6 ULP of max(|result|, 1).
template <class F>
PLICA_ROUTINE F log_arrangements(F a, F b) {
  const F over_a = inverse(a + F(1));
  const F over_b = inverse(b + F(1));
  const F remainders =
      lgamma_remainder(inverse(a + b + F(1))) - lgamma_remainder(over_a) - lgamma_remainder(over_b);
  return fma(a, log1p(b * over_a),
             fma(b + F(0.5F), log1p(a * over_b), remainders + (F(1) - half_log_two_pi<F>())));
}

}  // namespace plica::math
