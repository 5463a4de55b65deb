// Moves strided runs of any real dtype to and from contiguous floats or doubles.
#pragma once

#include <cstdint>

#include "plica/view.h"

namespace plica::cpu {

// Element j of run i is data[first + i row_stride + j stride], and buffer[i pitch + j].
struct Runs {
  std::int64_t first;
  std::int64_t stride;
  std::int64_t count;
  std::int64_t rows = 1;
  std::int64_t row_stride = 0;
  std::int64_t pitch = 0;
};

template <class T>
struct Reader {
  void (*runs)(const void* data, const Runs& runs, T* buffer);

  void operator()(const void* data, std::int64_t first, std::int64_t stride, T* to,
                  std::int64_t count) const {
    runs(data, {first, stride, count}, to);
  }
};

template <class T>
struct Writer {
  void (*runs)(void* data, const Runs& runs, const T* buffer);

  void operator()(const T* from, void* data, std::int64_t first, std::int64_t stride,
                  std::int64_t count) const {
    runs(data, {first, stride, count}, from);
  }
};

// What becomes of an integer that a float would round.
enum class LongIntegers : bool { rounded, not_a_number };

// For a floating, integer or boolean dtype.
template <class T>
Reader<T> reader_of(DType dtype, LongIntegers long_integers = LongIntegers::rounded);

// Likewise. An integer is the nearest that the dtype holds.
template <class T>
Writer<T> writer_of(DType dtype);

// Each instruction set has its own.
template <class T>
struct Conversions {
  Reader<T> (*reader)(DType dtype, LongIntegers long_integers);
  Writer<T> (*writer)(DType dtype);
};

}  // namespace plica::cpu
