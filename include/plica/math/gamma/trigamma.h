// psi'(x)
#pragma once

#include "plica/math/core/elementary.h"
#include "plica/math/gamma/reflection.h"

namespace plica {
namespace math {

struct Trigamma {
  // Near zero, 1 / x^2 + piece (DLMF 5.15.5); for large x, (1 + piece) / x (DLMF 5.15.8).
  // For positive normal x. Within 1 ULP in float and 2 in double.
  template <class F>
  PLICA_FN F usual(F unclamped) const {
    using T = ScalarOf<F>;
    const F x = max(unclamped, F(two_to<T>(-Format<T>::kBias / 2 - 2)));  // where it has overflowed
    const F reciprocal = F(1) / x;
    const F piece = piecewise<Trigamma>(piece_of(x), x, F(0), reciprocal);
    const F residual = fma(-x, reciprocal, F(1));
    const F rest = fma((residual + residual) * reciprocal, reciprocal, piece);
    return select(is_large(x), fma(piece + residual, reciprocal, reciprocal),
                  select(is_near_zero(x), fma(reciprocal, reciprocal, rest), piece));
  }

  // Reflection (DLMF 5.15.6), with 1 / sin^2 written as 1 + cot^2. In double, within 8 ULP.
  template <class F>
  PLICA_FN F reflected(F x) const {
    using T = ScalarOf<F>;
    const Reflection<F> at = reflect(x);
    const F cot = pi_cot_pi(at.offset);
    const F value = fma(cot, cot, F(Elementary<T>::pi_squared()) - usual(at.mirrored));
    return with_limits(value, x, at.offset, limits(x));
  }

  template <class F>
  PLICA_FN Limits<F> limits(F /*x*/) const {
    return {F(infinite<ScalarOf<F>>()), F(0), F(not_a_number<ScalarOf<F>>())};
  }
};

}  // namespace math
}  // namespace plica
