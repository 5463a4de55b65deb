// The kernels of the catalogue's formulas.
#pragma once

#include "formula/cuda/element_kernel.cuh"
#include "formula/cuda/row_kernel.cuh"
#include "plica/math/catalogue/entries.h"

namespace plica::cuda {

template <class T, class Entry, Pass Kind>
constexpr int shard_of(Function function) {
  if constexpr (sizeof(T) == 4 && Entry::kIterates)
    return 4 * (Entry::Family::kShapes - 1) + 2 * Entry::kSolves + (Kind == Pass::value);
  return static_cast<int>(function) % PLICA_SHARDS;
}

template <class T, class Entry, Pass Kind>
FormulaKernel kernel_of() {
  if constexpr (Kind == Pass::higher && !math::kHasHigherDerivatives<Entry>) {
    return {};
  } else if constexpr (Entry::kHasAxis) {
    return {row_kernel<T, Entry, Kind>, 0};
  } else {
    using Own = std::conditional_t<sizeof(T) == 4, typename InFloat<Entry>::Type, Entry>;
    return {element_kernel<T, Own, Kind>, kBlockOf<T, Own, Kind>};
  }
}

template <int Shard, class T, Pass Kind>
FormulaKernel kernel_among([[maybe_unused]] Function function) {
#define PLICA_FIND(name, Entry, ...)                                          \
  if constexpr (shard_of<T, math::Entry, Kind>(Function::name) == Shard) {    \
    if (function == Function::name) return kernel_of<T, math::Entry, Kind>(); \
  }
  PLICA_FORMULAS(PLICA_FIND)
#undef PLICA_FIND
  return {};
}

template <int Shard>
FormulaKernel kernel_in_shard(Function function, Pass pass, bool wide) {
  if (pass == Pass::higher) return kernel_among<Shard, double, Pass::higher>(function);
  if (pass == Pass::value)
    return (wide ? kernel_among<Shard, double, Pass::value>
                 : kernel_among<Shard, float, Pass::value>)(function);
  return (wide ? kernel_among<Shard, double, Pass::gradients>
               : kernel_among<Shard, float, Pass::gradients>)(function);
}

}  // namespace plica::cuda
