// The vocabulary that the mathematics is written in, for a lane of one number.
// src/cpu/vector/lanes.h gives the same words to vectors.
#pragma once

#include "portable/target.h"

namespace plica {
namespace portable {

// Scalar is the type of one number in F, and Bits the unsigned lane of the same width.
template <class F>
struct Lane;

template <class F>
using ScalarOf = typename Lane<F>::Scalar;

template <class T>
struct Format;

template <>
struct Lane<float> {
  using Scalar = float;
  using Bits = U32;
};

template <>
struct Format<float> {
  using Word = U32;
  static constexpr PLICA_CONSTANT int kFractionBits = 23;
  static constexpr PLICA_CONSTANT int kBias = 127;
  static constexpr PLICA_CONSTANT int kPieceColumns = 8;
};

PLICA_FN U32 to_bits(float x) { return reinterpret<U32>(x); }
PLICA_FN float from_bits(U32 bits) { return reinterpret<float>(bits); }

template <class T>
PLICA_FN T choose(bool condition, T if_true, T if_false) {
  return condition ? if_true : if_false;
}

template <class T>
PLICA_FN T lesser(T a, T b) {
  return choose(a < b, a, b);
}

template <class T>
PLICA_FN T greater(T a, T b) {
  return choose(a > b, a, b);
}

// 2^exponent, for exponents of normal numbers; one past the largest gives infinity.
template <class T>
PLICA_FN T two_to(int exponent) {
  using Word = typename Format<T>::Word;
  return reinterpret<T>(static_cast<Word>(exponent + Format<T>::kBias) << Format<T>::kFractionBits);
}

template <class T>
PLICA_FN T infinite() {
  return two_to<T>(Format<T>::kBias + 1);
}

template <class T>
PLICA_FN T not_a_number() {
  using Word = typename Format<T>::Word;
  return reinterpret<T>(~Word{0} >> 1);
}

template <class T>
PLICA_FN T least_normal() {
  return two_to<T>(1 - Format<T>::kBias);
}

}  // namespace portable
}  // namespace plica

// A double has no namespace to be looked up in later, so its words must precede every template.
#if !defined(__METAL_VERSION__)
#include "portable/lane_f64.h"
#endif
