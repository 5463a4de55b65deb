#pragma once

#include "plica/math/core/exp_log.h"

namespace plica::math {

// log(above / below) for positive, finite doubles, to 2^-56 of itself (DLMF 4.6.4).
template <class F>
PLICA_ROUTINE Split<F> long_log(F above, F below) {
  const NearOne<F> first = log_argument(above);
  const NearOne<F> second = log_argument(below);
  const F m = first.mantissa;
  const F shift = rint((m - second.mantissa) * F(1.3));  // so that a ratio near 1 has no exponent
  const F near = second.mantissa * power_of_two(shift);
  const F exponent = (first.exponent - second.exponent) + shift;
  const Split<F> sum = two_sum(m, near);
  const F over_sum = normal_reciprocal(sum.high);
  const F s = (m - near) * over_sum;
  const F s_low = fma(-s, sum.low, fma(-s, sum.high, m - near)) * over_sum;
  const F t = s * s;
  const F rest = fma(s * t, SeriesOf<F>::atanh(t), fma(s_low, t, s_low) * F(2));
  const Split<F> large = two_sum(exponent * F(Elementary<double>::ln2_high()), s + s);
  return {large.high, rest + fma(exponent, F(Elementary<double>::ln2_low()), large.low)};
}

}  // namespace plica::math
