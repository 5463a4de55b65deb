// The kernels of one function of the catalogue.
#pragma once

#include "cuda/element_kernel.cuh"
#include "cuda/row_kernel.cuh"
#include "entries.h"

namespace plica::cuda {

template <class T, class Entry>
FormulaKernel kernel_in(Pass pass) {
  if constexpr (Entry::kHasAxis) {
    return pass == Pass::value ? row_kernel<T, Entry, Pass::value>
                               : row_kernel<T, Entry, Pass::slopes>;
  } else {
    return pass == Pass::value ? element_kernel<T, Entry, Pass::value>
                               : element_kernel<T, Entry, Pass::slopes>;
  }
}

template <class Entry>
FormulaKernel kernel_of([[maybe_unused]] Pass pass, [[maybe_unused]] bool wide) {
  if constexpr (Entry::kIsPolygamma) {
    return nullptr;
  } else {
    if constexpr (math::kHasHigherDerivatives<Entry>) {
      if (pass == Pass::higher) return element_kernel<double, Entry, Pass::higher>;
    }
    return wide ? kernel_in<double, Entry>(pass) : kernel_in<float, Entry>(pass);
  }
}

}  // namespace plica::cuda
