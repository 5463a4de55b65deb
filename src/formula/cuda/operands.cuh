// Finds, reads and writes the elements of a formula's operands. T is the type that the work is in.
#pragma once

#include <utility>

#include "formula/cuda/job.h"
#include "formula/sparse.h"
#include "plica/math/core/exp_log.h"
#include "runtime/type_dispatch.h"

namespace plica::cuda {

using plan::kFirstOutput;
using plan::kMask;
using plan::kWeight;
using plan::Storage;

PLICA_FN int64_t locate(const FormulaJob& job, const DeviceOperand& operand, int64_t number) {
  if (operand.depth == 0) return number * operand.strides[0];
  int64_t offset = grid::take_digit(number, job.axes[0]) * operand.strides[0];
#pragma unroll 1
  for (int axis = 1; axis < operand.depth; ++axis) {
    const int64_t digit = axis + 1 == job.rank ? number : grid::take_digit(number, job.axes[axis]);
    offset += digit * operand.strides[axis];
  }
  return offset;
}

template <class T, class Stored>
PLICA_FN T converted(Stored value) {
  if constexpr (std::is_arithmetic_v<Stored>) {
    return static_cast<T>(value);
  } else if constexpr (std::is_same_v<Stored, grid::Boolean>) {
    return value.byte != 0 ? T{1} : T{0};
  } else {
    return value.widened();
  }
}

// Not inlined, or each kernel would hold every conversion many times.
template <class T>
PLICA_RARE T read_converted(const void* data, DType dtype, int64_t i) {
  return plan::with_real_type(dtype, [&](auto element) {
    return converted<T>(static_cast<const decltype(element)*>(data)[i]);
  });
}

template <class T>
PLICA_RARE void write_converted(void* data, DType dtype, int64_t i, T value) {
  const auto type = static_cast<grid::Stored>(dtype);
  grid::write_bits(type, static_cast<math::U8*>(data), i, grid::bits_of(type, value));
}

template <class T>
PLICA_FN bool holds(const DeviceOperand& operand) {
  return operand.dtype == (sizeof(T) == 4 ? DType::float32 : DType::float64);
}

template <class T>
PLICA_FN T read(const DeviceOperand& from, int64_t i) {
  if (from.storage == Storage::number) return static_cast<T>(from.number);
  if (holds<T>(from)) return static_cast<const T*>(from.data)[i];
  const T value = read_converted<T>(from.data, from.dtype, i);
  if constexpr (sizeof(T) == 4)
    return math::nan_unless(from.limit == 0 || math::abs(value) < T(math::kLeastRounded), value);
  return value;
}

template <class T>
PLICA_FN void write(const DeviceOperand& to, int64_t i, T value) {
  if (!holds<T>(to)) return write_converted(to.data, to.dtype, i, value);
  static_cast<T*>(to.data)[i] = value;
}

// The sum of the lane whose number differs in the bits of `gap`.
template <class T>
PLICA_FN math::PairSum<T> across(unsigned members, math::PairSum<T> own, int gap) {
  return {__shfl_xor_sync(members, own.high, gap), __shfl_xor_sync(members, own.low, gap)};
}

// Any element of any operand.
template <class T>
PLICA_RARE T read_one(const FormulaJob& job, int operand, int64_t number) {
  const DeviceOperand& from = job.operands[operand];
  int64_t offset = locate(job, from, number);
  if (from.storage == Storage::sparse) {
    int64_t row = std::exchange(offset, -1);
    const int64_t col = grid::take_digit(row, job.sparse_cols);
    grid::for_each_stored(job.sparse, row, col, 1, [&](int64_t, int64_t at) { offset = at; });
    if (offset < 0) return 0;
  }
  return read<T>(from, offset);
}

}  // namespace plica::cuda
