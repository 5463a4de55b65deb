// log |Gamma(x)|
#pragma once

#include "plica/math/elementary.h"
#include "plica/math/reflection.h"

namespace plica {
namespace math {

struct Lgamma {
  // weight (log x - 1) + piece: the weight is -1 near zero (DLMF 5.7.3), 0 in the middle, and
  // x - 1/2 for large x (DLMF 5.11.1).
  template <class F>
  PLICA_FN F usual(F x, F excess = F(0)) const {
    const F piece = piecewise<Lgamma>(x, excess, normal_reciprocal(x));
    const Split<F> log_x = split_log(x, F(0));
    const F weight = select(is_large(x), x - F(0.5F), select(is_near_zero(x), F(-1), F(0)));
    return fma(weight, log_x.high - F(1), fma(weight, log_x.low, piece));
  }

  // DLMF 5.5.3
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
