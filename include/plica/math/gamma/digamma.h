// psi(x)
#pragma once

#include "plica/math/core/elementary.h"
#include "plica/math/gamma/reflection.h"

namespace plica {
namespace math {

struct Digamma {
  // Near zero the pole is split off (DLMF 5.5.2); for large x, the logarithm (DLMF 5.11.2).
  // For positive normal x. Within 1 ULP in float and 2 in double.
  template <class F>
  PLICA_FN F usual(F x, F excess = F(0)) const {
    const F reciprocal = rough_reciprocal(x);
    const F piece = piecewise<Digamma>(piece_of(x), x, excess, reciprocal);
    const Split<F> log_x = log_less(x, F(0), ScalarOf<F>());
    const F pole_low = fma(x, reciprocal, F(-1)) * reciprocal;
    const F high = select(is_large(x), log_x.high, select(is_near_zero(x), -reciprocal, F(0)));
    return high + (select(is_large(x), log_x.low, select(is_near_zero(x), pole_low, F(0))) + piece);
  }

  // psi(1 - x) - pi cot(pi x) (DLMF 5.5.4). In double, within 8 ULP of max(|psi(x)|, |psi(1 - x)|).
  template <class F>
  PLICA_FN F reflected(F x) const {
    const Reflection<F> at = reflect(x);
    return with_limits(usual(at.mirrored, at.excess) - pi_cot_pi(at.offset), x, at.offset,
                       limits(x));
  }

  template <class F>
  PLICA_FN Limits<F> limits(F x) const {
    const F nan = F(not_a_number<ScalarOf<F>>());
    const F infinity = F(infinite<ScalarOf<F>>());
    const F opposite_infinity = from_bits(to_bits(-x) | to_bits(infinity));
    return {select(x == F(0), opposite_infinity, nan), infinity, nan};
  }
};

}  // namespace math
}  // namespace plica
