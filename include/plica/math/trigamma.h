// psi'(x)
#pragma once

#include "plica/math/elementary.h"
#include "plica/math/reflection.h"

namespace plica {
namespace math {

struct Trigamma {
  // Near zero, 1 / x^2 + piece (DLMF 5.15.5); for large x, (1 + piece) / x (DLMF 5.15.8).
  template <class F>
  PLICA_FN F usual(F x) const {
    const F reciprocal = F(1) / x;
    const F piece = piecewise<Trigamma>(x, F(0), reciprocal);
    // Squaring doubles the reciprocal's rounding error, so one factor takes twice its residual.
    const F residual = fma(-x, reciprocal, F(1));
    const F corrected = fma(residual + residual, reciprocal, reciprocal);
    return select(is_large(x), fma(piece, reciprocal, reciprocal),
                  select(is_near_zero(x), fma(corrected, reciprocal, piece), piece));
  }

  // DLMF 5.15.6, with 1 / sin^2 written as 1 + cot^2.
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
