// What polygamma needs to know about its order n >= 2. order_of.h works it out.
#pragma once

#include "plica/math/core/float_pair.h"

namespace plica {
namespace math {

constexpr PLICA_CONSTANT int kMaxOrder = 256;
constexpr PLICA_CONSTANT int kTailTerms = 15;

template <class T>
struct Order {
  int power;    // s = n + 1
  int top_bit;  // the highest bit that is set in s
  T inverse;    // 1 / n
  // (-1)^s n! = factorial 2^factorial_exponent
  T factorial;
  T factorial_exponent;
  // (-1)^s n! = root_rest root^s, where root is a power of two
  T root;
  T over_root;
  T root_rest;
  // B(2j) / (2j)! s (s + 1) ... (s + 2j - 2), from j = 1
  T tail[kTailTerms];
  // The sum of (r + k)^-s over all integers k is a polynomial in c = pi cot(pi r).
  // These are its coefficients of c^s, c^(s - 2), ...
  T cot[(kMaxOrder + 1) / 2 + 1];
};

constexpr PLICA_CONSTANT int kFloatTailTerms = 4;

// Order in floats, for n >= 1.
struct FloatOrder {
  int power;
  int top_bit;
  Scaled factorial;
  float tail[kFloatTailTerms];
};

}  // namespace math
}  // namespace plica
