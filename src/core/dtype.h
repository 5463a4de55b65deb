// Facts about element types.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "plica/view.h"

namespace plica::plan {

enum class Kind : std::uint8_t { boolean, integer, floating, complex, opaque };

struct DTypeFacts {
  std::string_view name;
  Kind kind;
  std::int64_t size;
};

// In the order of DType.
inline constexpr std::array<DTypeFacts, 21> kDTypeFacts = {{
    {"bool", Kind::boolean, 1},      {"int8", Kind::integer, 1},
    {"int16", Kind::integer, 2},     {"int32", Kind::integer, 4},
    {"int64", Kind::integer, 8},     {"uint8", Kind::integer, 1},
    {"uint16", Kind::integer, 2},    {"uint32", Kind::integer, 4},
    {"uint64", Kind::integer, 8},    {"float16", Kind::floating, 2},
    {"bfloat16", Kind::floating, 2}, {"float32", Kind::floating, 4},
    {"float64", Kind::floating, 8},  {"complex32", Kind::complex, 4},
    {"complex64", Kind::complex, 8}, {"complex128", Kind::complex, 16},
    {"bytes1", Kind::opaque, 1},     {"bytes2", Kind::opaque, 2},
    {"bytes4", Kind::opaque, 4},     {"bytes8", Kind::opaque, 8},
    {"bytes16", Kind::opaque, 16},
}};

constexpr const DTypeFacts& facts(DType dtype) {
  return kDTypeFacts[static_cast<std::size_t>(dtype)];
}

constexpr bool is_whole(DType dtype) { return facts(dtype).kind <= Kind::integer; }

// The dtype of a complex number's parts, or else the same.
constexpr DType real_part(DType dtype) {
  if (facts(dtype).kind != Kind::complex) return dtype;
  return dtype == DType::complex32   ? DType::float16
         : dtype == DType::complex64 ? DType::float32
                                     : DType::float64;
}

}  // namespace plica::plan
