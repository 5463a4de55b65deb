// psi and its differences at any argument, by reflection (DLMF 5.5.4). In float the arguments are
// positive, as in differences.h.
#pragma once

#include "plica/math/differences/differences.h"

namespace plica::math {

// x less the nearest integer, exactly.
template <class F>
PLICA_FN F offset_of(F x) {
  return x - rint(x);
}

template <class F>
PLICA_FN auto is_odd(F whole) {
  return offset_of(whole * F(0.5F)) != F(0);
}

// sin(pi r) / (pi r) for |r| <= 1/2, as a polynomial in r^2. Within 1.5 ULP.
template <class F>
PLICA_ROUTINE F sinc_pi(F r) {
  return fma(r * r, Elementary<ScalarOf<F>>::sin_series(r * r), F(1));
}

// What reflection takes from psi at x, whose offset is r: pi cot(pi r) for x <= 0, else 0.
template <class F>
PLICA_RARE F digamma_reflection(F x, F r) {
  return select(x > F(0), F(0), pi_cot_pi(r));
}

template <class F>
PLICA_FN F mirrored(F x) {
  return select(x > F(0), x, F(1) - x);
}

// psi(x). For x < 0, within 8 ULP of max(|psi(x)|, |psi(1 - x)|, 1).
template <class F>
PLICA_ROUTINE F digamma_of(F x) {
  if constexpr (!kWide<F>) return digamma_of_positive(x);
  const F direct = digamma_of_positive(mirrored(x));
  return any(x <= F(0)) ? direct - digamma_reflection(x, offset_of(x)) : direct;
}

// psi(x + k) - psi(x) for any signs: digamma_rise between the mirrored ends, plus the cotangents.
template <class F>
PLICA_RARE F reflected_digamma_difference(F x, F k) {
  const F n = x + k;
  const auto both_left = x <= F(0) && n <= F(0);
  const F from = mirrored(x);
  const F to = mirrored(n);
  const F step = select(x > F(0) && n > F(0), k, select(both_left, -k, to - from));
  const auto falls = step < F(0);
  const F rise = digamma_rise(select(falls, to, from), select(falls, -step, step));
  const F poles = digamma_reflection(x, offset_of(x)) -
                  digamma_reflection(n, offset_of(offset_of(x) + offset_of(k)));
  const auto poles_cancel = both_left && offset_of(x) == F(0) && offset_of(k) == F(0);
  return select(falls, -rise, rise) + select(poles_cancel, F(0), poles);
}

// psi(x + k) - psi(x). For x > 0 and k >= 0 it has digamma_rise's bound. Else terms may cancel.
template <class F>
PLICA_ROUTINE F digamma_difference(F x, F k) {
  const F rise = digamma_rise(x, k);
  if constexpr (kWide<F>) {
    const auto reflects = x <= F(0) || k < F(0);
    if (any(reflects)) return select(reflects, reflected_digamma_difference(x, k), rise);
  }
  return rise;
}

}  // namespace plica::math
