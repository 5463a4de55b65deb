// A number as the fill of a triangle.
#pragma once

#include <optional>

#include "plica/triangle.h"
#include "runtime/grid/piece.h"

namespace plica::ops {

struct Scalar {
  double real = 0;
  double imag = 0;
  std::optional<__int128_t> whole{};  // all of its digits, if it was given as an integer
};

// A float is rounded to the dtype, unless it overflows. Any other change of the value is refused.
Fill fill_of(const Scalar& value, DType dtype);

// The element, repeated over 16 bytes.
grid::U128 pattern_of(const Fill& fill, DType dtype);

}  // namespace plica::ops
