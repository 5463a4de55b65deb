// From run-time types to compile-time ones. Each function calls `visit` with a value of the type.
#pragma once

#include <cstdint>
#include <type_traits>

#include "core/dtype.h"
#include "runtime/grid/piece.h"
#include "runtime/grid/stored.h"

namespace plica::plan {

static_assert(grid::kBool == static_cast<int>(DType::boolean) &&
              grid::kU8 == static_cast<int>(DType::uint8) &&
              grid::kF64 == static_cast<int>(DType::float64));

// An unsigned type of that size, for operators that only move elements.
template <class Visit>
void with_element_size(std::int64_t size, const Visit& visit) {
  switch (size) {
    case 1:
      return visit(math::U8{});
    case 2:
      return visit(math::U16{});
    case 4:
      return visit(math::U32{});
    case 8:
      return visit(math::U64{});
    default:
      return visit(grid::U128{});
  }
}

// The type that grid::Sum adds a real dtype in.
template <class Visit>
void with_summed_type(DType dtype, const Visit& visit) {
  switch (dtype) {
    case DType::boolean:
      return visit(grid::Boolean{});
    case DType::int8:
    case DType::uint8:
      return visit(math::U8{});
    case DType::int16:
    case DType::uint16:
      return visit(math::U16{});
    case DType::int32:
    case DType::uint32:
      return visit(math::U32{});
    case DType::float16:
      return visit(math::Float16{});
    case DType::bfloat16:
      return visit(math::BFloat16{});
    case DType::float32:
      return visit(float{});
    case DType::float64:
      return visit(double{});
    default:
      return visit(math::U64{});
  }
}

template <class T>
inline constexpr bool kSumsInFloats = std::is_floating_point_v<typename grid::Sum<T>::Total>;

// with_floating_type for the host side of a CUDA file, where that one is a device function.
template <class Visit>
void with_summed_float(DType dtype, const Visit& visit) {
  with_summed_type(dtype, [&]<class T>(T element) {
    if constexpr (kSumsInFloats<T>) visit(element);
  });
}

// float32 or float64.
template <class Visit>
auto with_total_type(DType dtype, const Visit& visit) {
  return dtype == DType::float64 ? visit(double{}) : visit(float{});
}

// A floating dtype. These two also serve inside CUDA kernels.
template <class Visit>
PLICA_FN auto with_floating_type(DType dtype, const Visit& visit) {
  switch (dtype) {
    case DType::float16:
      return visit(math::Float16{});
    case DType::bfloat16:
      return visit(math::BFloat16{});
    case DType::float32:
      return visit(float{});
    default:
      return visit(double{});
  }
}

// A floating, integer or boolean dtype.
template <class Visit>
PLICA_FN auto with_real_type(DType dtype, const Visit& visit) {
  switch (dtype) {
    case DType::boolean:
      return visit(grid::Boolean{});
    case DType::int8:
      return visit(std::int8_t{});
    case DType::int16:
      return visit(std::int16_t{});
    case DType::int32:
      return visit(std::int32_t{});
    case DType::int64:
      return visit(std::int64_t{});
    case DType::uint8:
      return visit(std::uint8_t{});
    case DType::uint16:
      return visit(std::uint16_t{});
    case DType::uint32:
      return visit(std::uint32_t{});
    case DType::uint64:
      return visit(std::uint64_t{});
    default:
      return with_floating_type(dtype, visit);
  }
}

}  // namespace plica::plan
