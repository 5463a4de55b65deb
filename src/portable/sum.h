// How fold adds up each element type. Signed integers are summed as unsigned ones, which wrap.
#pragma once

#include "portable/float16.h"

namespace plica {
namespace portable {

struct Boolean {
  U8 byte;
};

template <class T>
struct Sum {
  using Total = T;
  static PLICA_FN Total add(Total total, T term) { return static_cast<Total>(total + term); }
  static PLICA_FN T finish(Total total) { return total; }
};

template <class T>
struct SumInFloat {
  using Total = float;
  static PLICA_FN Total add(Total total, T term) { return total + term.widened(); }
  static PLICA_FN T finish(Total total) { return T::nearest(total); }
};

template <>
struct Sum<Float16> : SumInFloat<Float16> {};

template <>
struct Sum<BFloat16> : SumInFloat<BFloat16> {};

template <>
struct Sum<Boolean> {
  using Total = U8;
  static PLICA_FN Total add(Total total, Boolean term) { return total | term.byte; }
  static PLICA_FN Boolean finish(Total total) { return {static_cast<U8>(total != 0)}; }
};

}  // namespace portable
}  // namespace plica
