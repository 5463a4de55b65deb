// Each gamma routine has two parts. `usual` takes positive normal numbers and has no branches.
// `reflected` takes everything else, through 1 - x; back ends queue those elements and run it
// apart.
#pragma once

#include "plica/math/core/lane.h"

namespace plica {
namespace math {

template <class F>
PLICA_FN auto is_usual(F x) {
  using T = ScalarOf<F>;
  return x >= F(least_normal<T>()) && x < F(infinite<T>());
}

template <class F>
struct Reflection {
  F offset;    // x less the nearest integer, exact
  F mirrored;  // 1 - x, rounded
  F excess;    // mirrored - (1 - x)
};

// Infinities and NaN get a harmless stand-in, which keeps table look-ups in range.
template <class F>
PLICA_FN Reflection<F> reflect(F x) {
  const F finite = select(abs(x) < F(infinite<ScalarOf<F>>()), x, F(-0.5F));
  const F mirrored = F(1) - finite;
  return {finite - rint(finite), mirrored, (mirrored - F(1)) + finite};
}

template <class F>
struct Limits {
  F at_pole;
  F at_plus_infinity;
  F at_minus_infinity;
};

template <class F>
PLICA_FN F with_limits(F value, F x, F offset, Limits<F> limits) {
  const F infinity = F(infinite<ScalarOf<F>>());
  const F if_finite = select(offset == F(0), limits.at_pole, value);
  const F if_not =
      select(x > F(0), limits.at_plus_infinity, select(x < F(0), limits.at_minus_infinity, x));
  return select(abs(x) < infinity, if_finite, if_not);
}

}  // namespace math
}  // namespace plica
