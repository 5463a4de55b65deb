// The terms of log densities in pairs of doubles, for arguments of any size. Stirling's large terms
// (DLMF 5.11.1) cancel by hand here, because past 1e15 even pairs are too short to subtract them.
#pragma once

#include "plica/math/differences/precise_differences.h"

namespace plica::math {

// From here on, Stirling's series is right to 3e-21 with its first term.
inline constexpr double kLargeShape = 0x1p20;

// Within this of 1, a ratio's logarithm comes from its series.
inline constexpr double kNearOne = 0x1p-12;

// lgamma(z) - z log z + z for z > 0, within 4e-17.
template <class D>
PLICA_RARE DoublePair<D> pair_reduced_lgamma(DoublePair<D> z) {
  if (z.high < kLargeShape) return pair_lgamma(z) - z * pair_log(z) + z;
  const Split<D> constant = {half_log_two_pi<D>(), SeriesOf<D>::half_log_two_pi_low()};
  return pair_log(z) * -0.5 + constant + 1 / z.high / 12;
}

// weight (log(1 + u) - u) for u = surplus / weight within kNearOne of 0, to 2^-64 of itself.
template <class D>
PLICA_RARE DoublePair<D> pair_deviance(DoublePair<D> weight, DoublePair<D> surplus) {
  const DoublePair<D> u = surplus / weight;
  D series = 0;
  PLICA_NO_UNROLL
  for (int power = 8; power > 2; --power) series = 1.0 / power - series * u.high;
  return surplus * u * (DoublePair<D>(series * u.high) - 0.5);
}

// lgamma(x + k) - lgamma(x) for x > 0 and k >= 0, within 8e-17 plus 2^-86 k.
template <class D>
PLICA_RARE DoublePair<D> pair_lgamma_rise(DoublePair<D> x, DoublePair<D> k) {
  const DoublePair<D> end = x + k;
  if (k.high >= x.high * kNearOne) return pair_lgamma(end) - pair_lgamma(x);
  return pair_reduced_lgamma(end) - pair_reduced_lgamma(x) + k * pair_log(end) +
         pair_deviance(x, k);
}

template <class D>
PLICA_FN auto is_near_mode(D x, D shape, D rate) {
  return shape >= kLargeShape && abs(x * rate - shape) < shape * kNearOne;
}

// (shape - 1) log x + shape log(rate) - lgamma(shape), less rate x if is_near_mode. x may be 0 only
// for a shape of 1. Where the result overflows, it is NaN. The densities' bounds cover it.
template <class D>
PLICA_RARE DoublePair<D> pair_gamma_terms(DoublePair<D> x, DoublePair<D> shape,
                                          DoublePair<D> rate) {
  using Pair = DoublePair<D>;
  if (shape.high < kLargeShape)
    return pair_xlogy(shape - 1, x) + shape * pair_log(rate) - pair_lgamma(shape);
  const Pair rest = pair_log(x) + pair_reduced_lgamma(shape);
  if (!is_near_mode(x.high, shape.high, rate.high))
    return shape * (pair_log(x) + pair_log(rate) - pair_log(shape) + 1) - rest;
  const Pair surplus = Pair(x.high) * rate.high - shape + Pair(x.high) * rate.low + rate * x.low;
  return pair_deviance(shape, surplus) - rest;
}

}  // namespace plica::math
