// log |Gamma(x)|
#pragma once

#include "plica/math/core/elementary.h"
#include "plica/math/gamma/reflection.h"

namespace plica {
namespace math {

struct Lgamma {
  // The piece is joined by -log x near zero (DLMF 5.7.3), and by (x - 1/2) (log x - 1) for large x
  // (DLMF 5.11.1). For positive normal x. Within 0.9 ULP in float and 2 in double.
  template <class F>
  PLICA_FN F usual(F x, F excess = F(0)) const {
    return in_piece(piece_of(x), x, excess);
  }

  template <class F>
  PLICA_FN F in_piece(typename Lane<F>::Bits number, F x, F excess) const {
    const F piece = piecewise<Lgamma>(number, x, excess, rough_reciprocal(x));
    const F large = select(is_large(x), F(1), F(0));
    const Split<F> log_x = log_less(x, large, ScalarOf<F>());
    const F weight = select(is_large(x), x, select(is_near_zero(x), F(-1), F(0)));
    const F shift = large * F(-0.5F);
    return fma(weight, log_x.high, fma(weight + shift, log_x.low, fma(shift, log_x.high, piece)));
  }

  // Reflection (DLMF 5.5.3). In double, within 8 ULP of max(|lgamma(x)|, |lgamma(1 - x)|).
  template <class F>
  PLICA_FN F reflected(F x) const {
    const Reflection<F> at = reflect(x);
    const Split<F> log_sin = log_sin_pi(at.offset);
    const F value = (-log_sin.high - usual(at.mirrored, at.excess)) - log_sin.low;
    return with_limits(value, x, at.offset, limits(x));
  }

  template <class F>
  PLICA_FN Limits<F> limits(F /*x*/) const {
    const F infinity = F(infinite<ScalarOf<F>>());
    return {infinity, infinity, infinity};
  }
};

}  // namespace math
}  // namespace plica
