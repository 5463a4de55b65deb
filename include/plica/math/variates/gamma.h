// Draws of the gamma distribution at rate 1, and their derivative by the shape.
#pragma once

#include "plica/math/catalogue/sampler.h"
#include "plica/math/generated/coefficients_draws.h"

namespace plica::math {

// x 2^fraction, for a fraction within 1/2.
template <class F>
PLICA_FN F times_near_one(F x, F fraction) {
  const F r = plus_binades(fraction, F(0));
  return fma(x, r * SeriesOf<F>::expm1(r), x);
}

// x 2^(power + shift) for any power and a whole shift, within 2 ULP.
template <class F>
PLICA_FN F times_exp2(F x, F power, F shift = F(0)) {
  const F reach = F(4 * Format<ScalarOf<F>>::kBias);
  const F kept = max(-reach, min(reach, power));
  const F whole = rint(kept);
  return scaled(times_near_one(x, kept - whole), whole + shift);
}

// A power of two is held times this, so that it is finite at the least shape.
inline constexpr float kPowerUnit = 0x1p64F;

// factor 2^power(), which keeps a draw that would underflow. If there is none, both parts are NaN.
template <class F>
struct GammaVariate {
  F factor;
  F units;

  [[nodiscard]] PLICA_FN F power() const { return units * F(kPowerUnit); }
};

// Marsaglia and Tsang's method (2000), for a finite a > 0. Below 1 it draws at a + 1, and
// multiplies by U^(1 / a). With y = z / sqrt(9 d), the terms of their test up to y^2 cancel on
// paper. The rest is at least -y^4 / (4 min(1, 1 + y)), which spares most draws the logarithms.
template <class F>
PLICA_ROUTINE GammaVariate<F> gamma_variate(F a, Source<F> source) {
  const auto is_small = a < F(1);
  const F d = a + select(is_small, F(2.0 / 3), F(-1.0 / 3));
  const F variance = quotient(F(1.0 / 9), d);
  struct {
    BitsOf<F> attempt;
    F y;
    F spare;
  } at = {BitsOf<F>(0), F(not_a_number<ScalarOf<F>>()), F(1)};
  iterate(at, [&] {
    const Block<F> u = uniforms(source, at.attempt);
    const F y = normal_variate(u.at[0], u.at[1], variance);
    const F chance = abs(u.at[2]);
    const F cube = (d * y) * (y * y);
    F found = nan_unless((F(1) - chance) * min(F(1), y + F(1)) > cube * (y * F(0.75F)), y);
    at.attempt = at.attempt + BitsOf<F>(1);
    const auto may_go_on = isnan(at.y) && at.attempt < source.attempts;
    when(may_go_on && isnan(found), found, [&] {
      const F rest = fma(y * y, fma(y, F(-1.0 / 3), F(0.5)), log1p(y, y + F(1)).nonlinear);
      found = select(y > F(-1) && log(chance) < d * (rest * F(3)), y, found);
    });
    at = {at.attempt, select(isnan(at.y), found, at.y), select(isnan(at.y), u.at[3], at.spare)};
    return may_go_on && isnan(found);
  });
  const F y = at.y;
  const F base = y + F(1);
  GammaVariate<F> found = {
      select(y > F(-0.125F), fma(d, y * fma(y, y + F(3), F(3)), d), d * base * (base * base)),
      nan_unless(!isnan(y), F(0))};
  when(is_small, found.units, [&] {
    const F unit = F(-SeriesOf<F>::log2_e() / kPowerUnit);
    found.units =
        found.units + select(is_small, quotient(exponential_variate(at.spare) * unit, a), F(0));
  });
  return found;
}

// The derivative by a of the logarithm of a draw x, at a fixed chance of a smaller one. With
// L = log(x / (a + 1)) and m = log x - psi(a + 1), it is K / a, where K is
//
//   a >= 4 and |L| <= 1      a polynomial in L and 1 / (a + 1)
//   else x < max(a, 3/2)     -m S - dS/da, for the series S of the lower tail (DLMF 8.7.1)
//   else                     (a m + 1 - a dD/da / D) / D, for the upper one's fraction (DLMF 8.9.2)
//
// Within 4e-6 in float and 1e-13 in double.
template <class F>
PLICA_WHOLE F gamma_log_derivative(F a, GammaVariate<F> draw) {
  constexpr int kSeriesTerms = kWide<F> ? 32 : 16;
  constexpr int kFractionTerms = kWide<F> ? 48 : 10;
  const F t = inverse(a + F(1));
  const F ratio = draw.factor * t;
  const F logarithm = plus_binades(draw.power(), log1p(ratio - F(1), ratio).value);
  const auto is_far = a < F(4) || abs(logarithm) > F(1);
  F found = F(0);
  when(!is_far, found, [&] { found = DrawSeries<ScalarOf<F>>::log_derivative(logarithm, t); });
  when(is_far, found, [&] {
    const F x = times_exp2(draw.factor, draw.power());
    const F m = logarithm + digamma_remainder(t);
    const auto is_low = x < max(a, F(1.5F));
    F far = F(0);
    when(is_far && is_low, far, [&] {
      F sum = F(1);
      F fall = F(0);
      PLICA_UNROLL
      for (int k = kSeriesTerms; k > 0; --k) {
        const F over = rough_reciprocal(a + F(k));
        fall = (x * over) * fma(sum, over, fall);
        sum = fma(x * over, sum, F(1));
      }
      far = fma(-m, sum, fall);
    });
    when(is_far && !is_low, far, [&] {
      F below = (x - a) + F(2 * kFractionTerms + 1);
      F fall = F(1);
      PLICA_UNROLL
      for (int k = kFractionTerms; k > 0; --k) {
        const F over = rough_reciprocal(below);
        const F step = F(k) * over;
        fall = fma(step, fma((F(k) - a) * over, fall, F(-1)), F(1));
        below = fma(step, a - F(k), (x - a) + F(2 * k - 1));
      }
      const F over = rough_reciprocal(below);
      far = select(is_low, far, fma(a, fma(fall, over, m), F(1)) * over);
    });
    found = select(is_far, far, found);
  });
  return found / a;
}

// The first of two gamma variates over their sum, and the second likewise.
template <class F>
PLICA_FN Chances<F> shares_of(GammaVariate<F> first, GammaVariate<F> second) {
  const auto first_leads = first.units > second.units;
  const F lead = select(first_leads, first.factor, second.factor) * F(0.5F);
  const F other = times_exp2(select(first_leads, second.factor, first.factor) * F(0.5F),
                             -abs(first.units - second.units) * F(kPowerUnit));
  const F less = min(lead, other) / (lead + other);
  const auto first_is_less = select(first_leads, lead, other) < select(first_leads, other, lead);
  return {select(first_is_less, less, F(1) - less), select(first_is_less, F(1) - less, less)};
}

}  // namespace plica::math
