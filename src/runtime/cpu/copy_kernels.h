// The routines that only move elements. vector/copy_kernels.cpp provides them for each instruction
// set.
#pragma once

#include <array>
#include <cstddef>

#include "runtime/cpu/prefetch.h"
#include "triangle/packing/plan.h"

namespace plica::cpu {

// In any order. Strides count elements, and a size of 0 makes the box empty.
using Box = std::array<plan::Axis, 3>;

// Whether copy_box gathers such a row of the input with shuffles, nearly as fast as a contiguous
// one.
constexpr bool is_picked(int64_t step, int64_t count, int64_t element_size) {
  return step >= 2 && step <= 4 && count >= 4 && count * element_size >= 16;
}

constexpr plan::Axis in_bytes(const plan::Axis& axis, int64_t element_size) {
  return {axis.size, axis.in_stride * element_size, axis.out_stride * element_size};
}

// Contiguous rows of a triangle, measured in bytes. `out` may be `in`.
struct Rows {
  const std::byte* in;
  std::byte* out;
  plan::Axis matrices;
  plan::Axis rows;
  int64_t length;
  int64_t element_size;
  grid::U128 fill;
  Ahead ahead;
  int64_t all_bytes;  // of the whole job, which these rows are part of
};

// A `fill` is an element, repeated.
struct CopyKernels {
  // The two sides must not overlap.
  void (*copy_box)(const std::byte* in, std::byte* out, int64_t element_size, Box box, Ahead ahead);
  void (*fill_box)(std::byte* out, int64_t element_size, Box box, grid::U128 fill, Ahead ahead);

  // Both copy some bytes of each row and fill the others. The first keeps those whose mask is 0xFF,
  // and the second a range that moves on by an element from row to row.
  void (*mask_rows)(const Rows& rows, const std::byte* first_mask, int64_t mask_pitch);
  void (*cut_rows)(const Rows& rows, Range first_kept);

  // Each does the same range of each matrix's output, numbered in row-major order.
  using Lister = void (*)(const plan::Packing& job, const std::byte* in, std::byte* out,
                          plan::Axis matrices, Range range);
  Lister pack;
  Lister unpack;
  Lister unpack_mirrored;  // its range is of rows
  void (*write_indices)(const plan::Indices& indices, Range range);
};

}  // namespace plica::cpu
