// The vocabulary that the mathematics is written in, for a lane of one number.
// Vectors, pairs and dual numbers have the same words: + - * /, the comparisons, && || ! and any,
// select, min, max, fma, abs, rint and sqrt. exp_log.h adds exp, expm1, log and log1p.
#pragma once

#include "plica/math/core/target.h"

namespace plica {
namespace math {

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
};

PLICA_FN U32 to_bits(float x) { return reinterpret<U32>(x); }
PLICA_FN float from_bits(U32 bits) { return reinterpret<float>(bits); }

#if !defined(__METAL_VERSION__)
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
};

PLICA_FN U64 to_bits(double x) { return reinterpret<U64>(x); }
PLICA_FN double from_bits(U64 bits) { return reinterpret<double>(bits); }
#endif

// Whether a test holds for any number of its lane. It guards work that few numbers need.
PLICA_FN bool any(bool test) { return test; }

template <class T>
PLICA_FN T select(bool condition, T if_true, T if_false) {
  return condition ? if_true : if_false;
}

template <class T>
PLICA_FN T min(T a, T b) {
  return select(a < b, a, b);
}

template <class T>
PLICA_FN T max(T a, T b) {
  return select(a > b, a, b);
}

// The library is built without contraction. Users' own doubles take an overload.
template <class F>
PLICA_FN F rounded_product(F a, F b) {
  return a * b;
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

}  // namespace math
}  // namespace plica
