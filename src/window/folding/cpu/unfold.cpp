#include <algorithm>
#include <cstdlib>

#include "core/dtype.h"
#include "runtime/cpu/kernels.h"
#include "runtime/cpu/parallel.h"
#include "window/folding/cpu/unfold.h"

namespace plica::cpu {
namespace {

using plan::Axis;
using plan::WindowAxis;

// For one row of the kernel: some of its taps, in some windows, of some planes.
struct Tile {
  const std::byte* image;
  std::byte* columns;
  Axis planes;
  int64_t tap_row;
  Range taps;
  Range down;
  Range across;
  Ahead anchor;
};

void advance(Ahead& anchor, const WindowAxis& axis, int64_t tap, int64_t window, int64_t size) {
  anchor.in =
      stepped(anchor.in, window * axis.stride + tap * axis.dilation, axis.image_stride, size);
  anchor.out = stepped(anchor.out, tap * axis.tap_stride + window * axis.window_stride, 1, size);
}

class TileCopier {
 public:
  TileCopier(const plan::Unfold& unfold, Outside outside, const Tile& tile, Ahead ahead)
      : rows_(unfold.rows),
        cols_(unfold.cols),
        size_(plan::facts(unfold.dtype).size),
        outside_(outside),
        tile_(tile),
        ahead_(ahead) {}

  // With `bundled`, the taps are copied together wherever none of them meets the padding.
  void run(bool bundled) const {
    const Range down = rows_.windows_inside(tile_.tap_row).within(tile_.down);
    clear(tile_.taps, {tile_.down.begin, down.begin}, tile_.across);
    clear(tile_.taps, {down.end, tile_.down.end}, tile_.across);
    if (down.empty()) return;

    Range shared = {tile_.across.begin, tile_.across.begin};
    if (bundled) {
      shared = cols_.windows_inside(tile_.taps.begin)
                   .within(cols_.windows_inside(tile_.taps.end - 1))
                   .within(tile_.across);
      copy(tile_.taps, down, shared);
      if (shared == tile_.across) return;
    }
    for (int64_t tap = tile_.taps.begin; tap < tile_.taps.end; ++tap) {
      const Range one = {tap, tap + 1};
      const Range inside = cols_.windows_inside(tap).within(tile_.across);
      const Range done = shared.within(inside);
      copy(one, down, {inside.begin, done.begin});
      copy(one, down, {done.end, inside.end});
      clear(one, down, {tile_.across.begin, inside.begin});
      clear(one, down, {inside.end, tile_.across.end});
    }
  }

 private:
  // The step through the image of an axis of a box, whose product may overflow if it has no steps.
  static Axis axis(Range range, int64_t positions, int64_t image_stride, int64_t columns_stride) {
    return {range.size(), range.size() > 1 ? positions * image_stride : 0, columns_stride};
  }

  // Calls visit(image offset, columns, box). A box has room for the taps or the planes, not both.
  template <class Visit>
  void for_each_box(Range taps, Range down, Range across, const Axis& along_taps,
                    const Axis& along_down, const Axis& along_across, const Visit& visit) const {
    std::byte* columns =
        tile_.columns +
        size_ * (tile_.tap_row * rows_.tap_stride + taps.begin * cols_.tap_stride +
                 down.begin * rows_.window_stride + across.begin * cols_.window_stride);
    Box box = {along_taps, along_down, along_across};
    Axis looped = tile_.planes;
    Axis& shortest = *std::ranges::min_element(box, {}, &Axis::size);
    if (shortest.size < looped.size) std::swap(shortest, looped);
    for (int64_t i = 0; i < looped.size; ++i) {
      visit(i * looped.in_stride, columns + size_ * i * looped.out_stride, box);
    }
  }

  void copy(Range taps, Range down, Range across) const {
    if (across.empty()) return;
    const int64_t y = down.begin * rows_.stride + tile_.tap_row * rows_.dilation - rows_.padding;
    const int64_t x = across.begin * cols_.stride + taps.begin * cols_.dilation - cols_.padding;
    const std::byte* image =
        tile_.image + size_ * (y * rows_.image_stride + x * cols_.image_stride);
    for_each_box(taps, down, across,
                 axis(taps, cols_.dilation, cols_.image_stride, cols_.tap_stride),
                 axis(down, rows_.stride, rows_.image_stride, rows_.window_stride),
                 axis(across, cols_.stride, cols_.image_stride, cols_.window_stride),
                 [&](int64_t offset, std::byte* columns, const Box& box) {
                   copy_kernels().copy_box(image + size_ * offset, columns, size_, box, ahead_);
                 });
  }

  void clear(Range taps, Range down, Range across) const {
    if (down.empty() || across.empty() || outside_ == Outside::untouched) return;
    for_each_box(taps, down, across, {taps.size(), 0, cols_.tap_stride},
                 {down.size(), 0, rows_.window_stride}, {across.size(), 0, cols_.window_stride},
                 [&](int64_t, std::byte* columns, const Box& box) {
                   copy_kernels().fill_box(columns, size_, box, {}, ahead_);
                 });
  }

  const WindowAxis& rows_;
  const WindowAxis& cols_;
  int64_t size_;
  Outside outside_;
  const Tile& tile_;
  Ahead ahead_;
};

}  // namespace

void unfold_tiles(const plan::Unfold& unfold, Outside outside, ParallelFor parallel_for) {
  constexpr int64_t kTileBytes = 65536;
  const WindowAxis& rows = unfold.rows;
  const WindowAxis& cols = unfold.cols;
  const int64_t size = plan::facts(unfold.dtype).size;
  plan::Axes outer = unfold.planes;
  const Axis planes = plan::take_finest_in_input(outer);

  // Where the windows of a row are not neighbours in the image, a tile is deep in what is: the
  // channels of a channels-last image, or else the taps.
  const bool planes_are_finer = planes.size >= 8 && planes.in_stride != 0 &&
                                std::abs(planes.in_stride) < std::abs(cols.image_stride);
  const bool picked =
      cols.stride < cols.size && is_picked(cols.stride * cols.image_stride, cols.windows, size);
  const bool scattered = cols.stride > 1 && !picked;
  const bool bundled = !planes_are_finer && (scattered || cols.padding == 0);
  const int64_t least_layers = planes_are_finer ? std::min(planes.size, 128 / size) : 1;
  const int64_t elements = kTileBytes / size / least_layers;
  const int64_t taps = even_block(cols.kernel, std::max<int64_t>(64, elements / cols.windows));
  const int64_t across = even_block(cols.windows, elements / taps);
  const int64_t down = even_block(rows.windows, elements / (taps * across));
  const int64_t layers = even_block(
      planes.size, least_layers * std::max<int64_t>(1, elements / (taps * across * down)));

  const int64_t tap_tiles = ceil_div(cols.kernel, taps);
  const int64_t tiles_across = ceil_div(cols.windows, across);
  const int64_t tiles_down = ceil_div(rows.windows, down);
  const int64_t tiles_deep = ceil_div(planes.size, layers);
  const int64_t tiles =
      plan::element_count(outer) * tiles_deep * tiles_down * rows.kernel * tiles_across * tap_tiles;
  const auto make_tile = [&](int64_t number) {
    Tile tile{};
    tile.taps = block_range(take_digit(number, tap_tiles), taps, cols.kernel);
    tile.across = block_range(take_digit(number, tiles_across), across, cols.windows);
    tile.tap_row = take_digit(number, rows.kernel);
    tile.down = block_range(take_digit(number, tiles_down), down, rows.windows);
    const Range layer = block_range(take_digit(number, tiles_deep), layers, planes.size);
    const plan::Odometer at(outer, number);
    tile.planes = {layer.size(), planes.in_stride, planes.out_stride};
    tile.image = static_cast<const std::byte*>(unfold.in) +
                 size * (at.in() + layer.begin * planes.in_stride);
    tile.columns =
        static_cast<std::byte*>(unfold.out) + size * (at.out() + layer.begin * planes.out_stride);
    tile.anchor = addresses(tile.image, tile.columns);
    advance(tile.anchor, rows, tile.tap_row, tile.down.begin, size);
    advance(tile.anchor, cols, tile.taps.begin, tile.across.begin, size);
    return tile;
  };
  in_parallel(parallel_for, tiles, 2 * size * taps * across * down * layers, [&](Range range) {
    for_each_tile(range, make_tile, [&](const Tile& tile, Ahead ahead) {
      TileCopier(unfold, outside, tile, ahead).run(bundled);
    });
  });
}

}  // namespace plica::cpu
