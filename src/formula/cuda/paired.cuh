// A lane that stands for a double, and works in pairs of floats.
#pragma once

#include <limits>
#include <type_traits>

#include "formula/pair_arithmetic.h"
#include "plica/math/incomplete/beta_tail.h"

namespace plica::cuda {

using math::FloatPair;

PLICA_RARE FloatPair called_sum(FloatPair a, FloatPair b) { return grid::operator+(a, b); }
PLICA_RARE FloatPair called_product(FloatPair a, FloatPair b) { return grid::operator*(a, b); }
PLICA_RARE FloatPair called_fma(FloatPair a, FloatPair b, FloatPair c) {
  return grid::paired_fma(a, b, c);
}

// Inlined, a routine is some twenty times its size in double.
template <bool Inlines>
struct PairLane {
  FloatPair pair;

  PairLane() = default;
  PLICA_FN PairLane(FloatPair given) : pair(given) {}

  // A double must be a constant. Those near its ends guard against underflow and overflow.
  template <class T>
    requires std::is_arithmetic_v<T> || std::is_enum_v<T>
  PLICA_FN PairLane(T value) : pair{static_cast<float>(value), 0} {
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

  friend PLICA_FN PairLane operator-(PairLane x) { return grid::operator-(x.pair); }
  friend PLICA_FN PairLane operator+(PairLane a, PairLane b) {
    return Inlines ? grid::operator+(a.pair, b.pair) : called_sum(a.pair, b.pair);
  }
  friend PLICA_FN PairLane operator-(PairLane a, PairLane b) { return a + -b; }
  friend PLICA_FN PairLane operator*(PairLane a, PairLane b) {
    return Inlines ? grid::operator*(a.pair, b.pair) : called_product(a.pair, b.pair);
  }
  friend PLICA_RARE PairLane operator/(PairLane a, PairLane b) {
    return grid::operator/(a.pair, b.pair);
  }
  friend PLICA_FN PairLane fma(PairLane a, PairLane b, PairLane c) {
    return Inlines ? grid::paired_fma(a.pair, b.pair, c.pair) : called_fma(a.pair, b.pair, c.pair);
  }

  friend PLICA_FN bool operator<(PairLane a, PairLane b) { return grid::operator<(a.pair, b.pair); }
  friend PLICA_FN bool operator<=(PairLane a, PairLane b) {
    return grid::operator<=(a.pair, b.pair);
  }
  friend PLICA_FN bool operator>(PairLane a, PairLane b) { return b < a; }
  friend PLICA_FN bool operator>=(PairLane a, PairLane b) { return b <= a; }
  friend PLICA_FN bool operator==(PairLane a, PairLane b) {
    return grid::operator==(a.pair, b.pair);
  }

  friend PLICA_FN PairLane select(bool test, PairLane a, PairLane b) {
    return FloatPair{test ? a.pair.high : b.pair.high, test ? a.pair.low : b.pair.low};
  }
  friend PLICA_FN PairLane abs(PairLane x) { return grid::paired_abs(x.pair); }
  friend PLICA_RARE PairLane sqrt(PairLane x) { return grid::paired_sqrt(x.pair); }
  friend PLICA_RARE PairLane rint(PairLane x) { return grid::paired_rint(x.pair); }

  // A pair has no bits to take apart.
  friend PLICA_RARE math::NearOne<PairLane> near_one(PairLane x) {
    return {grid::paired_mantissa(x.pair), grid::paired_exponent(x.pair)};
  }
  friend PLICA_RARE PairLane scaled(PairLane x, PairLane k) {
    return grid::paired_scaled(x.pair, k.pair);
  }
  friend PLICA_FN PairLane power_of_two(PairLane k) { return scaled(1, k); }
  friend PLICA_FN PairLane binade(PairLane x) { return grid::paired_binade(x.pair); }
};

using Paired = PairLane<false>;

}  // namespace plica::cuda

template <bool Inlines>
struct plica::math::Lane<plica::cuda::PairLane<Inlines>> {
  using Scalar = double;
};

// The routines that take most of the time stand once, with their arithmetic inlined.
namespace plica::cuda {

PLICA_FN PairLane<true> inlined(Paired x) { return x.pair; }

PLICA_RARE Paired log(Paired x) { return math::log(inlined(x)).pair; }

PLICA_RARE math::Log1p<Paired> log1p(Paired u, Paired one_plus_u) {
  return math::reinterpret<math::Log1p<Paired>>(math::log1p(inlined(u), inlined(one_plus_u)));
}

PLICA_RARE math::Exponential<Paired> exponential(Paired x) {
  return math::reinterpret<math::Exponential<Paired>>(math::exponential(inlined(x)));
}

PLICA_FN math::Tail<Paired> gamma_tail(Paired a, Paired x, Paired tolerance) {
  return math::reinterpret<math::Tail<Paired>>(
      math::gamma_tail(inlined(a), inlined(x), inlined(tolerance)));
}

PLICA_FN math::Tail<Paired> beta_tail(Paired a, Paired b, Paired x, Paired tolerance) {
  return math::reinterpret<math::Tail<Paired>>(
      math::beta_tail(inlined(a), inlined(b), inlined(x), inlined(tolerance)));
}

}  // namespace plica::cuda
