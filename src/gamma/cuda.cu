#include <algorithm>
#include <cstdint>

#include "gamma/cuda_kernels.cuh"
#include "gamma/routine.h"

namespace plica::cuda {
namespace {

constexpr int kPatterns = 1 << 16;

struct alignas(16) Table {
  U16 at[kPatterns];
};

constexpr Table every_pattern() {
  Table table{};
  for (int i = 0; i < kPatterns; ++i) table.at[i] = static_cast<U16>(i);
  return table;
}

__device__ const Table kEveryPattern = every_pattern();

// A 16-bit function has a table of its own, which every call fills again on its stream. So no
// stream waits for another and a graph captures the whole job; racing calls write the same values.
constexpr int kHighestTabledOrder = 20;
__device__ Table tables[kHighestTabledOrder - plan::kLgammaOrder + 1][2];

// Filling a table costs as much as evaluating about this many elements, launch included.
constexpr int64_t kLeastForTable = 1 << 19;

// Two blocks fit on a processor. Twice as many even out their ends: 4% faster on an H100.
constexpr int64_t kLookUpBlocksPerProcessor = 4;

template <class T>
grid::Grid<int64_t> grid_of(const plan::Gamma& gamma) {
  return plan::layout_of(gamma, sizeof(T)).template grid<int64_t>();
}

// Short rows would leave most pieces ragged, so those that follow each other in the output are
// joined.
template <class T>
StridedArguments strided_arguments(plan::Gamma gamma) {
  constexpr int64_t kShortestRow = 32;
  plan::Axis row = plan::take_innermost(gamma.axes);
  int64_t cols = 1;
  int64_t in_row_step = 0;
  if (!gamma.axes.empty() && row.size < kShortestRow && row.out_stride == 1 &&
      gamma.axes.back().size >= kShortestRow && gamma.axes.back().out_stride == row.size) {
    const plan::Axis rows = gamma.axes.pop_back();
    cols = row.size;
    in_row_step = rows.in_stride;
    row.size *= rows.size;
  }
  gamma.axes.push_back(row);
  const auto grid = grid_of<T>(gamma);
  return {
      gamma.order, gamma.in_type, gamma.result_type, gamma.out_type, plan::divider<int64_t>(cols),
      in_row_step, grid};
}

// Calls `dense` on the whole pieces of an aligned, contiguous job and `strided` on what is left.
template <class T, class Dense, class Strided>
void split(plan::Gamma gamma, const Dense& dense, const Strided& strided) {
  constexpr int64_t kSize = Piece<T>::kSize;
  // A second launch for the last few elements pays only on a large array.
  constexpr int64_t kLeastToSplit = 1 << 22;
  const auto addresses =
      reinterpret_cast<std::uintptr_t>(gamma.in) | reinterpret_cast<std::uintptr_t>(gamma.out);
  if (gamma.in_type != gamma.out_type || plan::facts(gamma.in_type).size != sizeof(T) ||
      addresses % grid::kPieceBytes != 0 || gamma.axes.size() != 1) {
    return strided(gamma);
  }
  plan::Axis& axis = gamma.axes[0];
  const int64_t left = axis.size % kSize;
  if (axis.in_stride != 1 || axis.out_stride != 1 || (left != 0 && axis.size < kLeastToSplit)) {
    return strided(gamma);
  }
  const auto* in = static_cast<const T*>(gamma.in);
  auto* out = static_cast<T*>(gamma.out);
  dense(in, out, axis.size / kSize);
  if (left == 0) return;
  gamma.in = in + (axis.size - left);
  gamma.out = out + (axis.size - left);
  axis.size = left;
  strided(gamma);
}

template <class T, class Function>
void compute_with(const Function& function, const plan::Gamma& gamma, Queue queue) {
  split<T>(
      gamma,
      [&](const T* in, T* out, int64_t pieces) {
        launch(dense_kernel<T, Function>,
               {ceil_div<int64_t>(pieces, kPiecesInFlight<T, Function> * kBlock)}, queue, function,
               in, out, pieces);
      },
      [&](const plan::Gamma& rest) {
        const StridedArguments arguments = strided_arguments<T>(rest);
        launch(strided_kernel<T, Function>, {ceil_div<int64_t>(arguments.grid.threads, kBlock)},
               queue, function, arguments, rest.in, rest.out);
      });
}

template <class T>
void compute(const plan::Gamma& gamma, Queue queue) {
  plan::with_gamma_function(gamma.order, [&]<class Function>(const Function& function) {
    if constexpr (sizeof(T) == 4) {
      if (has_slow_doubles(queue.device))
        return compute_with<T>(InPairs<Function>{function, plan::float_order(gamma.order)}, gamma,
                               queue);
    }
    compute_with<T>(function, gamma, queue);
  });
}

const U16* fill_table(int order, DType dtype, Queue queue) {
  void* patterns = nullptr;
  void* first_table = nullptr;
  check(cudaGetSymbolAddress(&patterns, kEveryPattern));
  check(cudaGetSymbolAddress(&first_table, tables));
  Table* table = static_cast<Table*>(first_table) + int64_t{2} * (order - plan::kLgammaOrder) +
                 (dtype == DType::float16 ? 0 : 1);
  compute<double>({order, patterns, table, dtype, dtype, dtype, {{kPatterns, 1, 1}}}, queue);
  return reinterpret_cast<const U16*>(table);
}

void look_up(const plan::Gamma& gamma, Queue queue) {
  const U16* table = fill_table(gamma.order, gamma.in_type, queue);
  split<U16>(
      gamma,
      [&](const U16* in, U16* out, int64_t pieces) {
        constexpr int kInFlight = 2;
        constexpr int kSharedBytes = kSharedEntries * sizeof(U16);
        const auto kernel = dense_look_up_kernel<kInFlight>;
        int processors = 0;
        check(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, queue.device));
        check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                   kSharedBytes));
        const int64_t blocks =
            std::min<int64_t>(kLookUpBlocksPerProcessor * processors,
                              ceil_div<int64_t>(pieces, kInFlight * kLookUpBlock));
        launch(kernel, {blocks, kLookUpBlock, kSharedBytes}, queue, table, in, out, pieces);
      },
      [&](const plan::Gamma& rest) {
        const LookUpArguments arguments = {table, grid_of<U16>(rest)};
        launch(grid_kernel<LookUpThread, LookUpArguments, const U16*, U16*>,
               {ceil_div<int64_t>(arguments.grid.threads, kBlock)}, queue, arguments, 1,
               static_cast<const U16*>(rest.in), static_cast<U16*>(rest.out));
      });
}

}  // namespace

void run(const plan::Gamma& gamma, Queue queue) {
  const DeviceScope scope(queue.device);
  if (gamma.result_type == DType::float32) {
    compute<float>(gamma, queue);
  } else if (gamma.in_type == gamma.out_type && gamma.in_type == gamma.result_type &&
             gamma.in_type != DType::float64 && gamma.order <= kHighestTabledOrder &&
             plan::element_count(gamma.axes) >= kLeastForTable) {
    look_up(gamma, queue);
  } else {
    compute<double>(gamma, queue);
  }
}

}  // namespace plica::cuda
