// The inner loop of triu_indices and tril_indices.
#pragma once

#include <algorithm>
#include <cstring>

#include "runtime/cpu/prefetch.h"
#include "runtime/cpu/vector/intrinsics.h"
#include "triangle/packing/plan.h"

namespace plica::cpu {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): each instruction set needs its own

// One row of the triangle. Its two streams go side by side, which keeps more misses in flight.
template <class T>
PLICA_FN void write_pairs(T* rows, T* cols, int64_t stride, int64_t count, grid::Cell first) {
  using Vector = intrinsics::Vector<T, intrinsics::kMovedBytes>;
  constexpr int kLanes = sizeof(Vector) / sizeof(T);
  if (stride != 1 || count < kLanes) {
    for (int64_t i = 0; i < count; ++i) {
      rows[i * stride] = static_cast<T>(first.row);
      cols[i * stride] = static_cast<T>(first.col + i);
    }
    return;
  }
  const Vector row = Vector{} + static_cast<T>(first.row);
  Vector first_cols{};
  for (int lane = 0; lane < kLanes; ++lane) first_cols[lane] = first.col + lane;
  const auto write = [&](int64_t at, Vector col) PLICA_INLINE {
    prefetch(rows + at, kPage);
    prefetch(cols + at, kPage);
    std::memcpy(rows + at, &row, sizeof row);
    std::memcpy(cols + at, &col, sizeof col);
  };
  const int64_t last = count - kLanes;
  Vector col = first_cols;
  for (int64_t i = 0; i < last; i += kLanes, col += kLanes) write(i, col);
  write(last, first_cols + static_cast<T>(last));
}

template <class T>
void write_indices_as(const plan::Indices& indices, Range range) {
  const grid::Staircase stairs = indices.staircase;
  // Any later cell takes a square root to find.
  const int64_t top = stairs.upper ? 0 : stairs.first_row;
  grid::Cell cell =
      range.begin == 0 ? grid::Cell{top, stairs.first_col(top)} : stairs.cell(range.begin);
  for (int64_t index = range.begin;;) {
    const int64_t count = std::min(stairs.end_col(cell.row) - cell.col, range.end - index);
    T* rows = static_cast<T*>(indices.out) + index * indices.stride;
    write_pairs(rows, rows + indices.column_offset, indices.stride, count, cell);
    index += count;
    if (index == range.end) return;
    cell = {cell.row + 1, stairs.first_col(cell.row + 1)};
  }
}

inline void write_indices(const plan::Indices& indices, Range range) {
  (indices.wide ? write_indices_as<math::U64> : write_indices_as<math::U32>)(indices, range);
}

}  // namespace
}  // namespace plica::cpu
