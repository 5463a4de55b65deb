#pragma once

#include "plica/math/pair_sum.h"

namespace plica::cpu {

// A sum with about twice the bits of T.
template <class T>
struct WideSum {
  double high = 0;
  double low = 0;

  PLICA_FN void add(double term) {
    if constexpr (sizeof(T) == 8) {
      const math::Split<double> sum = math::two_sum(high, term);
      high = sum.high;
      low += sum.low;
    } else {
      high += term;
    }
  }

  PLICA_FN void add(WideSum other) {
    add(other.high);
    if constexpr (sizeof(T) == 8) low += other.low;
  }

  // An infinite term leaves NaN in `low`.
  [[nodiscard]] PLICA_FN double value() const {
    return sizeof(T) == 8 && math::abs(high) < math::infinite<double>() ? high + low : high;
  }

  [[nodiscard]] PLICA_FN math::Split<T> split() const {
    const auto rounded = static_cast<T>(value());
    return {rounded, static_cast<T>((high - rounded) + low)};
  }
};

}  // namespace plica::cpu
