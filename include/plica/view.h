/// Strided views of memory that the caller owns.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "plica/export.h"
#include "plica/inline_vector.h"

namespace plica {

/// Element types. The `bytes` types stand for anything else of that size, for the operators that
/// only move elements.
enum class DType : std::uint8_t {
  boolean,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float16,
  bfloat16,
  float32,
  float64,
  complex32,
  complex64,
  complex128,
  bytes1,
  bytes2,
  bytes4,
  bytes8,
  bytes16,
};

/// The size of one element, in bytes.
PLICA_API std::int64_t size_of(DType dtype);
PLICA_API std::string_view name_of(DType dtype);

namespace detail {

/// std::complex and its likes. Naming it would double the time that this header takes to compile.
template <class T, class Part>
concept Complex = sizeof(T) == 2 * sizeof(Part) && requires(const T z) {
  { z.imag() } -> std::same_as<Part>;
};

}  // namespace detail

/// The DType of a C++ type.
template <class T>
consteval DType dtype_of() {
  using enum DType;
  if constexpr (std::same_as<T, bool>) {
    return boolean;
  } else if constexpr (std::signed_integral<T> && sizeof(T) <= 8) {
    return sizeof(T) == 1 ? int8 : sizeof(T) == 2 ? int16 : sizeof(T) == 4 ? int32 : int64;
  } else if constexpr (std::unsigned_integral<T> && sizeof(T) <= 8) {
    return sizeof(T) == 1 ? uint8 : sizeof(T) == 2 ? uint16 : sizeof(T) == 4 ? uint32 : uint64;
  } else if constexpr (std::same_as<T, float> || std::same_as<T, double>) {
    return sizeof(T) == 4 ? float32 : float64;
  } else {
    static_assert(detail::Complex<T, float> || detail::Complex<T, double>,
                  "this type has no DType of its own: give the view one");
    return sizeof(T) == 8 ? complex64 : complex128;
  }
}

enum class DeviceKind : std::uint8_t { cpu, cuda, metal };

struct Device {
  DeviceKind kind = DeviceKind::cpu;
  int index = 0;

  friend bool operator==(const Device&, const Device&) = default;
};

inline constexpr std::size_t kMaxAxes = 64;

/// A shape, or strides.
using Dims = detail::InlineVector<std::int64_t, kMaxAxes>;

/// The strides of a row-major array with no gaps.
PLICA_API Dims contiguous_strides(const Dims& shape);

/// An array: `data` points at the element whose indices are all zero. Strides count elements, and
/// may be negative or zero.
template <class Void>
struct BasicView {
  Void* data;
  DType dtype;
  Dims shape;
  Dims strides;
  Device device;

  BasicView(Void* first, DType type, const Dims& sizes, const Dims& steps, Device where = {})
      : data(first), dtype(type), shape(sizes), strides(steps), device(where) {}

  /// A contiguous array.
  BasicView(Void* first, DType type, const Dims& sizes, Device where = {})
      : BasicView(first, type, sizes, contiguous_strides(sizes), where) {}

  /// A contiguous array of a C++ type.
  template <class T>
  BasicView(T* first, const Dims& sizes, Device where = {})
      : BasicView(first, dtype_of<std::remove_const_t<T>>(), sizes, where) {}

  /// Any output can serve as an input.
  template <class Other>
    requires(std::is_const_v<Void> && !std::is_const_v<Other>)
  BasicView(const BasicView<Other>& other)
      : BasicView(other.data, other.dtype, other.shape, other.strides, other.device) {}
};

using View = BasicView<void>;
using ConstView = BasicView<const void>;

}  // namespace plica
