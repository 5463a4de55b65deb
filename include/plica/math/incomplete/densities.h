// The densities of the gamma and beta distributions in closed form, so that dual numbers give every
// higher derivative of the incomplete functions that includes one by x. The shapes are finite and
// positive.
#pragma once

#include "plica/math/distributions/beta.h"
#include "plica/math/distributions/gamma.h"
#include "plica/math/incomplete/families.h"

namespace plica::math {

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

// x^(a - 1) exp(-x) / Gamma(a) for x >= 0. The absolute error of its log becomes a relative one.
template <class F>
PLICA_FN F density_of(GammaTails /*family*/, const F* in) {
  const F a = in[0];
  const F x = in[1];
  const F rest = (log(a) - shifted_lgamma_rise(F(0), a)) - x;
  const F at_unit_rate[3] = {x, a, F(1)};
  const F logarithm = select(a >= F(kLeastShapeForDeviance) && x > F(kBroad.least),
                             GammaDensity::value(at_unit_rate).value, fma(a - F(1), log(x), rest));
  return select(x == F(0), power_at_zero(x, a - F(1)) * exp(rest), density_from_log(logarithm));
}

// x^(a - 1) (1 - x)^(b - 1) / B(a, b) for x from 0 to 1, likewise.
template <class F>
PLICA_FN F density_of(BetaTails /*family*/, const F* in) {
  const F a = in[0];
  const F b = in[1];
  const F x = in[2];
  const F less = select(a < b, a, b);
  const F more = select(a < b, b, a);
  const F lbeta =
      log1p(less / more) - log(less) + F(0.5) * log1p(less) - log_arrangements(less, more);
  const F by_a = (a - F(1)) * log(x);
  const F by_b = (b - F(1)) * log1p(-x, F(1) - x).value;
  const F reordered[3] = {x, a, b};
  const F logarithm = select(less >= F(kLeastShapeForDeviance) && x > F(kBroad.least),
                             BetaDensity::value(reordered).value, by_a + by_b - lbeta);
  const auto at_zero = x == F(0);
  const F power = power_at_zero(select(at_zero, x, F(1) - x), select(at_zero, a, b) - F(1));
  const F at_end = power * exp(min(F(709), select(at_zero, by_b, by_a) - lbeta));
  return select(at_zero || x == F(1), at_end, density_from_log(logarithm));
}

}  // namespace plica::math
