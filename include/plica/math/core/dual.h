// Dual numbers: a lane that carries its derivative in one direction. A `select` takes the
// derivative of the side that it picks, so a NaN on the other side does no harm.
#pragma once

#include "plica/math/core/long_log.h"

namespace plica::math {

template <class F>
struct Dual {
  F value;
  F derivative;

  Dual() = default;
  PLICA_FN explicit Dual(double constant) : value(constant), derivative(0) {}
  PLICA_FN Dual(F at, F change) : value(at), derivative(change) {}

  friend PLICA_FN Dual operator-(Dual a) { return {-a.value, -a.derivative}; }
  friend PLICA_FN Dual operator+(Dual a, Dual b) {
    return {a.value + b.value, a.derivative + b.derivative};
  }
  friend PLICA_FN Dual operator-(Dual a, Dual b) {
    return {a.value - b.value, a.derivative - b.derivative};
  }
  friend PLICA_FN Dual operator*(Dual a, Dual b) {
    return {a.value * b.value, fma(a.derivative, b.value, a.value * b.derivative)};
  }
  friend PLICA_RARE Dual operator/(Dual a, Dual b) {
    const F ratio = a.value / b.value;
    return {ratio, fma(-ratio, b.derivative, a.derivative) / b.value};
  }
  friend PLICA_FN Dual fma(Dual a, Dual b, Dual c) {
    return {fma(a.value, b.value, c.value),
            fma(a.derivative, b.value, fma(a.value, b.derivative, c.derivative))};
  }

  friend PLICA_FN auto operator<(Dual a, Dual b) { return a.value < b.value; }
  friend PLICA_FN auto operator<=(Dual a, Dual b) { return a.value <= b.value; }
  friend PLICA_FN auto operator>(Dual a, Dual b) { return b < a; }
  friend PLICA_FN auto operator>=(Dual a, Dual b) { return b <= a; }
  friend PLICA_FN auto operator==(Dual a, Dual b) { return a.value == b.value; }
  friend PLICA_FN auto operator!=(Dual a, Dual b) { return !(a == b); }

  using Test = decltype(value < derivative);
  friend PLICA_FN Dual select(Test test, Dual a, Dual b) {
    return {select(test, a.value, b.value), select(test, a.derivative, b.derivative)};
  }

  friend PLICA_FN Dual normal_reciprocal(Dual x) {
    const F result = normal_reciprocal(x.value);
    return {result, -(x.derivative * result) * result};
  }
  friend PLICA_FN Dual abs(Dual x) { return select(x < Dual(0), -x, x); }
  friend PLICA_FN Dual rint(Dual x) { return {rint(x.value), F(0)}; }
  friend PLICA_RARE Dual sqrt(Dual x) {
    const F result = sqrt(x.value);
    return {result, x.derivative / (result + result)};
  }
  friend PLICA_RARE Dual log(Dual x) { return {log(x.value), x.derivative / x.value}; }
  friend PLICA_RARE Log1p<Dual> log1p(Dual u, Dual one_plus_u) {
    const Log1p<F> result = log1p(u.value, one_plus_u.value);
    // Near 0, the sum knows its own derivative better than u does.
    const F rate =
        select(one_plus_u.value < F(0.5), one_plus_u.derivative, u.derivative) / one_plus_u.value;
    return {{result.value, rate}, {result.nonlinear, -u.value * rate}};
  }
  friend PLICA_RARE Exponential<Dual> exponential(Dual x) {
    const Exponential<F> result = exponential(x.value);
    const F rate = result.value * x.derivative;
    return {{result.value, rate}, {result.less_one, rate}};
  }
};

template <class F>
PLICA_FN Split<Dual<F>> long_log(Dual<F> above, Dual<F> below) {
  const Split<F> logarithm = long_log(above.value, below.value);
  return {{logarithm.high, above.derivative / above.value - below.derivative / below.value},
          {logarithm.low, F(0)}};
}

template <class F>
struct Lane<Dual<F>> {
  using Scalar = double;
};

}  // namespace plica::math
