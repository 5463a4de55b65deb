// The kernels of the catalogue's formulas.
#pragma once

#include "formula/cuda/element_kernel.cuh"
#include "formula/cuda/row_kernel.cuh"
#include "plica/math/catalogue/entries.h"

namespace plica::cuda {

template <class T, class Entry>
FormulaKernel kernel_in(Pass pass) {
  if constexpr (Entry::kHasAxis) {
    return pass == Pass::value ? row_kernel<T, Entry, Pass::value>
                               : row_kernel<T, Entry, Pass::gradients>;
  } else {
    return pass == Pass::value ? element_kernel<T, Entry, Pass::value>
                               : element_kernel<T, Entry, Pass::gradients>;
  }
}

template <class Entry>
FormulaKernel kernel_of(Pass pass, [[maybe_unused]] bool wide) {
  if constexpr (math::kHasHigherDerivatives<Entry>) {
    if (pass == Pass::higher) return element_kernel<double, Entry, Pass::higher>;
  }
  if constexpr (!Entry::kTakesTail) {
    if (!wide) return kernel_in<float, Entry>(pass);
  }
  return kernel_in<double, Entry>(pass);
}

template <int Shard>
FormulaKernel kernel_in_shard(Function function, Pass pass, bool wide) {
#define PLICA_FIND(name, Entry, ...)                                           \
  if constexpr (shard_of(Function::name) == Shard) {                           \
    if (function == Function::name) return kernel_of<math::Entry>(pass, wide); \
  }
  PLICA_FORMULAS(PLICA_FIND)
#undef PLICA_FIND
  return nullptr;
}

}  // namespace plica::cuda
