// Sums that keep their rounding errors (Knuth, 1969; Dekker, 1971).
#pragma once

#include "plica/math/core/lane.h"

namespace plica {
namespace math {

// An unevaluated sum.
template <class F>
struct Split {
  F high;
  F low;
};

// a + b, exactly.
template <class F>
PLICA_FN Split<F> two_sum(F a, F b) {
  const F high = a + b;
  const F from_b = high - a;
  return {high, (a - (high - from_b)) + (b - from_b)};
}

// The sum of two such, within 2^(2 - 2p) of the larger, for p bits in F.
template <class F>
PLICA_FN Split<F> plus(Split<F> a, Split<F> b) {
  const Split<F> sum = two_sum(a.high, b.high);
  return two_sum(sum.high, sum.low + (a.low + b.low));
}

// A running sum that adds up its own rounding errors apart. Unlike PairSum's, its additions do not
// wait for each other's errors, and `high` alone is not its rounded value.
template <class Total>
struct Compensated {
  Total high;
  Total low;

  PLICA_FN void add(Total term) {
    const Split<Total> sum = two_sum(high, term);
    low += sum.low;
    high = sum.high;
  }

  // An infinite term leaves NaN in `low`.
  PLICA_FN Total value() const { return abs(high) < infinite<Total>() ? high + low : high; }
};

// A running sum with twice the bits of F. `high` is its rounded value.
template <class F>
struct PairSum {
  F high;
  F low;

  PLICA_FN void add(F term) { settle(two_sum(high, term), low); }
  PLICA_FN void add(PairSum other) { settle(two_sum(high, other.high), low + other.low); }

 private:
  PLICA_FN void settle(Split<F> sum, F lows) {
    // An infinite term leaves NaN in the low parts.
    const F rest = select(abs(sum.high) < F(infinite<ScalarOf<F>>()), sum.low + lows, F(0));
    high = sum.high + rest;
    low = rest - (high - sum.high);
  }
};

}  // namespace math
}  // namespace plica
