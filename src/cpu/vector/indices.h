// The inner loop of triu_indices and tril_indices.
#pragma once

#include <algorithm>
#include <cstring>

#include "cpu/vector/runs.h"
#include "plan/triangle.h"

namespace plica::cpu {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): each instruction set needs its own

// Writes first, first + Step, and so on.
template <class T, int Step, class Gait>
PLICA_FN void write_counting(T* out, int64_t stride, int64_t count, T first, Gait gait) {
  using Vector = intrinsics::Vector<T, kMovedBytes>;
  if (stride != 1) {
    for (int64_t i = 0; i < count; ++i) out[i * stride] = first + static_cast<T>(i * Step);
    return;
  }
  Vector start{};
  for (std::size_t lane = 0; lane < kMovedBytes / sizeof(T); ++lane) start[lane] = lane * Step;
  start += first;
  const int64_t length = count * int64_t{sizeof(T)};
  with_piece(length, [&](auto piece) PLICA_INLINE {
    write_run(nullptr, reinterpret_cast<std::byte*>(out), length, piece, sizeof(T), gait,
              [=](int64_t at, auto size) PLICA_INLINE {
                const Vector values =
                    start + static_cast<T>(static_cast<std::size_t>(at) / sizeof(T) * Step);
                return load_piece(&values, size);
              });
  });
}

template <class T, class Gait>
void write_indices_as(const plan::Indices& indices, Range range, Gait gait) {
  const portable::Staircase stairs = indices.staircase;
  const int64_t stride = indices.stride;
  portable::Cell cell = stairs.cell(range.begin);
  for (int64_t index = range.begin;;) {
    const int64_t count = std::min(stairs.end_col(cell.row) - cell.col, range.end - index);
    T* rows = static_cast<T*>(indices.out) + index * stride;
    write_counting<T, 0>(rows, stride, count, cell.row, gait);
    write_counting<T, 1>(rows + indices.column_offset, stride, count, cell.col, gait);
    index += count;
    if (index == range.end) return;
    cell = {cell.row + 1, stairs.first_col(cell.row + 1)};
  }
}

inline void write_indices(const plan::Indices& indices, Range range) {
  with_gait(indices.staircase.count * (indices.wide ? 16 : 8), {0, kPage}, [&](auto gait) {
    if (indices.wide) return write_indices_as<portable::U64>(indices, range, gait);
    write_indices_as<portable::U32>(indices, range, gait);
  });
}

}  // namespace
}  // namespace plica::cpu
