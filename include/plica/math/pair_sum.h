// Sums that keep their rounding errors (Knuth, 1969; Dekker, 1971).
#pragma once

#include "plica/math/lane.h"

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
