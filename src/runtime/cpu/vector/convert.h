// The loops behind runtime/cpu/convert.h.
#pragma once

#include <type_traits>

#include "plica/math/catalogue/description.h"
#include "runtime/cpu/convert.h"
#include "runtime/cpu/vector/intrinsics.h"
#include "runtime/grid/convert.h"
#include "runtime/type_dispatch.h"

namespace plica::cpu {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): each instruction set needs its own

// An integer that is read as NaN if a float would round it.
template <class Integer>
struct Checked {
  Integer value;
};

template <class To, class From>
PLICA_FN To converted(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (std::is_same_v<To, grid::Boolean>) {
    return {static_cast<math::U8>(grid::nearest_integer(grid::kBool, value))};
  } else if constexpr (std::is_integral_v<To>) {
    constexpr auto kType = static_cast<grid::Stored>(dtype_of<To>());
    return static_cast<To>(grid::nearest_integer(kType, value));
  } else if constexpr (std::is_same_v<From, float> && sizeof(To) == 2) {
    return To::nearest(value);
  } else if constexpr (requires { value.widened(); }) {
    return value.widened();
  } else if constexpr (std::is_integral_v<From> && sizeof(From) <= 4) {
    return static_cast<To>(value);
  } else {
    return grid::from_double<To>(grid::to_double(value));
  }
}

template <class To, class Integer>
PLICA_FN To converted(Checked<Integer> checked) {
  constexpr Integer kLimit = math::kLeastRounded;
  const bool is_held =
      (checked.value < kLimit) & (std::is_unsigned_v<Integer> || checked.value > -kLimit);
  const auto value = static_cast<To>(static_cast<math::I32>(checked.value));
  return is_held ? value : math::not_a_number<To>();
}

template <class To, class From>
PLICA_FN void convert_run(const From* __restrict from, To* __restrict to, int64_t count) {
  // A call of memcpy would take longer than a short run.
  if constexpr (constexpr int64_t kAtOnce = intrinsics::kMovedBytes / sizeof(To);
                std::is_same_v<To, From>) {
    const auto move = [&](int64_t first) PLICA_INLINE {
      intrinsics::Vector<To, intrinsics::kMovedBytes> some;
      __builtin_memcpy(&some, from + first, sizeof some);
      __builtin_memcpy(to + first, &some, sizeof some);
    };
    if (count >= kAtOnce) {
      for (int64_t i = 0; i < count - kAtOnce; i += kAtOnce) {
        move(i);
        asm volatile("");  // or the compiler would make that call
      }
      move(count - kAtOnce);
      return;
    }
  }
  int64_t i = 0;
  if constexpr (intrinsics::kConvertsFloat16 && sizeof(To) + sizeof(From) == 6) {
    for (; i + 4 <= count && std::is_same_v<From, math::Float16>; i += 4) {
      const auto four = intrinsics::widen_four(from + i);
      __builtin_memcpy(static_cast<void*>(to + i), &four, sizeof four);
    }
    if constexpr (std::is_same_v<To, math::Float16>) {
      for (; i + 4 <= count; i += 4) intrinsics::narrow_four(from + i, to + i);
    }
  }
  for (; i < count; ++i) to[i] = converted<To>(from[i]);
}

struct Sweep {
  int64_t count;
  int64_t from;
  int64_t to;
};

// Short runs go column by column, and so do those whose columns lie closer in memory.
template <class To, class From>
PLICA_FN void convert_runs(const From* from, To* to, Sweep outer, Sweep inner, const Runs& runs) {
  constexpr int64_t kShort = 8;
  const bool is_transposed = runs.row_stride == 1 && runs.stride > 1 && runs.rows >= kShort / 2;
  if ((runs.rows > runs.count && runs.count < kShort) || is_transposed) {
    const Sweep rows = outer;
    outer = inner;
    inner = rows;
  }
  for (int64_t i = 0; i < outer.count; ++i, from += outer.from, to += outer.to) {
    if (inner.to == 1 && inner.from == 1) {
      convert_run(from, to, inner.count);
    } else if (inner.to == 1 && inner.from == 0) {
      const To value = converted<To>(*from);
      for (int64_t j = 0; j < inner.count; ++j) to[j] = value;
    } else {
      for (int64_t j = 0; j < inner.count; ++j)
        to[j * inner.to] = converted<To>(from[j * inner.from]);
    }
  }
}

template <class T, class Stored>
void read_runs(const void* data, const Runs& runs, T* buffer) {
  if (runs.count == 0) return;
  convert_runs(static_cast<const Stored*>(data) + runs.first, buffer,
               {runs.rows, runs.row_stride, runs.pitch}, {runs.count, runs.stride, 1}, runs);
}

// Few vector units convert to 64 bits. Returns whether all the numbers were whole, and small
// enough.
template <class T>
PLICA_FN bool converts_through_words(const T* __restrict from, int64_t* __restrict to,
                                     int64_t count) {
  int failed = 0;
  for (int64_t i = 0; i < count; ++i) {
    const auto word = static_cast<math::I32>(math::abs(from[i]) < 0x1p30F ? from[i] : 0);
    failed |= static_cast<T>(word) != from[i] ? 1 : 0;
    to[i] = word;
  }
  return failed == 0;
}

template <class T, class Stored>
void write_runs(void* data, const Runs& runs, const T* buffer) {
  if (runs.count == 0) return;
  Stored* to = static_cast<Stored*>(data) + runs.first;
  if constexpr (plan::kSumsInFloats<Stored>) {
    convert_runs(buffer, to, {runs.rows, runs.pitch, runs.row_stride}, {runs.count, 1, runs.stride},
                 runs);
  } else {
    for (int64_t i = 0; i < runs.rows; ++i, to += runs.row_stride, buffer += runs.pitch) {
      if constexpr (std::is_same_v<Stored, int64_t>) {
        if (runs.stride == 1 && converts_through_words(buffer, to, runs.count)) continue;
      }
      for (int64_t j = 0; j < runs.count; ++j) to[j * runs.stride] = converted<Stored>(buffer[j]);
    }
  }
}

template <class T>
Reader<T> reader_for(DType dtype, LongIntegers long_integers) {
  return plan::with_real_type(dtype, [&]<class Stored>(Stored) -> Reader<T> {
    if constexpr (sizeof(T) == 4 && std::is_integral_v<Stored> && sizeof(Stored) >= 4) {
      if (long_integers == LongIntegers::not_a_number) return {read_runs<T, Checked<Stored>>};
    }
    return {read_runs<T, Stored>};
  });
}

template <class T>
Writer<T> writer_for(DType dtype) {
  return plan::with_real_type(
      dtype, []<class Stored>(Stored) { return Writer<T>{write_runs<T, Stored>}; });
}

template <class T>
constexpr Conversions<T> kConversions = {reader_for<T>, writer_for<T>};

}  // namespace
}  // namespace plica::cpu
