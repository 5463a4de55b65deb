// Gamma(x), its reciprocal and its sign.
//
// Stirling's formula serves z >= 1, with the exponent (z - 1/2) log z - z as a pair of doubles.
// Smaller arguments are shifted up by one, and negative ones reflected (DLMF 5.5.3). The power of
// two stays apart until the end, so nothing overflows early. Tier 1 has the same formula in
// pairs of floats, for positive x. It leaves the factorials, which must be exact, to double.
#pragma once

#include "plica/math/catalogue/entry.h"
#include "plica/math/core/long_log.h"

namespace plica::math {

// above / below 2^exponent
template <class F>
struct GammaParts {
  F above;
  F below;
  F exponent;
};

template <class F>
PLICA_FN F times_two_to(F x, F exponent) {
  if constexpr (kHasBits<F>) return scaled(x, exponent);
  return x;
}

// Gamma(z) / sqrt(2 pi) for 1 <= z <= 200, within 4 ULP. A dual number takes the plain way, with no
// exponent.
template <class F>
PLICA_FN ReducedExponential<F> stirling_formula(F z) {
  const F weight = z - F(0.5);
  const F remainder = lgamma_remainder(inverse(z));
  if constexpr (kHasBits<F>) {
    const Split<F> log_z = long_log(z, F(1));
    const F product = rounded_product(weight, log_z.high);
    const Split<F> large = two_sum(product, -z);
    const F lost = fma(weight, log_z.high, -product) + large.low;
    return ReducedExponential<F>::of(large.high, fma(weight, log_z.low, remainder + lost));
  } else {
    return {exp(fma(weight, log(z), remainder - z)) - F(1), F(0)};
  }
}

// sin(pi x) / pi for finite x, from its offset to the nearest integer. Within 2 ULP.
template <class F>
PLICA_FN F sin_pi_over_pi(F x) {
  const F r = offset_of(x);
  return select(is_odd(rint(x)), -r, r) * sinc_pi(r);
}

// Gamma(x) for any x but a pole, by the method at the top. GammaFamily's bound covers it.
template <class F>
PLICA_RARE GammaParts<F> gamma_parts(F x) {
  const F size = min(F(200), abs(x));  // past that, every result has overflowed or underflowed
  const auto small = size < F(1);
  const auto [fraction, exponent] = stirling_formula(select(small, size + F(1), size));
  const F root_two_pi = F(SeriesOf<F>::root_two_pi());
  F mantissa = fma(fraction, root_two_pi, root_two_pi);
  // Where the result is modest, the exponent joins now, and a factorial is made exact.
  const auto modest = size < F(18.5);
  mantissa = times_two_to(mantissa, select(modest, exponent, F(0)));
  if constexpr (kHasBits<F>) {
    mantissa = select(modest && offset_of(size) == F(0), rint(mantissa), mantissa);
  }
  const F apart = select(modest, F(0), exponent);
  const auto negative = x < F(0);
  const F reflected = sin_pi_over_pi(x) * mantissa * select(small, F(1), size);
  return {select(negative, F(1), mantissa), select(negative, reflected, select(small, x, F(1))),
          select(negative, -apart, apart)};
}

// Gamma(x) or its reciprocal in float, for x from 2^-40 to 34. The exponent is
// (z - 1/2) (log z - 1) + (log(2 pi) - 1) / 2 + the remainder. Over all floats, the worst error
// is 1.5 ULP, at x = 2.5873687.
template <bool Reciprocal, class F>
PLICA_FN F gamma_in_floats(F x) {
  using Constants = Elementary<float>;
  const auto small = x < F(1);
  const F z = select(small, x + F(1), x);
  const F over_z = inverse(z);
  // log z - 1, by the series of atanh (DLMF 4.6.4).
  const auto [m, binades] = near_one(z);
  const F f = m - F(1);
  const F over_sum = inverse(m + F(1));
  const F s = f * over_sum;
  const F s_low = fma(-s, f, fma(F(-2), s, f)) * over_sum;
  const F t = s * s;
  const F whole = fma(binades, F(Constants::ln2_high()), F(-1));
  const F high = fma(F(2), s, whole);
  const F tail = fma(s * t, horner(t, 2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9, 2.0F / 11),
                     fma(F(2), fma(s_low, t, s_low), fma(F(2), s, whole - high)));
  const F low = fma(binades, F(Constants::ln2_low()), tail);

  const F weight = z - F(0.5F);
  const F product = weight * high;
  // What x + 1 lost counts psi(z) times, which is close to z - 3/2.
  const F shift = select(small, (x - (z - F(1))) * (x - F(0.5F)), F(0));
  const F lost = fma(weight, high, -product) + (shift + F(SeriesOf<F>::half_log_two_pi_low()));
  const F rest = fma(weight, low, fma(over_z, SeriesOf<F>::lgamma_closely(over_z - F(0.5F)), lost));
  const F constant = half_log_two_pi<F>() - F(0.5F);
  const F k = rint(((product + constant) + rest) * F(SeriesOf<F>::log2_e()));
  const F reduced = (fma(-k, F(Constants::ln2_high()), product) + constant) +
                    fma(-k, F(Constants::ln2_low()), rest);

  const F r = Reciprocal ? -reduced : reduced;
  const F fraction = r * SeriesOf<F>::expm1(r);
  const F shifted_by = select(small, x, F(1));
  if constexpr (Reciprocal) return fma(fraction, shifted_by, shifted_by) * power_of_two(-k);
  const F over = inverse(shifted_by);
  const F error = fma(-shifted_by, over, F(1));
  return fma(fma(error, fraction, error) + fraction, over, over) * power_of_two(k);
}

// A negative integer, or -inf.
template <class F>
PLICA_FN auto is_negative_pole(F x) {
  return x < F(0) && x == rint(x);
}

struct GammaFamily : Elementwise {
  static constexpr Bound kBound = {2, 8, false};
  static constexpr bool kGradientsInDouble = true;
  static constexpr Domain kDomains[] = {{kWholeLine, {kModerate.least, 34}, kWholeLine}};

  template <class F>
  static PLICA_FN auto is_usual(const F* in) {
    if constexpr (!kWide<F>) return in[0] != rint(in[0]);
    return Elementwise::is_usual(in);
  }
};

// Gamma(x), as the quotient of gamma_parts. Its derivative is Gamma(x) psi(x).
struct Gamma : GammaFamily {
  static constexpr Example kExample = {{-0.5}, -3.544907701811032};

  template <class F>
  static PLICA_FN F value(const F* in) {
    if constexpr (kWide<F>) {
      const auto [above, below, exponent] = gamma_parts(in[0]);
      return nan_unless(!is_negative_pole(in[0]), times_two_to(above / below, exponent));
    } else {
      return gamma_in_floats<false>(in[0]);
    }
  }

  template <class F>
  static PLICA_FN void gradients(const F* in, F* out, unsigned /*wanted*/) {
    out[0] = value(in) * digamma_of(in[0]);
  }
};

// 1 / Gamma(x), as the inverse quotient. It is 0 at the poles.
struct ReciprocalGamma : GammaFamily {
  static constexpr Example kExample = {{0.5}, 0.5641895835477563};

  template <class F>
  static PLICA_FN F value(const F* in) {
    if constexpr (kWide<F>) {
      const auto [above, below, exponent] = gamma_parts(in[0]);
      return select(is_negative_pole(in[0]), F(0), times_two_to(below / above, -exponent));
    } else {
      return gamma_in_floats<true>(in[0]);
    }
  }

  // On the left it is Gamma(1 - x) sin(pi x) / pi, which is smooth through the poles of Gamma.
  template <class F>
  static PLICA_FN void gradients(const F* in, F* out, unsigned /*wanted*/) {
    const F x = in[0];
    const auto left = x < F(0.5);
    const F z = select(left, F(1) - x, x);
    const auto [above, below, exponent] = gamma_parts(z);
    const F psi = digamma_of_positive(z);
    const F r = offset_of(x);
    const F cosine = select(is_odd(rint(x)), F(-1), F(1)) * sinc_pi(r) * pi_r_cot_pi(r);
    const F derivative = select(left, above / below * fma(-sin_pi_over_pi(x), psi, cosine),
                                select(z < infinity<F>(), -psi * (below / above), F(0)));
    out[0] = times_two_to(derivative, select(left, exponent, -exponent));
  }
};

// The sign of Gamma(x), which for x < 0 is that of sin(pi x). It is exact.
struct GammaSign : GammaFamily {
  static constexpr Example kExample = {{-0.5}, -1};
  static constexpr bool kValueInDouble = true;

  template <class F>
  static PLICA_FN F value(const F* in) {
    const F x = in[0];
    const auto flipped = select(is_odd(rint(x)), -offset_of(x), offset_of(x)) < F(0);
    const auto negative = (x < F(0) && flipped) || (x == F(0) && F(1) / x < F(0));
    return nan_unless(!is_negative_pole(x), select(negative, F(-1), F(1)));
  }

  template <class F>
  static PLICA_FN void gradients(const F* /*in*/, F* out, unsigned /*wanted*/) {
    out[0] = F(0);
  }
};

}  // namespace plica::math
