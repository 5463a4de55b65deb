// Moves strided runs of any real dtype to and from contiguous floats or doubles.
#pragma once

#include <cstdint>

#include "plica/view.h"

namespace plica::cpu {

// Element i of the run is data[first + i * stride].
template <class T>
using Reader = void (*)(const void* data, std::int64_t first, std::int64_t stride, T* to,
                        std::int64_t count);

template <class T>
using Writer = void (*)(const T* from, void* data, std::int64_t first, std::int64_t stride,
                        std::int64_t count);

// For a floating, integer or boolean dtype.
template <class T>
Reader<T> reader_of(DType dtype);

// Likewise. An integer is the nearest that the dtype holds.
template <class T>
Writer<T> writer_of(DType dtype);

}  // namespace plica::cpu
