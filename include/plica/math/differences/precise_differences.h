// Differences of lgamma that keep their relative accuracy however small they are. They serve the
// `fallback` routines of entry.h. D is one double, or what stands for it on Metal, so code may
// branch on it.
#pragma once

#include "plica/math/core/double_pair.h"
#include "plica/math/differences/reflected_differences.h"

namespace plica::math {

// log(1 + a / b) for a >= 0 and b > 0, where the ratio may overflow. Within 3 ULP.
template <class D>
PLICA_RARE D log1p_of_ratio(D a, D b) {
  return a / b < infinite<double>() ? log1p(a / b) : log(a) - log(b);
}

// lgamma(x + k) - lgamma(x) for finite x > 0 and k >= 0. Within 32 ULP of max(|result|, 1).
template <class D>
PLICA_RARE D lgamma_rise(D x, D k) {
  const D pole = log1p_of_ratio(k, x);
  const D rise = shifted_lgamma_rise(x, k) - pole;
  if (pole < 4 || abs(rise) > pole / 2) return rise;
  return (pair_lgamma(DoublePair<D>(x) + k) - pair_lgamma(DoublePair<D>(x))).high;
}

// A function at x, its differences to x + p and to x + q, and its second difference to x + p + q.
template <class D>
struct Corners {
  D value;
  D by_p = 0;
  D by_q = 0;
  D by_both = 0;

  PLICA_FN explicit Corners(double constant) : value(constant) {}
  PLICA_FN Corners(D at, D p, D q, D both) : value(at), by_p(p), by_q(q), by_both(both) {}

  // For a constant c.
  friend PLICA_RARE Corners fma(Corners f, Corners g, Corners c) {
    const D far = g.value + g.by_p + g.by_q + g.by_both;
    return {f.value * g.value + c.value, f.by_p * (g.value + g.by_p) + f.value * g.by_p,
            f.by_q * (g.value + g.by_q) + f.value * g.by_q,
            f.by_both * far + f.by_p * (g.by_q + g.by_both) + f.by_q * (g.by_p + g.by_both) +
                f.value * g.by_both};
  }
};

// lgamma(x + p + q) - lgamma(x + p) - lgamma(x + q) + lgamma(x), for finite x > 0 and p, q >= 0, or
// at x = 1 for p, q >= -1/4. Each term has a factor p q. Within 8 ULP.
template <class D>
PLICA_RARE D lgamma_second_difference(D x, D p, D q) {
  const D z = x + 1;
  const D t = 1 / z;
  const D p_share = p / (z + p);
  const D q_share = q / (z + q);
  const D both = p_share * q_share;
  const D large = (z - 0.5) * log1p(-both, z / (z + p) * ((z + p + q) / (z + q))).value +
                  p * log1p(q / (z + p)) + q * log1p(p / (z + q));
  const Corners<D> at = {t, -p_share * t, -q_share * t, both * (t + 1 / (z + p + q))};
  const Corners<D> centred = {t - 0.5, at.by_p, at.by_q, at.by_both};
  const D remainders = fma(SeriesOf<D>::lgamma(centred), at, Corners<D>(0)).by_both;
  return large + remainders + log1p_of_ratio(p * (q / (x + p + q)), x);
}

// log |sin(pi r) / pi| for |r| <= 1/2. Within 3 ULP.
template <class D>
PLICA_RARE D log_abs_sin_pi(D r) {
  return log(abs(r) * sinc_pi(r));
}

// log B(a, b) for finite a, b > 0, from log_arrangements. Within 8 ULP of max(|result|, 1).
template <class D>
PLICA_RARE D lbeta_of_positive(D first, D second) {
  const D a = min(first, second);
  const D b = max(first, second);
  return log1p(a / b) - log(a) + 0.5 * log1p(a) - log_arrangements(a, b);
}

// A number with its offset from the nearest integer, which may know more digits than the number.
template <class D>
struct Placed {
  D value;
  D offset;

  [[nodiscard]] PLICA_FN auto is_pole() const { return value <= 0 && offset == 0; }
};

// log |B(a, b)| for finite a <= b, and their sum. Reflection (DLMF 5.5.3) turns it into one beta
// function of positive numbers. The error is that of its terms, which may cancel.
template <class D>
PLICA_RARE D reflected_lbeta(Placed<D> a, Placed<D> b, Placed<D> sum) {
  if (a.value > 0) return lbeta_of_positive(a.value, b.value);
  if (a.is_pole() && b.value > 0 && sum.is_pole()) return lbeta_of_positive(b.value, 1 - sum.value);
  if (a.is_pole() || b.is_pole()) return infinite<double>();
  const D sine = log_abs_sin_pi(a.offset);
  if (sum.value > 0) return -sine - log(b.value) - lbeta_of_positive(1 - a.value, sum.value);
  const D sines = log_abs_sin_pi(sum.offset) - sine;
  if (b.value > 0) return sines + lbeta_of_positive(b.value, 1 - sum.value);
  return sines - log_abs_sin_pi(b.offset) - log1p(-sum.value) -
         lbeta_of_positive(1 - a.value, 1 - b.value);
}

// weight times a logarithm that may be -inf.
template <class D>
PLICA_FN D weighted(D weight, D logarithm) {
  return select(weight == D(0), D(0), weight * logarithm);
}

}  // namespace plica::math
