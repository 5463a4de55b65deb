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

}  // namespace plica::math
