// How fold adds up each element type. Signed integers are summed as unsigned ones, which wrap.
#pragma once

#include "plica/math/core/float16.h"
#include "runtime/grid/lane.h"

namespace plica {
namespace grid {

struct Boolean {
  U8 byte;
};

// A floating term in the type that it is summed in.
template <class T>
PLICA_FN T widened(T term) {
  return term;
}
PLICA_FN float widened(Float16 term) { return term.widened(); }
PLICA_FN float widened(BFloat16 term) { return term.widened(); }

// The values of plica::Reduce.
enum Reducing : U8 { kSum, kMean, kLeastSquares };

// What a weight adds to the divisor.
template <class T>
PLICA_FN T counted(Reducing reduce, T weight) {
  return reduce == kLeastSquares ? static_cast<T>(weight * weight) : weight;
}

template <class T>
PLICA_FN T mean_of(T total, T weights) {
  return weights == 0 ? T{0} : static_cast<T>(total / weights);
}

template <class T>
struct Sum {
  using Total = T;
  static PLICA_FN Total add(Total total, T term) { return static_cast<Total>(total + term); }
  static PLICA_FN T finish(Total total) { return total; }
};

template <>
struct Sum<Float16> {
  using Total = float;
  static PLICA_FN Total add(Total total, Float16 term) { return total + term.widened(); }
  static PLICA_FN Float16 finish(Total total) { return Float16::nearest(total); }
};

template <>
struct Sum<BFloat16> {
  using Total = float;
  static PLICA_FN Total add(Total total, BFloat16 term) { return total + term.widened(); }
  static PLICA_FN BFloat16 finish(Total total) { return BFloat16::nearest(total); }
};

template <>
struct Sum<Boolean> {
  using Total = U8;
  static PLICA_FN Total add(Total total, Boolean term) { return total | term.byte; }
  static PLICA_FN Boolean finish(Total total) { return {static_cast<U8>(total != 0)}; }
};

}  // namespace grid
}  // namespace plica
