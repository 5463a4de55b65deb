// Copies and fills small strided boxes of elements: the inner loops of triangle and unfold.
#pragma once

#include <array>
#include <cstddef>

#include "cpu/bytes.h"
#include "plan/axes.h"

namespace plica::cpu {

// In any order. Strides count elements, and a size of 0 makes the box empty.
using Box = std::array<plan::Axis, 3>;

// The two sides must not overlap.
void copy_box(const std::byte* in, std::byte* out, int64_t element_size, Box box, Ahead ahead);

// `fill` is an element, repeated.
void fill_box(std::byte* out, int64_t element_size, Box box, portable::U128 fill, Ahead ahead);

}  // namespace plica::cpu
