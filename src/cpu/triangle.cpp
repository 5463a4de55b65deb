#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <type_traits>

#include "cpu/backend.h"
#include "cpu/box.h"
#include "cpu/parallel.h"

namespace plica::cpu {
namespace {

using plan::Axis;
using plan::Band;

// For many small, dense matrices, whose rows are too short for a call each: all bytes are chosen
// by a mask that stays in the first-level cache.
constexpr int64_t kMaskBytes = 16384;
using Bytes [[gnu::vector_size(16)]] = unsigned char;

void mask_matrices(const Band& band, ParallelFor parallel_for) {
  const int64_t row_bytes = band.cols.size * band.element_size;
  const int64_t matrix_bytes = band.rows.size * row_bytes;
  const int64_t bytes = plan::element_count(band.batch) * matrix_bytes;
  const int64_t period = std::min(ceil_div<int64_t>(1024, matrix_bytes) * matrix_bytes, bytes);
  std::array<std::byte, kMaskBytes> mask;
  std::memset(mask.data(), 0, matrix_bytes);
  for (int64_t row = 0; row < band.rows.size; ++row) {
    const Range kept = band.kept_cols(row);
    std::memset(mask.data() + row * row_bytes + kept.begin * band.element_size, 0xFF,
                kept.size() * band.element_size);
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
      const auto fill = portable::reinterpret<Bytes>(band.fill);
      // Masking twice changes nothing, so pieces may overlap even in place.
      for_each_piece(range.size(),
                     [=](int64_t at, std::size_t size) __attribute__((always_inline)) {
                       prefetch(in + at, kPage);
                       prefetch(out + at, kPage);
                       for (std::size_t done = 0; done < size; done += sizeof(Bytes)) {
                         const std::size_t count = std::min(size, sizeof(Bytes));
                         Bytes values{};
                         Bytes kept{};
                         std::memcpy(&values, in + at + done, count);
                         std::memcpy(&kept, keep + at + done, count);
                         values = ((values ^ fill) & kept) ^ fill;
                         std::memcpy(out + at + done, &values, count);
                       }
                     });
    }
  });
}

struct Tile {
  const std::byte* in;  // the first matrix
  std::byte* out;
  Axis matrices;
  Range rows;
  Range cols;
  Ahead anchor;
};

// For rows that are contiguous on both sides. It writes each byte once. Runs shorter than
// `least_fetched` go to the C library, which is better at short ones, and within the cache.
void run_rows(const Band& band, const Tile tile, Ahead ahead, int64_t least_fetched) {
  const portable::U128 fill = band.fill;
  const bool is_zero = (fill.low | fill.high) == 0;
  const auto clear = [&](std::byte* out, int64_t count) {
    if (count >= least_fetched || !is_zero) return fill_bytes(out, count, fill, ahead);
    if (count > 0) std::memset(out, 0, count);
  };
  const auto copy = [&](const std::byte* in, std::byte* out, int64_t count) {
    if (count >= least_fetched) return copy_bytes(in, out, count, ahead);
    if (count > 0) std::memcpy(out, in, count);
  };
  const bool copies = !band.in_place();
  const int64_t size = band.element_size;
  for (int64_t matrix = 0; matrix < tile.matrices.size; ++matrix) {
    for (int64_t row = tile.rows.begin; row < tile.rows.end; ++row) {
      const std::byte* in =
          tile.in + (matrix * tile.matrices.in_stride + row * band.rows.in_stride) * size;
      std::byte* out =
          tile.out + (matrix * tile.matrices.out_stride + row * band.rows.out_stride) * size;
      const Range kept = Range{row + band.kept.begin, row + band.kept.end}.within(tile.cols);
      clear(out + tile.cols.begin * size, (kept.begin - tile.cols.begin) * size);
      if (copies) copy(in + kept.begin * size, out + kept.begin * size, kept.size() * size);
      clear(out + kept.end * size, (tile.cols.end - kept.end) * size);
    }
  }
}

// Copies every column that any row of the tile keeps, then clears what each row does not keep.
void run_boxes(const Band& band, const Tile& tile, Ahead ahead) {
  const int64_t size = band.element_size;
  const auto box = [&](Range rows, Range cols) -> Box {
    return {tile.matrices,
            {rows.size(), band.rows.in_stride, band.rows.out_stride},
            {cols.size(), band.cols.in_stride, band.cols.out_stride}};
  };
  const auto out_at = [&](int64_t row, int64_t col) {
    return tile.out + (row * band.rows.out_stride + col * band.cols.out_stride) * size;
  };
  const auto clear = [&](Range rows, Range cols) {
    if (!cols.empty())
      fill_box(out_at(rows.begin, cols.begin), size, box(rows, cols), band.fill, ahead);
  };

  const Range any =
      Range{band.kept_cols(tile.rows.begin).begin, band.kept_cols(tile.rows.end - 1).end}.within(
          tile.cols);
  clear(tile.rows, {tile.cols.begin, any.begin});
  if (!any.empty() && !band.in_place()) {
    copy_box(
        tile.in + (tile.rows.begin * band.rows.in_stride + any.begin * band.cols.in_stride) * size,
        out_at(tile.rows.begin, any.begin), size, box(tile.rows, any), ahead);
  }
  clear(tile.rows, {any.end, tile.cols.end});
  for (Range alike = {tile.rows.begin, 0}; alike.begin < tile.rows.end; alike.begin = alike.end) {
    const Range kept = band.kept_cols(alike.begin).within(any);
    const auto is_alike = [&](int64_t row) { return band.kept_cols(row).within(any) == kept; };
    alike.end = is_alike(tile.rows.end - 1) ? tile.rows.end : alike.begin + 1;
    while (alike.end < tile.rows.end && is_alike(alike.end)) ++alike.end;
    clear(alike, {any.begin, kept.begin});
    clear(alike, {kept.end, any.end});
  }
}

void run_tiles(const Band& band, ParallelFor parallel_for) {
  constexpr int64_t kTileBytes = 32768;
  constexpr int64_t kCachedBytes = 1 << 20;
  plan::Axes outer = band.batch;
  const Axis matrices = plan::take_finest_in_input(outer);
  const int64_t elements = kTileBytes / band.element_size;
  // Where the input is finer along another axis than along a row, a tile is deep in that one.
  const auto depth = [&](const Axis& axis) {
    const bool finer =
        axis.in_stride != 0 && std::abs(axis.in_stride) < std::abs(band.cols.in_stride);
    return finer ? std::min<int64_t>(axis.size, 256 / band.element_size) : 1;
  };
  const int64_t cols =
      even_block(band.cols.size, elements / std::max(depth(band.rows), depth(matrices)));
  const int64_t rows = even_block(band.rows.size, elements / (cols * depth(matrices)));
  const int64_t layers = even_block(matrices.size, elements / (cols * rows));
  const int64_t across = ceil_div(band.cols.size, cols);
  const int64_t down = ceil_div(band.rows.size, rows);
  const int64_t deep = ceil_div(matrices.size, layers);

  const int64_t tiles = plan::element_count(outer) * deep * down * across;
  const int64_t size = band.element_size;
  const auto make_tile = [&](int64_t number) {
    Tile tile{};
    tile.cols = block_range(take_digit(number, across), cols, band.cols.size);
    tile.rows = block_range(take_digit(number, down), rows, band.rows.size);
    const Range layer = block_range(take_digit(number, deep), layers, matrices.size);
    const plan::Odometer at(outer, number);
    tile.matrices = {layer.size(), matrices.in_stride, matrices.out_stride};
    tile.in = static_cast<const std::byte*>(band.in) +
              (at.in() + layer.begin * matrices.in_stride) * size;
    tile.out =
        static_cast<std::byte*>(band.out) + (at.out() + layer.begin * matrices.out_stride) * size;
    tile.anchor = addresses(
        tile.in +
            (tile.rows.begin * band.rows.in_stride + tile.cols.begin * band.cols.in_stride) * size,
        tile.out +
            (tile.rows.begin * band.rows.out_stride + tile.cols.begin * band.cols.out_stride) *
                size);
    return tile;
  };
  const bool long_rows =
      band.cols.in_stride == 1 && band.cols.out_stride == 1 && cols * size >= kCacheLine;
  const int64_t tile_bytes = layers * rows * cols * size;
  const int64_t least_fetched = tiles > kCachedBytes / tile_bytes ? kCacheLine : kTileBytes + 1;
  in_parallel(parallel_for, tiles, 2 * tile_bytes, [&](Range range) {
    for_each_tile(range, make_tile, [&](const Tile& tile, Ahead ahead) {
      long_rows ? run_rows(band, tile, ahead, least_fetched) : run_boxes(band, tile, ahead);
    });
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
