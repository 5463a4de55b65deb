// The lane vocabulary for one double.
#pragma once

#include "portable/lane.h"

namespace plica {
namespace portable {

template <>
struct Lane<double> {
  using Scalar = double;
  using Bits = U64;
};

template <>
struct Format<double> {
  using Word = U64;
  static constexpr int kFractionBits = 52;
  static constexpr int kBias = 1023;
  static constexpr int kPieceColumns = 16;
};

PLICA_FN U64 to_bits(double x) { return reinterpret<U64>(x); }
PLICA_FN double from_bits(U64 bits) { return reinterpret<double>(bits); }
PLICA_FN double mul_add(double a, double b, double c) { return __builtin_fma(a, b, c); }
PLICA_FN double round_even(double x) { return __builtin_rint(x); }
PLICA_FN double magnitude(double x) { return __builtin_fabs(x); }

}  // namespace portable
}  // namespace plica
