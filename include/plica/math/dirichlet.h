// The Dirichlet formulas. A back end sums a row of each of the first two inputs, calls `per_row`
// once, and then `at` for each element.
#pragma once

#include "plica/math/differences.h"

namespace plica::math {

// A sum with about twice the bits of T.
template <class T>
struct WideSum {
  double high = 0;
  double low = 0;

  PLICA_FN void add(double term) {
    const double sum = high + term;
    if constexpr (sizeof(T) == 8) {
      const double from_term = sum - high;
      low += (high - (sum - from_term)) + (term - from_term);
    }
    high = sum;
  }

  PLICA_FN void add(WideSum other) {
    add(other.high);
    if constexpr (sizeof(T) == 8) low += other.low;
  }

  [[nodiscard]] PLICA_FN Split<T> split() const {
    const auto rounded = static_cast<T>(high + low);
    return {rounded, static_cast<T>((high - rounded) + low)};
  }
};

// A parameter outside the domain spoils its row's sum, and through that all of the row.
template <class T>
PLICA_FN T concentration(T alpha) {
  return nan_unless(alpha > 0 && alpha < infinite<T>(), alpha);
}

template <class F>
struct Row {
  Split<F> first;   // the sum of the first input
  Split<F> second;  // and of the second
  F shared[2];      // from per_row

  [[nodiscard]] PLICA_FN F difference() const {
    return (second.high - first.high) + (second.low - first.low);
  }
  [[nodiscard]] PLICA_FN auto valid() const { return first.high > F(0); }
};

struct DirichletExpectation {
  static constexpr int kInputs = 1;
  static constexpr int kOutputs = 1;
  static constexpr bool kSecondIsConcentration = false;
  static constexpr bool kReduces = false;

  template <class F>
  static PLICA_FN void per_row(Row<F>& /*row*/) {}

  template <class F>
  static PLICA_FN void at(const Row<F>& row, const F* in, F* out) {
    const F others = (row.first.high - in[0]) + row.first.low;
    out[0] = nan_unless(row.valid(), F(0) - digamma_rise(in[0], others));
  }
};

// Of (alpha, grad).
struct DirichletExpectationSlopes : DirichletExpectation {
  static constexpr int kInputs = 2;

  template <class F>
  static PLICA_FN void per_row(Row<F>& row) {
    row.shared[0] = inverse(row.first.high);
    row.shared[1] = trigamma_excess(row.first.high);
  }

  // grad (psi'(alpha) - psi'(sum)) - (the other grads) psi'(sum)
  template <class F>
  static PLICA_FN void at(const Row<F>& row, const F* in, F* out) {
    const F others = (row.first.high - in[0]) + row.first.low;
    const F other_grads = (row.second.high - in[1]) + row.second.low;
    const F fall =
        fma(others * row.shared[0], inverse(in[0]), trigamma_excess(in[0]) - row.shared[1]);
    out[0] = fma(in[1], fall, -other_grads * (row.shared[0] + row.shared[1]));
  }
};

// KL is the sum over i of B(a_i, b_i), less B at the sums, where B(a, b) is
// lgamma(b) - lgamma(a) - (b - a) psi(a). The part of B that z log z accounts for is large, and
// adds up to a sum of terms of one sign. Only the small rest is subtracted.
struct DirichletKl {
  static constexpr int kInputs = 2;
  static constexpr int kOutputs = 1;
  static constexpr bool kSecondIsConcentration = true;
  static constexpr bool kReduces = true;  // the result is the sum of `at`, less shared[0]

  // With d = b - a.
  template <class F>
  static PLICA_FN F rest(F a, F b, F d) {
    const F over_a = inverse(a);
    const F over_b = inverse(b);
    const F t = inverse(a + F(1));
    const F end = inverse(b + F(1));
    const F shifted = d * t;
    const F shift = log_one_plus(-shifted * over_b, a * t * ((b + F(1)) * over_b)).value;
    const F logs = fma(b, shift, F(0.5F) * log_one_plus(shifted, (b + F(1)) * t).value);
    const F remainders = fma(-shifted * end, stirling_slope(t, end), d * gap(t));
    return (logs - log_one_plus(d * over_a, b * over_a).excess) + remainders;
  }

  // The ratio of the two means, (a / sum of a) / (b / sum of b), less one.
  template <class F>
  static PLICA_FN F lead(const Row<F>& row, F a, F b) {
    const F product = b * row.first.high;
    const F lows = fma(a, row.second.low, fma(-b, row.first.low, fma(-b, row.first.high, product)));
    return (fma(a, row.second.high, -product) + lows) * inverse(product);
  }

  template <class F>
  static PLICA_FN F ratio(const Row<F>& row, F a, F b) {
    return a * row.second.high * inverse(b * row.first.high);
  }

  template <class F>
  static PLICA_FN void per_row(Row<F>& row) {
    row.shared[0] = rest(row.first.high, row.second.high, row.difference());
  }

  template <class F>
  static PLICA_FN void at(const Row<F>& row, const F* in, F* out) {
    const F a = in[0];
    const F b = in[1];
    out[0] = fma(-b, log_one_plus(lead(row, a, b), ratio(row, a, b)).excess, rest(a, b, b - a));
  }
};

// Of (a, b, grad).
struct DirichletKlSlopes : DirichletKl {
  static constexpr int kInputs = 3;
  static constexpr int kOutputs = 2;
  static constexpr bool kReduces = false;

  template <class F>
  static PLICA_FN void per_row(Row<F>& row) {
    row.shared[0] = row.difference() * trigamma_excess(row.first.high);
    row.shared[1] = gap_fall(row.first.high, row.difference(), row.second.high);
  }

  template <class F>
  static PLICA_FN void at(const Row<F>& row, const F* in, F* out) {
    const F a = in[0];
    const F b = in[1];
    const F u = lead(row, a, b);
    out[0] = in[2] * fma(b * inverse(a), u, fma(a - b, trigamma_excess(a), row.shared[0]));
    out[1] =
        in[2] * ((gap_fall(a, b - a, b) - row.shared[1]) - log_one_plus(u, ratio(row, a, b)).value);
  }
};

}  // namespace plica::math
