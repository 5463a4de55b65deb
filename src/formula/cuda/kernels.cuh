// The kernels of the catalogue's formulas.
#pragma once

#include "formula/cuda/element_kernel.cuh"
#include "formula/cuda/row_kernel.cuh"
#include "plica/math/catalogue/entries.h"

namespace plica::cuda {

// A kernel of the functions that iterate has a shard to itself.
inline constexpr int kIteratingShards = 8;

template <class Entry, Pass Kind>
constexpr int shard_of(Function function) {
  if constexpr (Entry::kIterates && Kind != Pass::higher)
    return 4 * (Entry::Family::kShapes == 1) + 2 * !Entry::kSolves + (Kind == Pass::value);
  return kIteratingShards + static_cast<int>(function) % (PLICA_SHARDS - kIteratingShards);
}

template <class Entry, Pass Kind>
FormulaKernel kernel_of([[maybe_unused]] bool wide) {
  if constexpr (Kind == Pass::higher) {
    if constexpr (math::kHasHigherDerivatives<Entry>) return element_kernel<double, Entry, Kind>;
    return nullptr;
  } else if constexpr (Entry::kHasAxis) {
    return wide ? row_kernel<double, Entry, Kind> : row_kernel<float, Entry, Kind>;
  } else {
    using Own = typename KernelEntry<Entry>::Type;
    return wide ? element_kernel<double, Own, Kind> : element_kernel<float, Own, Kind>;
  }
}

template <int Shard, Pass Kind>
FormulaKernel kernel_of_pass([[maybe_unused]] Function function, [[maybe_unused]] bool wide) {
#define PLICA_FIND(name, Entry, ...)                                           \
  if constexpr (shard_of<math::Entry, Kind>(Function::name) == Shard) {        \
    if (function == Function::name) return kernel_of<math::Entry, Kind>(wide); \
  }
  PLICA_FORMULAS(PLICA_FIND)
#undef PLICA_FIND
  return nullptr;
}

template <int Shard>
FormulaKernel kernel_in_shard(Function function, Pass pass, bool wide) {
  if (pass == Pass::higher) return kernel_of_pass<Shard, Pass::higher>(function, wide);
  return pass == Pass::value ? kernel_of_pass<Shard, Pass::value>(function, wide)
                             : kernel_of_pass<Shard, Pass::gradients>(function, wide);
}

}  // namespace plica::cuda
