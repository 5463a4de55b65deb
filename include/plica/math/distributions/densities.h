// What the log densities share. A density can be large, so its logarithm can cancel against the
// deviance. The plain formula in pairs of doubles then takes over.
#pragma once

#include "plica/math/catalogue/tiers.h"
#include "plica/math/differences/stirling_pairs.h"
#include "plica/math/distributions/deviance.h"

namespace plica::math {

// The log density at a boundary where a power `exponent` of x vanishes, unless that power is 0.
template <class D>
PLICA_FN D at_boundary(D exponent) {
  return select(exponent < 0, D(kInfinity), D(-kInfinity));
}

// The limit of a log density that leaves for infinity, or gathers where `gathers`.
template <class F, class Test>
PLICA_FN F degenerate_density(Test has_limit, Test gathers) {
  return nan_unless(has_limit, select(gathers, infinity<F>(), -infinity<F>()));
}

// in[i] - 1
template <class F>
PLICA_FN F less_one(const F* in, int i) {
  return plus_low(in[i] - F(1), F(1), low_part(in, i));
}

// The densities themselves are in closed form, so that dual numbers give every derivative of a CDF
// that includes one by x.

// From here on the deviances are the more accurate. Below, their derivatives cancel near x = 0.
inline constexpr double kLeastShapeForDeviance = 8;

// At x = 0, it has the value and the first two derivatives of x^power.
template <class F>
PLICA_FN F power_at_zero(F x, F power) {
  const F steep = x * F(kMostDouble) * F(kMostDouble);
  const F rising =
      select(power < F(1), steep, select(power == F(1), x, select(power == F(2), x * x, F(0))));
  return select(power > F(0), rising, select(power == F(0), F(1), inverse(abs(x))));
}

// What underflows has no derivative either, however steep its logarithm is.
template <class F>
PLICA_FN F density_from_log(F logarithm) {
  return select(logarithm > F(-746), exp(logarithm), F(0));
}

}  // namespace plica::math
