// The kernels of the fused likelihoods. T is the type that they work in.
#pragma once

#include "cuda/launch.cuh"
#include "grid/convert.h"
#include "plan/formulas.h"

namespace plica::cuda {

using grid::Piece;
using plan::kFirstOutput;
using plan::kOperands;

struct LikelihoodAxis {
  grid::Divider<int64_t> extent;
  int64_t strides[kOperands];
};

// A thread's number has its place in `row` as its lowest digit, and then one for each axis.
struct LikelihoodArguments {
  plan::Operand operands[kOperands];
  unsigned wanted;
  int rank;
  int64_t count;   // of threads, or for a Dirichlet formula of rows
  int64_t length;  // of a row
  LikelihoodAxis row;
  LikelihoodAxis axes[grid::kMaxGridAxes];
};

template <class Routine>
PLICA_FN constexpr bool uses(int operand) {
  return operand < Routine::kInputs ||
         (operand >= kFirstOutput && operand < kFirstOutput + Routine::kOutputs);
}

template <class Routine>
PLICA_FN void find_row(const LikelihoodArguments& job, int64_t number,
                       int64_t (&offsets)[kOperands]) {
#pragma unroll 1
  for (int axis = 0; axis < job.rank; ++axis) {
    const int64_t digit =
        axis + 1 == job.rank ? number : grid::take_digit(number, job.axes[axis].extent);
#pragma unroll
    for (int i = 0; i < kOperands; ++i) {
      if (uses<Routine>(i)) offsets[i] += digit * job.axes[axis].strides[i];
    }
  }
}

template <class T>
PLICA_FN bool is_own(plan::Operand operand) {
  return operand.dtype == (sizeof(T) == 4 ? DType::float32 : DType::float64);
}

// Not inlined, or each kernel would hold every conversion twenty times.
template <class T>
__device__ __noinline__ T read_converted(plan::Operand from, int64_t i) {
  return plan::with_real_type(from.dtype, [&](auto element) {
    return static_cast<T>(grid::to_double(static_cast<const decltype(element)*>(from.data)[i]));
  });
}

template <class T>
__device__ __noinline__ void write_converted(plan::Operand to, int64_t i, T value) {
  plan::with_floating_type(to.dtype, [&](auto element) {
    static_cast<decltype(element)*>(to.data)[i] = grid::from_double<decltype(element)>(value);
  });
}

template <class T>
PLICA_FN T read(plan::Operand from, int64_t i) {
  return is_own<T>(from) ? static_cast<const T*>(from.data)[i] : read_converted<T>(from, i);
}

template <class T>
PLICA_FN void write(plan::Operand to, int64_t i, T value) {
  if (!is_own<T>(to)) return write_converted(to, i, value);
  static_cast<T*>(to.data)[i] = value;
}

template <class T>
PLICA_FN bool is_whole_piece(plan::Operand operand, int64_t offset, int64_t step, int count) {
  const auto address = reinterpret_cast<std::uintptr_t>(static_cast<T*>(operand.data) + offset);
  return is_own<T>(operand) && step == 1 && count == Piece<T>::kSize &&
         address % grid::kPieceBytes == 0;
}

// A thread takes one piece of a row.
template <class T, class Routine>
__global__ void __launch_bounds__(kBlock)
    elementwise_kernel(const __grid_constant__ LikelihoodArguments job) {
  constexpr int kSize = Piece<T>::kSize;
  int64_t number = int64_t{blockIdx.x} * kBlock + threadIdx.x;
  if (number >= job.count) return;
  const int64_t first = grid::take_digit(number, job.row.extent) * kSize;
  const auto count = static_cast<int>(math::min<int64_t>(job.length - first, kSize));
  int64_t offsets[kOperands];
#pragma unroll
  for (int i = 0; i < kOperands; ++i) offsets[i] = first * job.row.strides[i];
  find_row<Routine>(job, number, offsets);

  Piece<T> in[Routine::kInputs];
#pragma unroll
  for (int i = 0; i < Routine::kInputs; ++i) {
    const int64_t step = job.row.strides[i];
    if (is_whole_piece<T>(job.operands[i], offsets[i], step, count)) {
      in[i] =
          math::load_sixteen<Piece<T>>(static_cast<const T*>(job.operands[i].data) + offsets[i]);
      continue;
    }
    in[i].at[0] = read<T>(job.operands[i], offsets[i]);
#pragma unroll
    for (int j = 1; j < kSize; ++j) {
      in[i].at[j] =
          step != 0 && j < count ? read<T>(job.operands[i], offsets[i] + j * step) : in[i].at[0];
    }
  }

  Piece<T> out[Routine::kOutputs];
#pragma unroll
  for (int j = 0; j < kSize; ++j) {
    T arguments[Routine::kInputs];
    T results[Routine::kOutputs] = {};
#pragma unroll
    for (int i = 0; i < Routine::kInputs; ++i) arguments[i] = in[i].at[j];
    Routine::at(arguments, results, job.wanted);
#pragma unroll
    for (int i = 0; i < Routine::kOutputs; ++i) out[i].at[j] = results[i];
  }

#pragma unroll
  for (int i = 0; i < Routine::kOutputs; ++i) {
    const plan::Operand to = job.operands[kFirstOutput + i];
    const int64_t offset = offsets[kFirstOutput + i];
    const int64_t step = job.row.strides[kFirstOutput + i];
    if (to.data == nullptr) continue;
    if (is_whole_piece<T>(to, offset, step, count)) {
      math::store_sixteen(static_cast<T*>(to.data) + offset, out[i]);
      continue;
    }
#pragma unroll
    for (int j = 0; j < kSize; ++j) {
      if (j < count) write(to, offset + j * step, out[i].at[j]);
    }
  }
}

inline constexpr int kMostLanes = 512;

// Gives each of a row's `lanes` threads the sum of their parts. The whole block must call it.
template <class T>
PLICA_FN math::WideSum<T> row_total(math::WideSum<T> part, int lanes) {
  constexpr int kWarp = 32;
  for (int gap = 1; gap < math::min(lanes, kWarp); gap *= 2) {
    part.add(math::WideSum<T>{__shfl_xor_sync(~0U, part.high, gap),
                              sizeof(T) == 8 ? __shfl_xor_sync(~0U, part.low, gap) : 0});
  }
  if (lanes <= kWarp) return part;
  __shared__ double parts[kMostLanes / kWarp][2];
  __syncthreads();
  if (threadIdx.x % kWarp == 0) {
    parts[threadIdx.x / kWarp][0] = part.high;
    parts[threadIdx.x / kWarp][1] = part.low;
  }
  __syncthreads();
  math::WideSum<T> total;
  const unsigned first = (threadIdx.x & -lanes) / kWarp;
  for (unsigned i = first; i < first + lanes / kWarp; ++i)
    total.add(math::WideSum<T>{parts[i][0], parts[i][1]});
  return total;
}

// 2^lane_bits threads take a row. The second pass finds it in the cache.
template <class T, class Routine>
__global__ void __launch_bounds__(kMostLanes)
    row_kernel(const __grid_constant__ LikelihoodArguments job, int lane_bits) {
  const int lanes = 1 << lane_bits;
  const int lane = static_cast<int>(threadIdx.x) & (lanes - 1);
  const int64_t number = (int64_t{blockIdx.x} * blockDim.x + threadIdx.x) >> lane_bits;
  const int64_t length = number < job.count ? job.length : 0;
  int64_t offsets[kOperands] = {};
  find_row<Routine>(job, number, offsets);
  const auto input = [&](int i, int64_t k) {
    return read<T>(job.operands[i], offsets[i] + k * job.row.strides[i]);
  };

  math::WideSum<T> first;
  math::WideSum<T> second;
#pragma unroll 4
  for (int64_t k = lane; k < length; k += lanes) {
    first.add(math::concentration(input(0, k)));
    if constexpr (Routine::kInputs > 1) {
      second.add(Routine::kSecondIsConcentration ? math::concentration(input(1, k)) : input(1, k));
    }
  }
  math::Row<T> row = {row_total(first, lanes).split(), {}, {}};
  if constexpr (Routine::kInputs > 1) row.second = row_total(second, lanes).split();
  Routine::per_row(row);

  math::WideSum<T> total;
#pragma unroll 1
  for (int64_t k = lane; k < length; k += lanes) {
    T arguments[Routine::kInputs];
    T results[Routine::kOutputs];
#pragma unroll
    for (int i = 0; i < Routine::kInputs; ++i) arguments[i] = input(i, k);
    Routine::at(row, arguments, results);
    if constexpr (Routine::kReduces) {
      total.add(results[0]);
    } else {
#pragma unroll
      for (int i = kFirstOutput; i < kFirstOutput + Routine::kOutputs; ++i) {
        if (job.operands[i].data != nullptr)
          write(job.operands[i], offsets[i] + k * job.row.strides[i], results[i - kFirstOutput]);
      }
    }
  }
  if constexpr (Routine::kReduces) {
    total = row_total(total, lanes);
    total.add(-row.shared[0]);
    if (lane == 0 && length != 0)
      write(job.operands[kFirstOutput], offsets[kFirstOutput], total.split().high);
  }
}

}  // namespace plica::cuda
