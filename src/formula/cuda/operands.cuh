// Finds, reads and writes the elements of a formula's operands. T is the type that the work is in.
#pragma once

#include <cuda_pipeline.h>

#include "formula/cuda/job.h"
#include "formula/layout.h"
#include "formula/sparse.h"
#include "runtime/type_dispatch.h"

namespace plica::cuda {

using plan::kFirstOutput;
using plan::kMask;
using plan::kRun;
using plan::kWeight;
using plan::Storage;

struct Located {
  int64_t offset;
  int run;  // how many elements from there on lie strides[0] apart, up to kRun
};

PLICA_FN Located locate(const FormulaJob& job, const DeviceOperand& operand, int64_t number) {
  if (operand.depth == 0) return {number * operand.strides[0], kRun};
  const int64_t first = grid::take_digit(number, job.axes[0]);
  int64_t offset = first * operand.strides[0];
#pragma unroll 1
  for (int axis = 1; axis < operand.depth; ++axis) {
    const int64_t digit = axis + 1 == job.rank ? number : grid::take_digit(number, job.axes[axis]);
    offset += digit * operand.strides[axis];
  }
  return {offset, static_cast<int>(math::min<int64_t>(job.axes[0].value - first, kRun))};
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
  return operand.dtype == (sizeof(T) == 4 ? DType::float32 : DType::float64) &&
         operand.storage == Storage::dense;
}

template <class T>
PLICA_FN T read(const DeviceOperand& from, int64_t i) {
  if (holds<T>(from)) return static_cast<const T*>(from.data)[i];
  if (from.storage == Storage::number) return static_cast<T>(from.number);
  return read_converted<T>(from.data, from.dtype, i);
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

template <class T>
struct alignas(16) Run {
  T at[kRun];
};

PLICA_FN bool is_aligned(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) % 16 == 0;
}

// The copies to shared memory are done after __pipeline_wait_prior.
template <class T>
PLICA_FN void start_copy(T* to, const T* from) {
#pragma unroll
  for (int i = 0; i < kRun; i += 16 / sizeof(T)) __pipeline_memcpy_async(to + i, from + i, 16);
}

// Returns how many elements it has read.
template <class T>
PLICA_FN int stage_sparse(const FormulaJob& job, const DeviceOperand& from, int64_t row, int count,
                          T* to) {
  const int64_t col = grid::take_digit(row, job.sparse_cols);
  if (from.strides[0] != 1) count = 1;
  count = static_cast<int>(math::min<int64_t>(count, job.sparse_cols.value - col));
  for (int i = 0; i < count; ++i) to[i] = 0;
  grid::for_each_stored(job.sparse, row, col, count, [&](int64_t place, int64_t position) {
    to[place] = from.is_own ? static_cast<const T*>(from.data)[position]
                            : read_converted<T>(from.data, from.dtype, position);
  });
  return count;
}

// Brings up to kRun elements of any operand to shared memory.
template <class T>
PLICA_FN void stage(const FormulaJob& job, const DeviceOperand& from, int64_t first, int count,
                    T* to) {
#pragma unroll 1
  for (int done = 0; done < count;) {
    const Located place = locate(job, from, first + done);
    const int64_t step = from.strides[0];
    int run = math::min(count - done, place.run);
    if (from.storage == Storage::sparse) {
      run = stage_sparse(job, from, place.offset, run, to + done);
    } else if (from.is_own) {
      const T* source = static_cast<const T*>(from.data) + place.offset;
      if (run == kRun && step == 1 && is_aligned(source)) return start_copy(to, source);
#pragma unroll
      for (int i = 0; i < kRun; ++i) {
        if (i < run) __pipeline_memcpy_async(to + done + i, source + i * step, sizeof(T));
      }
    } else {
      Run<T> values;
      for (T& value : values.at) value = static_cast<T>(from.number);
      if (from.storage == Storage::dense) {
        plan::with_real_type(from.dtype, [&](auto element) {
          const auto* source = static_cast<const decltype(element)*>(from.data) + place.offset;
#pragma unroll
          for (int i = 0; i < kRun; ++i)
            values.at[i] = converted<T>(source[i < run ? i * step : 0]);
        });
      }
#pragma unroll
      for (int i = 0; i < kRun; ++i) {
        if (i < run) to[done + i] = values.at[i];
      }
    }
    done += run;
  }
}

// Writes the elements of a run that have a bit in `chosen`.
template <class T>
PLICA_FN void unstage(const FormulaJob& job, const DeviceOperand& to, int64_t first,
                      unsigned chosen, const T* from) {
  Located place = {0, 0};
#pragma unroll 1
  for (int i = 0; chosen >> i != 0; ++i, --place.run, place.offset += to.strides[0]) {
    if (place.run == 0) place = locate(job, to, first + i);
    if ((chosen >> i & 1U) != 0) write(to, place.offset, from[i]);
  }
}

}  // namespace plica::cuda
