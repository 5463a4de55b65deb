// The parts that the incomplete gamma and beta functions share. F is a lane of doubles, or of dual
// numbers over them, which give the gradients by the shapes.
//
// A method computes the smaller tail of the distribution, or at least one below 2/3. Each number of
// a lane stops when its own terms are small, so its neighbours change no bit of it. The error bound
// of Distribution (entries.h) covers each method, for shapes from 1e-8 to 1e8.
#pragma once

#include "plica/math/catalogue/entry.h"
#include "plica/math/core/dual.h"
#include "plica/math/core/long_log.h"
#include "plica/math/generated/coefficients_tails.h"

namespace plica::math {

// factor exp(exponent). The variable v is log x for gamma, and the logit of x for beta.
template <class F>
struct Tail {
  F exponent;
  F factor;
  F rate;  // the size of its logarithm's derivative by v
  F side;  // 1 for the lower tail, -1 for the upper

  [[nodiscard]] PLICA_FN F value() const { return factor * exp(exponent); }

  // A factor underflows only beside an exponent that dwarfs its logarithm.
  [[nodiscard]] PLICA_FN F logarithm() const {
    return exponent + log(max(F(kLeastDouble), factor));
  }

  template <class Test>
  PLICA_FN void replace_where(Test test, const Tail& other) {
    *this = {select(test, other.exponent, exponent), select(test, other.factor, factor),
             select(test, other.rate, rate), select(test, other.side, side)};
  }
};

// No sum takes half as many terms. One that did would give NaN.
inline constexpr double kMostTerms = 256;

template <class F>
PLICA_FN auto exceeds(F change, F total, F tolerance) {
  return abs(change) > tolerance * abs(total);
}

// At a whole shape, a fraction's value may end while its derivative goes on.
template <class F>
PLICA_FN auto exceeds(Dual<F> change, Dual<F> total, Dual<F> tolerance) {
  const F scale = fma(abs(total.value), F(0x1p-24), abs(total.derivative) * F(64));
  return exceeds(change.value, total.value, tolerance.value) ||
         exceeds(change.derivative, scale, tolerance.value);
}

// weight log(mean / centre) - (mean - centre), for weight >= 0, centre = weight + 1 and mean > 0.
// Within 2 ULP of max(|result|, 1).
template <class F>
PLICA_ROUTINE F log_power(F weight, F centre, F mean) {
  const Split<F> logarithm = long_log(mean, centre);
  const Split<F> surplus = two_sum(mean, -centre);
  return fma(weight, logarithm.high, -surplus.high) + fma(weight, logarithm.low, -surplus.low);
}

template <class F>
PLICA_ROUTINE Dual<F> log_power(Dual<F> weight, Dual<F> centre, Dual<F> mean) {
  const F w = weight.value;
  const Split<F> logarithm = long_log(mean.value, centre.value);
  const F by_mean = (w - mean.value) * (mean.derivative / mean.value);
  const F by_centre = (centre.value - w) * (centre.derivative / centre.value);
  return {log_power(w, centre.value, mean.value),
          fma(weight.derivative, logarithm.high + logarithm.low, by_mean + by_centre)};
}

// (surplus - shape log(1 + surplus / shape)) / surplus^2, for a surplus within half of the shape.
// By the series of atanh (DLMF 4.6.4). Within 4 ULP.
template <class F>
PLICA_ROUTINE F deviance_over_square(F shape, F surplus) {
  const F over_sum = F(0.5) / fma(surplus, F(0.5), shape);
  const F s = surplus * over_sum;
  return over_sum * fma(-(shape * over_sum) * s, SeriesOf<F>::atanh(s * s), F(1));
}

// `size` is a for gamma, and a b / (a + b) for beta. `surplus` is x - a, or (a + b) x - a.
template <class F>
PLICA_FN auto is_near_large_mean(F size, F surplus) {
  return size >= F(20) && abs(surplus) <= size * F(0.4);
}

// Temme's uniform expansion (DLMF 8.12, 8.18(ii)), where is_near_large_mean holds. In a variable e
// that makes the deviance size e^2 / 2, the density is a Gaussian times
// 1 + d[0] e + d[1] e^2 + ..., which is integrated by parts.
template <class F>
PLICA_FN Tail<F> uniform_tail(F size, F surplus, F over_square, const F* d) {
  const F side = select(surplus < F(0), F(1), F(-1));
  const F z = surplus * sqrt(over_square);
  const F over_size = inverse(size);
  const F width = sqrt(over_size + over_size);
  const F e = z * width;
  F parts[2] = {F(0), F(0)};
  F sum = F(0);
  PLICA_UNROLL
  for (int m = TailSeries::kUniformTerms - 1; m >= 0; --m) {
    parts[m % 2] = fma(parts[m % 2] * over_size, F(m + 2), d[m]);
    sum = fma(sum, e, parts[m % 2]);
  }
  const F peak = width * F(TailSeries::half_over_root_pi()) / fma(parts[1], over_size, F(1));
  const F over = normal_reciprocal(fma(-side, z, F(4)));
  const F gaussian = over * TailSeries::half_erfcx(fma(over, F(-8), F(1)));
  const F factor = fma(-side * peak, sum, gaussian);
  return {-(surplus * over_square) * surplus, factor, size * peak / factor, side};
}

// 1 / (first + a(1) / (b(1) + a(2) / ...)), where terms(n, k, scale) gives a(n + k) scale^2 and
// b(n + k) scale. A round follows the distance from the convergent that it started at, which keeps
// the roundings of earlier rounds out, and divides once.
template <class F, class Test, class Terms>
PLICA_FN F continued_fraction(F first, Test wanted, F tolerance, const Terms& terms) {
  const F scale = inverse(first);
  struct {
    F n;
    F value;
    F distance;  // of the convergent before the last, times its denominator
    F below;     // that denominator, over the last one
    Test goes_on;
  } at = {F(0), F(1), F(-1), F(1), wanted};
  iterate(at, [&] {
    F distance[2] = {F(0), at.distance};
    F below[2] = {F(1), at.below};
    PLICA_UNROLL
    for (int k = 1; k <= 4; ++k) {
      const Split<F> term = terms(at.n, k, scale);
      distance[k % 2] = fma(term.low, distance[1 - k % 2], term.high * distance[k % 2]);
      below[k % 2] = fma(term.low, below[1 - k % 2], term.high * below[k % 2]);
    }
    const F over = normal_reciprocal(below[0]);
    const F change = distance[0] * over;
    at.n = at.n + F(4);
    at.value = select(at.goes_on, at.value + change, at.value);
    at.below = below[1] * over;
    at.distance = fma(-change, at.below, distance[1] * over);
    at.goes_on = at.goes_on && exceeds(at.distance, at.value * at.below, tolerance);
    return at.goes_on && at.n < F(kMostTerms);
  });
  return nan_unless(!at.goes_on, at.value * scale);
}

// lgamma(1 + a) for a from 0 to 1, as a times a polynomial. The error is below 2 ulp(a).
template <class F>
PLICA_FN F lgamma_past_one(F a) {
  return a * TailSeries::lgamma_past_one(a - F(0.5));
}

// For a shape a < 1, where the upper tail may be as small as a (DLMF 8.7.1, 8.17.7). The lower is
// exp(leading) (1 + a sum of t(n) / (a + n)), with t(n) = t(n - 1) (x - bx / n). Gamma has x = 0.
template <class F, class Test>
PLICA_FN Tail<F> small_shape_tail(F a, F x, F bx, F leading, Test wanted, F tolerance) {
  struct {
    F n;
    F term;
    F sum;
    F density;
    Test goes_on;
  } at = {F(0), F(1), F(0), F(1), wanted};
  iterate(at, [&] {
    F sum = F(0);
    F density = F(0);
    PLICA_UNROLL
    for (int k = 1; k <= 4; ++k) {
      const F n = at.n + F(k);
      const F share = at.term * (fma(n, x, -bx) * normal_reciprocal(n * (a + n)));
      at.term = share * (a + n);
      sum = sum + share;
      density = density + at.term;
    }
    at.n = at.n + F(4);
    at.sum = select(at.goes_on, at.sum + sum, at.sum);
    at.density = select(at.goes_on, at.density + density, at.density);
    at.goes_on = at.goes_on && exceeds(at.term, at.density, tolerance);
    return at.goes_on && at.n < F(kMostTerms);
  });
  const F rest = nan_unless(!at.goes_on, a * at.sum);
  const Exponential<F> power = exponential(leading);
  const F upper = -fma(power.value, rest, power.less_one);
  Tail<F> tail = {leading, rest + F(1), a * at.density * (F(1) - x), F(1)};
  tail.replace_where(upper < F(0.5), {F(0), upper, tail.rate * power.value, F(-1)});
  tail.rate = tail.rate / tail.factor;
  return tail;
}

}  // namespace plica::math
