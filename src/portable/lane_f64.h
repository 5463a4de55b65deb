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

// A GPU spends two instructions on each double that is written out, and none on one that lies in
// constant memory.
#if defined(__CUDACC__)
template <double... Terms>
static __constant__ double kConstantTerms[sizeof...(Terms)] = {Terms...};

template <double... Terms, class F>
PLICA_FN F horner_from_memory(F t) {
  F sum = F(kConstantTerms<Terms...>[sizeof...(Terms) - 1]);
  PLICA_UNROLL
  for (int i = sizeof...(Terms) - 2; i >= 0; --i)
    sum = mul_add(sum, t, F(kConstantTerms<Terms...>[i]));
  return sum;
}

#define PLICA_HORNER(t, ...) horner_from_memory<__VA_ARGS__>(t)
#else
#define PLICA_HORNER(t, ...) horner(t, __VA_ARGS__)
#endif

}  // namespace portable
}  // namespace plica
