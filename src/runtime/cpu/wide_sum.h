// A sum with about twice the bits of T: one double for floats, and a compensated one for doubles.
#pragma once

#include "plica/math/core/pair_sum.h"

namespace plica::cpu {

template <class T>
struct WideSum : math::Compensated<double> {
  using Compensated::add;

  PLICA_FN static WideSum of(double sum, double error) { return {{sum, error}}; }

  PLICA_FN void add(WideSum other) {
    add(other.high);
    low += other.low;
  }

  [[nodiscard]] PLICA_FN math::Split<T> split() const { return {value(), (high - value()) + low}; }
};

template <>
struct WideSum<float> {
  static constexpr double low = 0;

  double high;

  PLICA_FN static WideSum of(double sum, double /*error*/) { return {sum}; }
  PLICA_FN void add(double term) { high += term; }
  PLICA_FN void add(WideSum other) { high += other.high; }
  [[nodiscard]] PLICA_FN double value() const { return high; }

  [[nodiscard]] PLICA_FN math::Split<float> split() const {
    const auto rounded = static_cast<float>(high);
    return {rounded, static_cast<float>(high - rounded)};
  }
};

}  // namespace plica::cpu
