#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "runtime/cpu/kernels.h"
#include "runtime/cpu/parallel.h"
#include "triangle/band/plan.h"

namespace plica::cpu {
namespace {

using plan::Axis;
using plan::Band;

// For many small, dense matrices, whose rows are too short for a call each: all bytes are chosen
// by a mask that stays in the first-level cache.
constexpr int64_t kMaskBytes = 16384;

void mask_matrices(const Band& band, ParallelFor parallel_for) {
  const int64_t row_bytes = band.cols.size * band.element_size;
  const int64_t matrix_bytes = band.rows.size * row_bytes;
  const int64_t bytes = plan::element_count(band.batch) * matrix_bytes;
  const int64_t period = std::min(ceil_div<int64_t>(1024, matrix_bytes) * matrix_bytes, bytes);
  alignas(kCacheLine) std::array<std::byte, kMaskBytes> mask;
  std::memset(mask.data(), 0, matrix_bytes);
  for (int64_t row = 0; row < band.rows.size; ++row) {
    const Range kept = band.kept_cols(row);
    std::memset(mask.data() + row * row_bytes + kept.begin * band.element_size, 0xFF,
                kept.size() * band.element_size);
  }
  for (int64_t done = matrix_bytes; done < period; done *= 2) {
    std::memcpy(&mask[done], mask.data(), std::min(done, period - done));
  }

  const auto mask_rows = copy_kernels().mask_rows;
  const auto run = [&](int64_t first, int64_t rows, int64_t length) {
    mask_rows({static_cast<const std::byte*>(band.in) + first,
               static_cast<std::byte*>(band.out) + first,
               plan::kUnitAxis,
               {rows, period, period},
               length,
               band.element_size,
               band.fill,
               {kPage, kPage},
               bytes},
              mask.data(), 0);
  };
  const int64_t periods = quotient(bytes, period);
  in_parallel(parallel_for, periods, 2 * period,
              [&](Range range) { run(range.begin * period, range.size(), period); });
  if (periods * period < bytes) run(periods * period, 1, bytes - periods * period);
}

constexpr int64_t kTileBytes = 32768;

struct Tile {
  const std::byte* in;  // the first matrix
  std::byte* out;
  Axis matrices;
  Range rows;
  Range cols;
  bool rows_differ;   // in which of these columns they keep
  int64_t all_bytes;  // of all tiles
  Ahead anchor;
};

// For rows that are contiguous in the output.
Rows rows_of(const Band& band, const Tile& tile, Ahead ahead) {
  const int64_t size = band.element_size;
  const Axis rows = {tile.rows.size(), band.rows.in_stride, band.rows.out_stride};
  return {
      tile.in + size * (tile.rows.begin * rows.in_stride + tile.cols.begin * band.cols.in_stride),
      tile.out + size * (tile.rows.begin * rows.out_stride + tile.cols.begin),
      in_bytes(tile.matrices, size),
      in_bytes(rows, size),
      tile.cols.size() * size,
      size,
      band.fill,
      ahead,
      tile.all_bytes};
}

// For short rows that are contiguous on both sides. Runs of ever-changing lengths would spend most
// of their time on mispredicted branches, so all rows slide along one mask.
void run_masked(const Band& band, const Tile& tile, Ahead ahead) {
  const int64_t size = band.element_size;
  const Range diagonals = {tile.cols.begin - (tile.rows.end - 1), tile.cols.end - tile.rows.begin};
  const Range kept = band.kept.within(diagonals);
  std::array<std::byte, kTileBytes> mask;
  std::memset(mask.data(), 0, diagonals.size() * size);
  std::memset(mask.data() + (kept.begin - diagonals.begin) * size, 0xFF, kept.size() * size);
  copy_kernels().mask_rows(rows_of(band, tile, ahead), &mask[(tile.rows.size() - 1) * size], -size);
}

// Writes each byte once. Unless it `copies`, it only clears, and the input may have any strides.
void run_rows(const Band& band, const Tile& tile, Ahead ahead, bool copies) {
  const int64_t corner = tile.cols.begin - tile.rows.begin;
  const Range kept = band.kept.within({corner - tile.rows.size(), corner + tile.cols.size()});
  Rows rows = rows_of(band, tile, ahead);
  if (!copies) {
    rows.in = rows.out;
    for (Axis* axis : {&rows.matrices, &rows.rows}) axis->in_stride = axis->out_stride;
  }
  copy_kernels().cut_rows(
      rows, {(kept.begin - corner) * band.element_size, (kept.end - corner) * band.element_size});
}

// A mask or a tiling would take as long to make as one small, dense matrix takes.
void run_one_matrix(const Band& band) {
  const Tile all = {static_cast<const std::byte*>(band.in),
                    static_cast<std::byte*>(band.out),
                    plan::kUnitAxis,
                    {0, band.rows.size},
                    {0, band.cols.size},
                    true,
                    0,
                    {}};
  const int64_t size = band.element_size;
  copy_kernels().cut_rows(rows_of(band, all, {}), {band.kept.begin * size, band.kept.end * size});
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
      copy_kernels().fill_box(out_at(rows.begin, cols.begin), size, box(rows, cols), band.fill,
                              ahead);
  };

  const Range any =
      Range{band.kept_cols(tile.rows.begin).begin, band.kept_cols(tile.rows.end - 1).end}.within(
          tile.cols);
  clear(tile.rows, {tile.cols.begin, any.begin});
  if (!any.empty() && !band.in_place()) {
    copy_kernels().copy_box(
        tile.in + (tile.rows.begin * band.rows.in_stride + any.begin * band.cols.in_stride) * size,
        out_at(tile.rows.begin, any.begin), size, box(tile.rows, any), ahead);
  }
  clear(tile.rows, {any.end, tile.cols.end});
  if (band.cols.out_stride == 1 && any.size() * size >= kCacheLine && tile.rows_differ) {
    Tile copied = tile;
    copied.cols = any;
    copied.all_bytes = 0;  // it is in the cache by now
    return run_rows(band, copied, ahead, false);
  }
  for (Range alike = {tile.rows.begin, 0}; alike.begin < tile.rows.end; alike.begin = alike.end) {
    const Range kept = band.kept_cols(alike.begin).within(any);
    const auto is_alike = [&](int64_t row) { return band.kept_cols(row).within(any) == kept; };
    alike.end = is_alike(tile.rows.end - 1) ? tile.rows.end : alike.begin + 1;
    while (alike.end < tile.rows.end && is_alike(alike.end)) ++alike.end;
    clear(alike, {any.begin, kept.begin});
    clear(alike, {kept.end, any.end});
  }
}

void run_tile(const Band& band, const Tile& tile, Ahead ahead) {
  // In longer rows it pays to skip the masked side. In place it pays sooner.
  const int64_t longest_masked = band.in_place() ? 64 : 512;
  const int64_t row_bytes = tile.cols.size() * band.element_size;
  const bool contiguous = band.cols.in_stride == 1 && band.cols.out_stride == 1;
  if (contiguous && tile.rows_differ && row_bytes >= 16 && row_bytes <= longest_masked) {
    run_masked(band, tile, ahead);
  } else if (contiguous && row_bytes >= kCacheLine) {
    run_rows(band, tile, ahead, true);
  } else {
    run_boxes(band, tile, ahead);
  }
}

void run_tiles(const Band& band, ParallelFor parallel_for) {
  plan::Axes outer = band.batch;
  const Axis matrices = plan::take_finest_in_input(outer);
  // Long rows in place are only cleared, in less time than it takes to make small tiles.
  const bool only_clears =
      band.in_place() && band.cols.out_stride == 1 && band.cols.size * band.element_size > 256;
  const int64_t elements = kTileBytes * (only_clears ? 8 : 1) / band.element_size;
  // Where the input is finer along another axis than along a row, a tile is deep in that one.
  const auto depth = [&](const Axis& axis) {
    const bool finer =
        axis.in_stride != 0 && std::abs(axis.in_stride) < std::abs(band.cols.in_stride);
    return finer ? std::min<int64_t>(axis.size, 256 / band.element_size) : 1;
  };
  const int64_t cols =
      even_block(band.cols.size, elements / std::max(depth(band.rows), depth(matrices)));
  // Fewer rows than four would not pay for the making of their tile.
  const int64_t rows =
      even_block(band.rows.size, std::max<int64_t>(elements / (cols * depth(matrices)), 4));
  const int64_t layers = even_block(matrices.size, elements / (cols * rows));
  const int64_t across = ceil_div(band.cols.size, cols);
  const int64_t down = ceil_div(band.rows.size, rows);
  const int64_t deep = ceil_div(matrices.size, layers);

  const int64_t tiles = plan::element_count(outer) * deep * down * across;
  const int64_t size = band.element_size;
  const int64_t tile_bytes = layers * rows * cols * size;
  const auto make_tile = [&](int64_t number) {
    Tile tile{};
    tile.cols = block_range(take_digit(number, across), cols, band.cols.size);
    tile.rows = block_range(take_digit(number, down), rows, band.rows.size);
    tile.rows_differ = band.kept_cols(tile.rows.begin).within(tile.cols) !=
                       band.kept_cols(tile.rows.end - 1).within(tile.cols);
    const Range layer = block_range(take_digit(number, deep), layers, matrices.size);
    const plan::Odometer at(outer, number);
    tile.matrices = {layer.size(), matrices.in_stride, matrices.out_stride};
    tile.in = static_cast<const std::byte*>(band.in) +
              (at.in() + layer.begin * matrices.in_stride) * size;
    tile.out =
        static_cast<std::byte*>(band.out) + (at.out() + layer.begin * matrices.out_stride) * size;
    tile.all_bytes = tiles * tile_bytes / (only_clears ? 8 : 1);
    tile.anchor = addresses(
        tile.in +
            (tile.rows.begin * band.rows.in_stride + tile.cols.begin * band.cols.in_stride) * size,
        tile.out +
            (tile.rows.begin * band.rows.out_stride + tile.cols.begin * band.cols.out_stride) *
                size);
    return tile;
  };
  in_parallel(parallel_for, tiles, 2 * tile_bytes, [&](Range range) {
    for_each_tile(range, make_tile,
                  [&](const Tile& tile, Ahead ahead) { run_tile(band, tile, ahead); });
  });
}

}  // namespace

void run(const Band& band, ParallelFor parallel_for) {
  const int64_t row_bytes = band.cols.size * band.element_size;
  const int64_t matrix_bytes = band.rows.size * row_bytes;
  if (matrix_bytes > kMaskBytes || !band.is_dense()) return run_tiles(band, parallel_for);
  if (band.batch.empty()) return run_one_matrix(band);
  // Rows of whole vectors are as quick one by one, and their mask is smaller.
  if (row_bytes % 32 == 0 && matrix_bytes > 2048) return run_tiles(band, parallel_for);
  mask_matrices(band, parallel_for);
}

}  // namespace plica::cpu
