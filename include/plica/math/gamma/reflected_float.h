// The reflected gamma functions of a float, worked in double. They need no table and one division,
// which takes a third of the time of the routines for a double. The error is absolute, a few times
// 1e-15, and that is enough at the floats nearest to the negative roots.
#pragma once

#include "plica/math/gamma/digamma.h"
#include "plica/math/gamma/lgamma.h"
#include "plica/math/gamma/polygamma.h"
#include "plica/math/gamma/trigamma.h"
#include "plica/math/generated/coefficients_double.h"

namespace plica {
namespace math {

// log(a / b) as 2 atanh(above / below) + exponent log 2, for positive normal a and b.
template <class F>
struct LogOfRatio {
  F above;
  F below;
  F exponent;

  static PLICA_FN LogOfRatio of(F a, F b) {
    // The difference of the bits is that of the logarithms to within 0.09.
    const auto one = to_bits(F(1));
    const auto binade =
        (to_bits(a) - to_bits(b) + to_bits(F(1.5))) & to_bits(F(infinite<ScalarOf<F>>()));
    const F near_b = from_bits(to_bits(a) - binade + one);
    return {near_b - b, near_b + b, exponent_of<F>(binade)};
  }

  // The logarithm, given 1 / below.
  PLICA_FN F value(F inverse) const {
    const F s = above * inverse;
    const F t = s * s;
    return fma(exponent, F(Stirling::ln2()), s * fma(t, Stirling::atanh_series(t), F(2)));
  }
};

// DLMF 5.5.3 and 5.11.1, at 1 - x shifted up by four.
template <class F>
PLICA_FN F reflected_float(Lgamma /*function*/, F x) {
  const F r = abs(x - rint(x));
  const F sine = fma(r * (r * r), Elementary<double>::sin_series(r * r), r);
  const F w = F(5) - x;
  const F outer = (F(1) - x) * (F(4) - x);
  const auto shifts = LogOfRatio<F>::of(outer * (outer + F(2)), sine);
  const auto log_w = LogOfRatio<F>::of(w, F(Stirling::e()));
  const F both = shifts.below * log_w.below;
  const F inverse = normal_reciprocal(both * w);
  const F t = inverse * both;
  const F over_both = inverse * w;
  const F rest = fma(-t, Stirling::lgamma_series(t * t), F(-Stirling::lgamma_constant()));
  return fma(x - F(4.5), log_w.value(over_both * shifts.below),
             shifts.value(over_both * log_w.below)) +
         rest;
}

// DLMF 5.5.4 and 5.11.2, shifted likewise.
template <class F>
PLICA_FN F reflected_float(Digamma /*function*/, F x) {
  const F r = x - rint(x);
  const F w = F(5) - x;
  const F outer = (F(1) - x) * (F(4) - x);
  const F product = outer * (outer + F(2));
  const F shifts = fma(x, F(-4), F(10)) * (outer + F(1));  // over product
  const auto log_w = LogOfRatio<F>::of(w, F(1));
  const F poles = product * r;
  const F both = poles * log_w.below;
  const F inverse = normal_reciprocal(both * w);
  const F t = inverse * both;
  const F over_both = inverse * w;
  const F rest = t * fma(t, Stirling::digamma_series(t * t), F(0.5));
  const F fractions = fma(shifts, r, pi_r_cot_pi(r) * product);
  return fma(-fractions, over_both * log_w.below, log_w.value(over_both * poles)) - rest;
}

// DLMF 5.15.6. The poles' term is at least nine times the other, so that one can be rough.
template <class F>
PLICA_FN F reflected_float(Trigamma /*function*/, F x) {
  const F r = x - rint(x);
  const F sine = fma(r * (r * r), Elementary<double>::sin_series(r * r), r);
  const F square = sine * sine;
  const F z = F(1) - x;
  const F inverse = normal_reciprocal(square * z);
  const F t = inverse * square;
  return fma(inverse, z, -t * Stirling::trigamma_series(t));
}

template <class Function>
inline constexpr bool kReflectsFloats = true;
template <>
inline constexpr bool kReflectsFloats<Polygamma<double>> = false;

// What `function.reflected` gives for a T, with x widened to double.
template <class T, class Function, class F>
PLICA_FN F reflected_in_double(const Function& function, F x) {
  if constexpr (sizeof(T) == 4 && kReflectsFloats<Function>) {
    return with_limits(reflected_float(function, x), x, x - rint(x), function.limits(x));
  } else {
    return function.reflected(x);
  }
}

}  // namespace math
}  // namespace plica
