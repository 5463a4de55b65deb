#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "cpu/backend.h"
#include "cpu/box.h"
#include "cpu/parallel.h"

namespace plica::cpu {
namespace {

using plan::Axis;
using plan::Band;

// For many small, dense matrices, whose rows are too short for a call each: all bytes are ANDed
// with a mask that stays in the first-level cache.
constexpr int64_t kMaskBytes = 16384;

void mask_matrices(const Band& band, ParallelFor parallel_for) {
  const int64_t row_bytes = band.cols.size * band.element_size;
  const int64_t matrix_bytes = band.rows.size * row_bytes;
  const int64_t bytes = plan::element_count(band.batch) * matrix_bytes;
  const int64_t period = std::min(ceil_div<int64_t>(1024, matrix_bytes) * matrix_bytes, bytes);
  std::array<std::byte, kMaskBytes> mask;
  std::memset(mask.data(), 0, matrix_bytes);
  for (int64_t row = 0; row < band.rows.size; ++row) {
    const Range kept = band.kept_cols(row);
    std::memset(mask.data() + row * row_bytes + kept.begin * band.element_size, 0xFF, kept.size() * band.element_size);
  }
  for (int64_t done = matrix_bytes; done < period; done *= 2) {
    std::memcpy(&mask[done], mask.data(), std::min(done, period - done));
  }

  in_parallel(parallel_for, ceil_div(bytes, period), 2 * period, [&](Range periods) {
    for (int64_t i = periods.begin; i < periods.end; ++i) {
      const Range range = block_range(i, period, bytes);
      const auto* in = static_cast<const std::byte*>(band.in) + range.begin;
      auto* out = static_cast<std::byte*>(band.out) + range.begin;
      const std::byte* keep = mask.data();
#pragma GCC unroll 4
      for (int64_t j = 0, count = range.size(); j < count; ++j) out[j] = in[j] & keep[j];
    }
  });
}

struct Tile {
  Axis matrices;
  Range rows;
  Range cols;
};

// Copies every column that any row of the tile keeps, then clears what each row does not keep.
void run_tile(const Band& band, const std::byte* in, std::byte* out, const Tile& tile) {
  const int64_t size = band.element_size;
  const auto box = [&](Range rows, Range cols) -> Box {
    return {tile.matrices,
            {rows.size(), band.rows.in_stride, band.rows.out_stride},
            {cols.size(), band.cols.in_stride, band.cols.out_stride}};
  };
  const auto out_at = [&](int64_t row, int64_t col) {
    return out + (row * band.rows.out_stride + col * band.cols.out_stride) * size;
  };
  const auto clear = [&](Range rows, Range cols) {
    if (!cols.empty()) clear_box(out_at(rows.begin, cols.begin), size, box(rows, cols));
  };

  const Range any = Range{band.kept_cols(tile.rows.begin).begin, band.kept_cols(tile.rows.end - 1).end}.within(tile.cols);
  clear(tile.rows, {tile.cols.begin, any.begin});
  if (!any.empty() && !band.in_place()) {
    copy_box(in + (tile.rows.begin * band.rows.in_stride + any.begin * band.cols.in_stride) * size,
             out_at(tile.rows.begin, any.begin), size, box(tile.rows, any));
  }
  clear(tile.rows, {any.end, tile.cols.end});
  if (band.kept_cols(tile.rows.end - 1).begin <= any.begin && band.kept_cols(tile.rows.begin).end >= any.end) return;
  for (int64_t row = tile.rows.begin; row < tile.rows.end; ++row) {
    const Range kept = band.kept_cols(row).within(any);
    clear({row, row + 1}, {any.begin, kept.begin});
    clear({row, row + 1}, {kept.end, any.end});
  }
}

void run_tiles(const Band& band, ParallelFor parallel_for) {
  constexpr int64_t kTileBytes = 32768;
  plan::Axes outer = band.batch;
  const Axis matrices = plan::take_finest_in_input(outer);
  const int64_t elements = kTileBytes / band.element_size;
  // Where the input is finer along another axis than along a row, a tile is deep in that one.
  const auto depth = [&](const Axis& axis) {
    const bool finer = axis.in_stride != 0 && std::abs(axis.in_stride) < std::abs(band.cols.in_stride);
    return finer ? std::min<int64_t>(axis.size, 256 / band.element_size) : 1;
  };
  const int64_t cols = even_block(band.cols.size, elements / std::max(depth(band.rows), depth(matrices)));
  const int64_t rows = even_block(band.rows.size, elements / (cols * depth(matrices)));
  const int64_t layers = even_block(matrices.size, elements / (cols * rows));
  const int64_t across = ceil_div(band.cols.size, cols);
  const int64_t down = ceil_div(band.rows.size, rows);
  const int64_t deep = ceil_div(matrices.size, layers);

  const int64_t tiles = plan::element_count(outer) * deep * down * across;
  in_parallel(parallel_for, tiles, 2 * layers * rows * cols * band.element_size, [&](Range range) {
    for (int64_t i = range.begin; i < range.end; ++i) {
      int64_t number = i;
      const Range tile_cols = block_range(take_digit(number, across), cols, band.cols.size);
      const Range tile_rows = block_range(take_digit(number, down), rows, band.rows.size);
      const Range layer = block_range(take_digit(number, deep), layers, matrices.size);
      const plan::Odometer at(outer, number);
      run_tile(band,
               static_cast<const std::byte*>(band.in) + (at.in() + layer.begin * matrices.in_stride) * band.element_size,
               static_cast<std::byte*>(band.out) + (at.out() + layer.begin * matrices.out_stride) * band.element_size,
               {{layer.size(), matrices.in_stride, matrices.out_stride}, tile_rows, tile_cols});
    }
  });
}

template <class T>
void write_indices(const plan::Indices& indices, Range range) {
  const portable::Staircase stairs = indices.staircase;
  const int64_t stride = indices.stride;
  portable::Cell cell = stairs.cell(range.begin);
  for (int64_t index = range.begin;;) {
    const int64_t count = std::min(stairs.end_col(cell.row) - cell.col, range.end - index);
    T* rows = static_cast<T*>(indices.out) + index * stride;
    T* cols = rows + indices.column_offset;
    for (int64_t i = 0; i < count; ++i) rows[i * stride] = static_cast<T>(cell.row);
    auto col = static_cast<std::make_unsigned_t<T>>(cell.col);
    for (int64_t i = 0; i < count; ++i) cols[i * stride] = static_cast<T>(col++);
    index += count;
    if (index == range.end) return;
    cell = {cell.row + 1, stairs.first_col(cell.row + 1)};
  }
}

}  // namespace

void run(const Band& band, ParallelFor parallel_for) {
  const bool small = band.rows.size * band.cols.size * band.element_size <= kMaskBytes;
  if (small && band.is_dense()) {
    mask_matrices(band, parallel_for);
  } else {
    run_tiles(band, parallel_for);
  }
}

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
