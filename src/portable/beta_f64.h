// lbeta, log_rising and log_binomial.
//
// A formula has `value`, and `slopes`, which gives its partial derivatives. Bit i of `wanted` asks
// for that by argument i; the others may be left unset.
#pragma once

#include "portable/differences_f64.h"

namespace plica::portable {

// lgamma(a + b + 1) - lgamma(a + 1) - lgamma(b + 1) for finite 0 <= a <= b.
template <class F>
PLICA_FN F log_arrangements(F a, F b) {
  const F over_a = inverse(a + F(1));
  const F over_b = inverse(b + F(1));
  const F remainders = stirling(inverse(a + b + F(1))) - stirling(over_a) - stirling(over_b);
  const F rest =
      mul_add(F(-0.5F), any_log(a + F(1)), remainders + (F(1) - F(SeriesOf<F>::half_log_two_pi())));
  return mul_add(a, log_one_plus(b * over_a), mul_add(b + F(0.5F), log_one_plus(a * over_b), rest));
}

struct Lbeta {
  static constexpr int kArguments = 2;

  template <class F>
  static PLICA_FN F value(const F* in) {
    const F a = lesser(in[0], in[1]);
    const F b = greater(in[0], in[1]);
    const F finite = -any_log(a / (a / b + F(1))) - log_arrangements(a, b);
    const F limit = choose(b < infinity<F>(), finite, -infinity<F>());
    return nan_unless(in[0] >= F(0) && in[1] >= F(0), choose(a == F(0), infinity<F>(), limit));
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
    const F finite = mul_add(k, log_end.high - F(1), log_x.high - log_n.high) +
                     mul_add(k, log_end.low, mul_add(x + F(0.5F), log_one_plus(k * t), small));
    const F limit =
        choose(x == F(0), -infinity<F>(), choose(end < infinity<F>(), finite, infinity<F>()));
    return nan_unless(x >= F(0) && k >= F(0), choose(k == F(0), F(0), limit));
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
    const F outside = nan_unless(k == round_even(k), for_whole_k);
    return nan_unless(n >= F(0) && n < infinity<F>(), choose(k >= F(0) && n >= k, inside, outside));
  }

  template <class F>
  static PLICA_FN F value(const F* in) {
    const F k = in[1];
    const F others = in[0] - k;
    const F least = lesser(k, others);
    return inside_or(in[0], k,
                     choose(least == F(0), F(0), log_arrangements(least, greater(k, others))),
                     -infinity<F>());
  }

  template <class F>
  static PLICA_FN void slopes(const F* in, F* out, unsigned wanted) {
    const F n = in[0];
    const F k = in[1];
    if ((wanted & 1U) != 0) out[0] = inside_or(n, k, digamma_rise(n - k + F(1), k), F(0));
    if ((wanted & 2U) != 0) {
      const F lead = mul_add(F(-2), k, n);
      const F rise = digamma_rise(lesser(k, n - k) + F(1), magnitude(lead));
      out[1] = inside_or(n, k, choose(lead < F(0), -rise, rise), F(0));
    }
  }
};

}  // namespace plica::portable
