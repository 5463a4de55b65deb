// A lane that stands for a double, and works in pairs of floats.
#pragma once

#include <limits>
#include <type_traits>

#include "formula/pair_arithmetic.h"
#include "plica/math/core/polynomial.h"

namespace plica::cuda {

// Its arithmetic is not inlined, which keeps a routine to a few times its size in double.
struct Paired {
  math::FloatPair pair;

  Paired() = default;
  PLICA_FN Paired(math::FloatPair given) : pair(given) {}

  // A double must be a constant. Those near its ends guard against underflow and overflow.
  template <class T>
    requires std::is_arithmetic_v<T> || std::is_enum_v<T>
  PLICA_FN Paired(T value) : pair{static_cast<float>(value), 0} {
    if constexpr (std::is_same_v<T, double>) {
      using Limits = std::numeric_limits<float>;
      const double size = math::abs(value);
      const float kept = size < Limits::min() ? Limits::min() : Limits::max();
      if (size >= Limits::min() && size <= Limits::max()) {
        pair.low = static_cast<float>(value - pair.high);
      } else if (size > 0 && size < math::infinite<double>()) {
        pair.high = value < 0 ? -kept : kept;
      }
    }
  }

  friend PLICA_FN Paired operator-(Paired x) { return grid::operator-(x.pair); }
  friend PLICA_RARE Paired operator+(Paired a, Paired b) { return grid::operator+(a.pair, b.pair); }
  friend PLICA_FN Paired operator-(Paired a, Paired b) { return a + -b; }
  friend PLICA_RARE Paired operator*(Paired a, Paired b) { return grid::operator*(a.pair, b.pair); }
  friend PLICA_RARE Paired operator/(Paired a, Paired b) { return grid::operator/(a.pair, b.pair); }
  friend PLICA_FN bool operator<(Paired a, Paired b) { return grid::operator<(a.pair, b.pair); }
  friend PLICA_FN bool operator<=(Paired a, Paired b) { return grid::operator<=(a.pair, b.pair); }
  friend PLICA_FN bool operator>(Paired a, Paired b) { return b < a; }
  friend PLICA_FN bool operator>=(Paired a, Paired b) { return b <= a; }
  friend PLICA_FN bool operator==(Paired a, Paired b) { return grid::operator==(a.pair, b.pair); }

  friend PLICA_FN Paired select(bool test, Paired a, Paired b) {
    return math::FloatPair{test ? a.pair.high : b.pair.high, test ? a.pair.low : b.pair.low};
  }
  friend PLICA_RARE Paired fma(Paired a, Paired b, Paired c) {
    return grid::paired_fma(a.pair, b.pair, c.pair);
  }
  friend PLICA_FN Paired abs(Paired x) { return grid::paired_abs(x.pair); }
  friend PLICA_RARE Paired sqrt(Paired x) { return grid::paired_sqrt(x.pair); }
  friend PLICA_RARE Paired rint(Paired x) { return grid::paired_rint(x.pair); }

  // A pair has no bits to take apart.
  friend PLICA_RARE math::NearOne<Paired> near_one(Paired x) {
    return {grid::paired_mantissa(x.pair), grid::paired_exponent(x.pair)};
  }
  friend PLICA_RARE Paired scaled(Paired x, Paired k) {
    return grid::paired_scaled(x.pair, k.pair);
  }
  friend PLICA_FN Paired power_of_two(Paired k) { return scaled(1, k); }
  friend PLICA_FN Paired binade(Paired x) { return grid::paired_binade(x.pair); }
};

}  // namespace plica::cuda

template <>
struct plica::math::Lane<plica::cuda::Paired> {
  using Scalar = double;
};
