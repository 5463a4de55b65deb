// lbeta, log_rising and log_binomial.
//
// A formula has `value`, and `slopes`, which gives its partial derivatives. Bit i of `wanted` asks
// for that by argument i; the others may be left unset.
#pragma once

#include "plica/math/differences.h"

namespace plica::math {

// lgamma(a + b + 1) - lgamma(a + 1) - lgamma(b + 1) for finite 0 <= a <= b.
template <class F>
PLICA_FN F log_arrangements(F a, F b) {
  const F over_a = inverse(a + F(1));
  const F over_b = inverse(b + F(1));
  const F remainders = stirling(inverse(a + b + F(1))) - stirling(over_a) - stirling(over_b);
  const F rest =
      fma(F(-0.5F), any_log(a + F(1)), remainders + (F(1) - F(SeriesOf<F>::half_log_two_pi())));
  return fma(a, log_one_plus(b * over_a), fma(b + F(0.5F), log_one_plus(a * over_b), rest));
}

struct Lbeta {
  static constexpr int kArguments = 2;

  template <class F>
  static PLICA_FN F value(const F* in) {
    const F a = min(in[0], in[1]);
    const F b = max(in[0], in[1]);
    const F finite = -any_log(a / (a / b + F(1))) - log_arrangements(a, b);
    const F limit = select(b < infinity<F>(), finite, -infinity<F>());
    return nan_unless(in[0] >= F(0) && in[1] >= F(0), select(a == F(0), infinity<F>(), limit));
  }

  template <class F>
  static PLICA_FN void slopes(const F* in, F* out, unsigned wanted) {
    const auto valid = in[0] > F(0) && in[1] > F(0);
    if ((wanted & 1U) != 0) out[0] = nan_unless(valid, -digamma_rise(in[0], in[1]));
    if ((wanted & 2U) != 0) out[1] = nan_unless(valid, -digamma_rise(in[1], in[0]));
  }
};

struct LogRising {
  static constexpr int kArguments = 2;

  // For tiny x, k log(x + k + 1) and log(x) can cancel, so their exact high parts meet in one fma.
  template <class F>
  static PLICA_FN F value(const F* in) {
    const F x = in[0];
    const F k = in[1];
    const F t = inverse(x + F(1));
    const F end = x + k + F(1);
    const Split<F> log_end = split_log(end, F(0));
    const Split<F> log_x = any_split_log(x);
    const Split<F> log_n = any_split_log(x + k);
    const F small = (stirling(inverse(end)) - stirling(t)) + (log_x.low - log_n.low);
    const F finite = fma(k, log_end.high - F(1), log_x.high - log_n.high) +
                     fma(k, log_end.low, fma(x + F(0.5F), log_one_plus(k * t), small));
    const F limit =
        select(x == F(0), -infinity<F>(), select(end < infinity<F>(), finite, infinity<F>()));
    return nan_unless(x >= F(0) && k >= F(0), select(k == F(0), F(0), limit));
  }

  template <class F>
  static PLICA_FN void slopes(const F* in, F* out, unsigned wanted) {
    const auto valid = in[0] > F(0) && in[1] >= F(0);
    const F n = in[0] + in[1];
    if ((wanted & 1U) != 0) out[0] = nan_unless(valid, digamma_rise(in[0], in[1]));
    if ((wanted & 2U) != 0)
      out[1] = nan_unless(valid, log_one_plus(n) - gap(inverse(n + F(1))) - inverse(n));
  }
};

struct LogBinomial {
  static constexpr int kArguments = 2;

  template <class F>
  static PLICA_FN F inside_or(F n, F k, F inside, F for_whole_k) {
    const F outside = nan_unless(k == rint(k), for_whole_k);
    return nan_unless(n >= F(0) && n < infinity<F>(), select(k >= F(0) && n >= k, inside, outside));
  }

  template <class F>
  static PLICA_FN F value(const F* in) {
    const F k = in[1];
    const F others = in[0] - k;
    const F least = min(k, others);
    return inside_or(in[0], k, select(least == F(0), F(0), log_arrangements(least, max(k, others))),
                     -infinity<F>());
  }

  template <class F>
  static PLICA_FN void slopes(const F* in, F* out, unsigned wanted) {
    const F n = in[0];
    const F k = in[1];
    if ((wanted & 1U) != 0) out[0] = inside_or(n, k, digamma_rise(n - k + F(1), k), F(0));
    if ((wanted & 2U) != 0) {
      const F lead = fma(F(-2), k, n);
      const F rise = digamma_rise(min(k, n - k) + F(1), abs(lead));
      out[1] = inside_or(n, k, select(lead < F(0), -rise, rise), F(0));
    }
  }
};

}  // namespace plica::math
