/// plica's elementwise functions on single numbers, for your own loops and CUDA kernels.
///
/// It needs only headers, and C++17: GCC, Clang, nvcc or NVRTC. Each function of plica/catalogue.h
/// that has no axis takes floats or doubles, and keeps the library's bound unless fast math is on:
///
///     plica::math::digamma(2.5F);
///     plica::math::betainc(1.5, 3.0, 0.25);
///
/// All else in this namespace and in plica/math/ may change.
#pragma once

#include "plica/math/catalogue/entries.h"
#include "plica/math/gamma/gamma_in_double.h"
#include "plica/math/gamma/order_of.h"

namespace plica::math {

#define PLICA_FOR(T, name, Entry, ...)                     \
  PLICA_ROUTINE T name(PLICA_PARAMETERS(T, __VA_ARGS__)) { \
    return value_of_one<Entry, T>({{__VA_ARGS__}});        \
  }
#define PLICA_FOR_BOTH(...) PLICA_FOR(float, __VA_ARGS__) PLICA_FOR(double, __VA_ARGS__)
PLICA_ELEMENTWISE(PLICA_FOR_BOTH)
#undef PLICA_FOR

#define PLICA_FOR(T, name, Routine) \
  PLICA_ROUTINE T name(T x) { return gamma_of_one(Routine(), x); }
PLICA_FOR_BOTH(lgamma, Lgamma)
PLICA_FOR_BOTH(digamma, Digamma)
PLICA_FOR_BOTH(trigamma, Trigamma)
#undef PLICA_FOR_BOTH
#undef PLICA_FOR

template <class T>
PLICA_RARE T polygamma_of_one(int n, T x) {
  if (n < 0 || n > kMaxOrder) return not_a_number<T>();
  if (n < 2) return n == 0 ? digamma(x) : trigamma(x);
  return gamma_of_one(Polygamma<double>{order_of(n)}, x);
}

/// NaN unless n is from 0 to 256. Each call works out the order's constants, in n^2 / 4 steps.
PLICA_ROUTINE float polygamma(int n, float x) { return polygamma_of_one(n, x); }
PLICA_ROUTINE double polygamma(int n, double x) { return polygamma_of_one(n, x); }

}  // namespace plica::math
