// lbeta, log_rising and log_binomial. With negative arguments each is the logarithm of a magnitude.
#pragma once

#include "plica/math/catalogue/entry.h"

namespace plica::math {

// log B(a, b), as log(1 / a + 1 / b) less the arrangements of a and b.
struct Lbeta : Elementwise {
  static constexpr Domain kDomains[] = {kUsuallyPositive, kUsuallyPositive};
  static constexpr unsigned kTakesPairs = 0b11;
  static constexpr Example kExample = {{2, 3}, -2.4849066497880004};

  template <class F>
  static PLICA_FN F value(const F* in) {
    const F a = min(in[0], in[1]);
    const F b = max(in[0], in[1]);
    return log(root(a + F(1)) * quotient(a + b, a * b)) - log_arrangements(a, b);
  }

  template <class D>
  static PLICA_FN D fallback(const D* in) {
    const D a = min(in[0], in[1]);
    const D b = max(in[0], in[1]);
    if (a == -kInfinity) return kInfinity;
    if (b == kInfinity) return a > 0 ? -kInfinity : kInfinity;
    return reflected_lbeta(Placed<D>{a, offset_of(a)}, Placed<D>{b, offset_of(b)},
                           Placed<D>{a + b, offset_of(offset_of(a) + offset_of(b))});
  }

  template <class F>
  static PLICA_FN void gradients(const F* in, F* out, unsigned wanted) {
    if ((wanted & 1U) != 0) out[0] = -digamma_difference(in[0], in[1]);
    if ((wanted & 2U) != 0) out[1] = -digamma_difference(in[1], in[0]);
  }
};

// lgamma(x + k) - lgamma(x), as the rise from x + 1 less the step log(1 + k / x) that leads there.
// The two cancel for tiny x.
struct LogRising : Elementwise {
  static constexpr Domain kDomains[] = {kUsuallyPositive, kUsuallyCount};
  static constexpr unsigned kTakesPairs = 0b11;
  static constexpr Example kExample = {{3, 2}, 2.4849066497880004};

  template <class F>
  static PLICA_FN Estimate<F> value(const F* in) {
    const F step = log1p(quotient(in[1], in[0]));
    return {shifted_lgamma_rise(in[0], in[1]) - step, absolute(step * F(0.5F))};
  }

  template <class D>
  static PLICA_FN D fallback(const D* in) {
    using Pair = DoublePair<D>;
    const D x = in[0];
    const D k = in[1];
    const D n = x + k;
    if (k == 0) return 0;
    if (x == -kInfinity || k == -kInfinity) return not_a_number<double>();
    if (x == 0 && k > 0) return -kInfinity;
    if (n == kInfinity) return k > 0 ? kInfinity : -kInfinity;
    if (x > 0 && n > 0) return k > 0 ? lgamma_rise(x, k) : -lgamma_rise(n, -k);
    // By reflection (DLMF 5.5.3), of one end or of both.
    const D from = offset_of(x);
    const D to = offset_of(from + offset_of(k));
    if (n > 0) return log_abs_sin_pi(from) + (pair_lgamma(Pair(n)) + pair_lgamma(1 - Pair(x))).high;
    if (x > 0) return -log_abs_sin_pi(to) - (pair_lgamma(Pair(x)) + pair_lgamma(1 - Pair(n))).high;
    return (k > 0 ? lgamma_rise(1 - n, k) : -lgamma_rise(1 - x, -k)) - log_sine_ratio(from, k, to);
  }

  // log |sin(pi to) / sin(pi from)|, for offsets that lie k apart.
  template <class D>
  static PLICA_FN D log_sine_ratio(D from, D k, D to) {
    const D step = offset_of(k);
    if (step == 0) return 0;
    if (abs(step) > abs(from) / 4) return log_abs_sin_pi(to) - log_abs_sin_pi(from);
    const D half = step / 2 * sinc_pi(step / 2);
    return log1p(pi_cot_pi(from) * step * sinc_pi(step) -
                 2 * Elementary<double>::pi_squared() * half * half);
  }

  template <class F>
  static PLICA_FN void gradients(const F* in, F* out, unsigned wanted) {
    if ((wanted & 1U) != 0) out[0] = digamma_difference(in[0], in[1]);
    if ((wanted & 2U) != 0) out[1] = digamma_of(in[0] + in[1]);
  }
};

// lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1), as the arrangements of k and n - k.
struct LogBinomial : Elementwise {
  static constexpr Domain kDomains[] = {kUsuallyCount, kUsuallyCount};
  static constexpr Example kExample = {{5, 2}, 2.302585092994046};

  template <class F>
  static PLICA_FN auto is_usual(const F* in) {
    return in[1] <= in[0];
  }

  // A pole of gamma(k + 1), or of gamma(n - k + 1) beside a whole n, makes the coefficient 0.
  template <class F>
  static PLICA_FN auto in_support(const F* in) {
    const F n = in[0];
    const F k = in[1];
    if constexpr (!kWide<F>) return is_usual(in);
    const auto is_whole = n == rint(n);
    return k != rint(k) || (n < F(0) && is_whole) ||
           (k >= F(0) && (k <= n || n < F(0) || (!is_whole && k < infinity<F>())));
  }

  template <class F>
  static PLICA_FN Estimate<F> value(const F* in) {
    const F others = in[0] - in[1];
    const F least = min(in[1], others);
    const F count = fma(F(-0.5F), log(least + F(1)), log_arrangements(least, max(in[1], others)));
    return {select(least == F(0), F(0), count), select(least == F(0), F(0), F(kDiscreteSize))};
  }

  template <class D>
  static PLICA_FN D fallback(const D* in) {
    const D n = in[0];
    const D k = in[1];
    if (n < 0 && n == rint(n)) return not_a_number<double>();
    if (k == 0) return 0;
    if (n == kInfinity) return k > 0 && k < n ? n : not_a_number<double>();
    const D least = min(k, n - k);
    if (least >= -0.25) return lgamma_second_difference(D(1), least, max(k, n - k));
    const Placed<D> chosen = {k + 1, offset_of(k)};
    const Placed<D> others = {n - k + 1, offset_of(offset_of(n) - offset_of(k))};
    const Placed<D> sum = {n + 2, offset_of(n)};
    return -log(abs(n + 1)) - (k == least ? reflected_lbeta(chosen, others, sum)
                                          : reflected_lbeta(others, chosen, sum));
  }

  template <class F>
  static PLICA_FN void gradients(const F* in, F* out, unsigned wanted) {
    const F k = in[1];
    const F others = in[0] - k;
    if ((wanted & 1U) != 0) out[0] = digamma_difference(others + F(1), k);
    if ((wanted & 2U) != 0) {
      const F lead = fma(F(-2), k, in[0]);
      const F rise = digamma_difference(select(lead < F(0), others, k) + F(1), abs(lead));
      out[1] = select(lead < F(0), -rise, rise);
    }
  }
};

}  // namespace plica::math
