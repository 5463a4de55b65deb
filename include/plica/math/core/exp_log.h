// exp, expm1, log and log1p, with the roots and reciprocals that go with them.
//
// In double they take any number. In float, where they are the bulk of a likelihood's time, the
// logarithms, `inverse` and `root` take positive normal numbers only.
#pragma once

#include "plica/math/core/control.h"
#include "plica/math/core/elementary.h"
#include "plica/math/generated/coefficients_double.h"

namespace plica::math {

template <class F>
using SeriesOf = LikelihoodSeries<ScalarOf<F>>;

template <class F>
inline constexpr bool kWide = sizeof(ScalarOf<F>) == 8;

// Dual numbers have no bits to take apart. They overload what does that.
template <class F, class = void>
inline constexpr bool kHasBits = false;

template <class F>
inline constexpr bool kHasBits<F, decltype(void(sizeof(typename Lane<F>::Bits)))> = true;

template <class F>
PLICA_FN F infinity() {
  return F(infinite<ScalarOf<F>>());
}

template <class F, class Test>
PLICA_FN F nan_unless(Test valid, F value) {
  return select(valid, value, F(not_a_number<ScalarOf<F>>()));
}

template <class F>
PLICA_FN auto isnan(F x) {
  return x != x;  // NOLINT(misc-redundant-expression)
}

// 1 / x and sqrt(x), within 1 ULP.
template <class F>
PLICA_FN F inverse(F x) {
  return F(1) / x;
}

template <class F>
PLICA_FN F root(F x) {
  return sqrt(x);
}

#if defined(PLICA_ON_DEVICE) && defined(PLICA_ROUNDS_AS_HOST)
// Correctly rounded from 2^-100 to 2^125, without the branches for other numbers.
PLICA_FN float inverse(float x) { return normal_reciprocal(x); }

PLICA_FN float root(float x) {
  float over;
  asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(over) : "f"(x));
  const float rough = x * over;
  return fma(fma(-rough, rough, x), over * 0.5F, rough);
}
#elif defined(PLICA_ON_DEVICE)
// One instruction each.
PLICA_FN float inverse(float x) { return rough_reciprocal(x); }

PLICA_FN float root(float x) {
  float result;
  asm("sqrt.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
}
#endif

// a / b, with the error of `inverse` and one rounding. In double, b may be subnormal.
template <class F>
PLICA_FN F quotient(F a, F b) {
  if constexpr (kWide<F>) return a / b;
  return a * inverse(b);
}

// Like near_one. In double it also takes the rest: the exponent is then -inf, inf or NaN.
template <class F>
PLICA_FN NearOne<F> log_argument(F x) {
  if constexpr (kWide<F>) {
    const F least = F(least_normal<double>());
    if (any(!(x >= least && x < infinity<F>()))) {
      const auto finite = x > F(0) && x < infinity<F>();
      const NearOne<F> parts =
          near_one(select(finite, select(x < least, x * F(two_to<double>(64)), x), F(1)));
      const F limit = select(x == F(0), -infinity<F>(), nan_unless(x > F(0), x));
      return {parts.mantissa,
              select(finite, parts.exponent - select(x < least, F(64), F(0)), limit)};
    }
  }
  return near_one(x);
}

// exponent log 2 + rest. Both parts of log 2 would turn an infinite exponent into NaN.
template <class F>
PLICA_FN F plus_binades(F exponent, F rest) {
  using Constants = Elementary<ScalarOf<F>>;
  return fma(exponent, F(Constants::ln2_high() + Constants::ln2_low()), rest);
}

// log x, by a polynomial near 1. Within 4 ULP in double and 10 in float.
template <class F>
PLICA_ROUTINE F log(F x) {
  const NearOne<F> parts = log_argument(x);
  return plus_binades(parts.exponent, log_near_one(parts.mantissa, ScalarOf<F>()));
}

template <class F>
struct Log1p {
  F value;      // log(1 + u)
  F nonlinear;  // log(1 + u) - u
};

// log(1 + f) - f for f from -1/2 to 1, by the series of atanh (DLMF 4.6.4). Within 5 ULP.
template <class F>
PLICA_FN F log1p_nonlinear(F f) {
  const F s = f * inverse(f + F(2));
  return s * fma(s * s, SeriesOf<F>::atanh(s * s), -f);
}

// The caller gives u and 1 + u, each to its own relative accuracy. The value is within 2 ULP.
template <class F>
PLICA_ROUTINE Log1p<F> log1p(F u, F one_plus_u) {
  const auto near = one_plus_u > F(0.5F) && one_plus_u < F(2);
  const NearOne<F> parts = log_argument(one_plus_u);
  const F f = select(near, u, parts.mantissa - F(1));
  const F nonlinear = log1p_nonlinear(f);
  const F value = plus_binades(select(near, F(0), parts.exponent), nonlinear + f);
  return {value, select(near, nonlinear, value - u)};
}

// log(1 + u) for u >= -1/2. Within 3 ULP in double and 10 in float.
template <class F>
PLICA_ROUTINE F log1p(F u) {
  if constexpr (kWide<F>) {
    return log1p(u, u + F(1)).value;
  } else {
    const NearOne<F> parts = near_one(u + F(1));
    const F f = select(parts.exponent == F(0), u, parts.mantissa - F(1));
    return plus_binades(parts.exponent, f * Elementary<float>::log_series(f));
  }
}

template <class F>
struct Exponential {
  F value;     // exp(x)
  F less_one;  // exp(x) - 1
};

// exp(high + low) as (1 + fraction) 2^exponent, by a polynomial. The bound of exp covers it.
template <class F>
struct ReducedExponential {
  F fraction;
  F exponent;

  static PLICA_FN ReducedExponential of(F high, F low) {
    using Constants = Elementary<ScalarOf<F>>;
    const F k = rint((high + low) * F(SeriesOf<F>::log2_e()));
    const F r = fma(-k, F(Constants::ln2_high()), high) + fma(-k, F(Constants::ln2_low()), low);
    return {r * SeriesOf<F>::expm1(r), k};
  }
};

// A polynomial within half a binade. exp is within 1.5 ULP and expm1 within 5. In float, x is at
// most 88, and a result that would be subnormal is 0.
template <class F>
PLICA_ROUTINE Exponential<F> exponential(F x) {
  const F reach = F(kWide<F> ? 800 : 88);
  const auto [fraction, k] =
      ReducedExponential<F>::of(kWide<F> ? max(-reach, min(reach, x)) : max(-reach, x), F(0));
  const F value = kWide<F> ? scaled(fraction + F(1), k) : (fraction + F(1)) * power_of_two(k);
  return {value, select(k == F(0), fraction, value - F(1))};
}

template <class F>
PLICA_FN F exp(F x) {
  return exponential(x).value;
}

template <class F>
PLICA_FN F expm1(F x) {
  return exponential(x).less_one;
}

// A probability and its complement, each to its own relative accuracy.
template <class F>
struct Chances {
  F p;
  F q;
};

// 1 / (1 + exp(-logit)) and its complement, for any logit. Within 4 ULP where they are normal.
template <class F>
PLICA_ROUTINE Chances<F> sigmoids(F logit) {
  const F odds = exp(select(logit < F(0), logit, -logit));
  const F larger = inverse(odds + F(1));
  return {select(logit < F(0), odds * larger, larger), select(logit < F(0), larger, odds * larger)};
}

// log(1 + exp(x)) for any x. Within 3 ULP in double and 12 in float, where it is normal.
template <class F>
PLICA_ROUTINE F softplus(F x) {
  return select(x < F(0), F(0), x) + log1p(exp(select(x < F(0), x, -x)));
}

}  // namespace plica::math
