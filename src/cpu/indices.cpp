#include <algorithm>
#include <cstring>
#include <type_traits>

#include "cpu/backend.h"
#include "cpu/bytes.h"
#include "cpu/parallel.h"

namespace plica::cpu {
namespace {

template <class T>
void write_indices(const plan::Indices& indices, Range range) {
  const portable::Staircase stairs = indices.staircase;
  const int64_t stride = indices.stride;
  portable::Cell cell = stairs.cell(range.begin);
  for (int64_t index = range.begin;;) {
    const int64_t count = std::min(stairs.end_col(cell.row) - cell.col, range.end - index);
    T* rows = static_cast<T*>(indices.out) + index * stride;
    T* cols = rows + indices.column_offset;
    int64_t i = 0;
    using Vector [[gnu::vector_size(16)]] = std::make_unsigned_t<T>;
    constexpr int kLanes = sizeof(Vector) / sizeof(T);
    Vector row{};
    Vector col{};
    for (int lane = 0; lane < kLanes; ++lane) {
      row[lane] = cell.row;
      col[lane] = static_cast<std::uint64_t>(cell.col) + lane;
    }
    for (; stride == 1 && i + kLanes <= count; i += kLanes, col += kLanes) {
      prefetch(rows + i, kPage);
      prefetch(cols + i, kPage);
      std::memcpy(rows + i, &row, sizeof row);
      std::memcpy(cols + i, &col, sizeof col);
    }
    for (; i < count; ++i) {
      rows[i * stride] = static_cast<T>(cell.row);
      cols[i * stride] = static_cast<T>(cell.col + i);
    }
    index += count;
    if (index == range.end) return;
    cell = {cell.row + 1, stairs.first_col(cell.row + 1)};
  }
}

}  // namespace

void run(const plan::Indices& indices, ParallelFor parallel_for) {
  in_parallel(parallel_for, indices.staircase.count, indices.wide ? 16 : 8, [&](Range range) {
    if (indices.wide) {
      write_indices<int64_t>(indices, range);
    } else {
      write_indices<std::int32_t>(indices, range);
    }
  });
}

}  // namespace plica::cpu
