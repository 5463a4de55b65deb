#include "runtime/cpu/convert.h"

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "runtime/grid/convert.h"
#include "runtime/type_dispatch.h"

namespace plica::cpu {
namespace {

using std::int64_t;

// From here on, the C library's wide vectors outweigh the call.
constexpr int64_t kLeastToCopy = 32;

template <class To, class From>
To converted(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (std::is_same_v<To, grid::Boolean>) {
    return {static_cast<math::U8>(grid::nearest_integer(grid::kBool, value))};
  } else if constexpr (std::is_integral_v<To>) {
    return static_cast<To>(grid::nearest_integer(static_cast<grid::Stored>(dtype_of<To>()), value));
  } else if constexpr (std::is_same_v<From, float> && sizeof(To) == 2) {
    return To::nearest(value);
  } else {
    return grid::from_double<To>(grid::to_double(value));
  }
}

template <class T, class Stored>
void read(const void* data, int64_t first, int64_t stride, T* to, int64_t count) {
  const Stored* from = static_cast<const Stored*>(data) + first;
  if (stride == 0) {
    std::fill_n(to, count, converted<T>(*from));
  } else if (stride == 1 && std::is_same_v<T, Stored> && count >= kLeastToCopy) {
    std::memcpy(to, from, count * sizeof(T));
  } else if (stride == 1) {
    for (int64_t i = 0; i < count; ++i) to[i] = converted<T>(from[i]);
  } else {
    for (int64_t i = 0; i < count; ++i) to[i] = converted<T>(from[i * stride]);
  }
}

template <class T, class Stored>
void write(const T* from, void* data, int64_t first, int64_t stride, int64_t count) {
  Stored* to = static_cast<Stored*>(data) + first;
  if (stride == 1 && std::is_same_v<T, Stored> && count >= kLeastToCopy) {
    std::memcpy(static_cast<void*>(to), from, count * sizeof(T));
  } else if (stride == 1) {
    for (int64_t i = 0; i < count; ++i) to[i] = converted<Stored>(from[i]);
  } else {
    for (int64_t i = 0; i < count; ++i) to[i * stride] = converted<Stored>(from[i]);
  }
}

}  // namespace

template <class T>
Reader<T> reader_of(DType dtype) {
  return plan::with_real_type(dtype, [](auto element) { return &read<T, decltype(element)>; });
}

template <class T>
Writer<T> writer_of(DType dtype) {
  return plan::with_real_type(dtype, [](auto element) { return &write<T, decltype(element)>; });
}

template Reader<float> reader_of(DType);
template Reader<double> reader_of(DType);
template Writer<float> writer_of(DType);
template Writer<double> writer_of(DType);

}  // namespace plica::cpu
