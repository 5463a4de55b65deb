// The inner loops of pack and unpack.
#pragma once

#include <algorithm>

#include "runtime/cpu/vector/box.h"
#include "triangle/packing/plan.h"

namespace plica::cpu {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): each instruction set needs its own

using plan::kUnitAxis;

// Of several matrices, the same runs of the next ones. Of one, what follows.
inline Ahead ahead_of(const plan::Axis& matrices, int64_t size) {
  if (matrices.size == 1) return {kPage, kPage};
  return {stepped(0, matrices.size, matrices.in_stride, size),
          stepped(0, matrices.size, matrices.out_stride, size)};
}

inline void pack(const plan::Packing& job, const std::byte* in, std::byte* out, plan::Axis matrices,
                 Range range) {
  const grid::Staircase stairs = job.staircase;
  const int64_t size = job.element_size;
  const Ahead ahead = ahead_of(matrices, size);
  grid::Cell cell = stairs.cell(range.begin);
  for (int64_t index = range.begin; index < range.end;
       cell = {cell.row + 1, stairs.first_col(cell.row + 1)}) {
    const int64_t count = std::min(stairs.end_col(cell.row) - cell.col, range.end - index);
    copy_box(in + size * (cell.row * job.row_stride + cell.col * job.col_stride),
             out + size * index * job.list_stride, size,
             {kUnitAxis, matrices, {count, job.col_stride, job.list_stride}}, ahead);
    index += count;
  }
}

inline void unpack(const plan::Packing& job, const std::byte* in, std::byte* out,
                   plan::Axis matrices, Range range) {
  const grid::Staircase stairs = job.staircase;
  const int64_t size = job.element_size;
  const Ahead ahead = ahead_of(matrices, size);
  const int64_t first_row = floor_div(range.begin, stairs.cols);
  int64_t start = stairs.start(first_row);
  for (int64_t row = first_row; row * stairs.cols < range.end; ++row) {
    const Range cols = Range{range.begin - row * stairs.cols, range.end - row * stairs.cols}.within(
        {0, stairs.cols});
    const Range listed = {stairs.first_col(row), stairs.end_col(row)};
    const Range kept = listed.within(cols);
    const auto at = [&](int64_t col) {
      return out + size * (row * job.row_stride + col * job.col_stride);
    };
    for (const Range rest : {Range{cols.begin, kept.begin}, Range{kept.end, cols.end}}) {
      if (rest.empty()) continue;
      fill_box(at(rest.begin), size, {kUnitAxis, matrices, {rest.size(), 0, job.col_stride}},
               job.fill, ahead);
    }
    if (!kept.empty()) {
      copy_box(in + size * (start + kept.begin - listed.begin) * job.list_stride, at(kept.begin),
               size, {kUnitAxis, matrices, {kept.size(), job.list_stride, job.col_stride}}, ahead);
    }
    start += listed.size();
  }
}

// A block of the triangle is copied, and then transposed while the cache holds it.
inline void unpack_mirrored(const plan::Packing& job, const std::byte* in, std::byte* out,
                            plan::Axis matrices, Range rows) {
  constexpr int64_t kBandRows = 64;
  constexpr int64_t kBlockBytes = 2048;
  const grid::Staircase stairs = job.staircase;
  const int64_t size = job.element_size;
  const int64_t width = kBlockBytes / size;
  const plan::Axis within = {matrices.size, matrices.out_stride, matrices.out_stride};
  const auto at = [&](int64_t row, int64_t col) {
    return out + size * (row * job.row_stride + col * job.col_stride);
  };
  const auto mirror = [&](Range down, Range across) {
    if (across.empty()) return;
    copy_box(at(down.begin, across.begin), at(across.begin, down.begin), size,
             {within,
              {across.size(), job.col_stride, job.row_stride},
              {down.size(), job.row_stride, job.col_stride}},
             {});
  };
  const auto listed = [&](int64_t row) {
    return Range{stairs.first_col(row), stairs.end_col(row)};
  };
  for (int64_t first = rows.begin; first < rows.end; first += kBandRows) {
    const Range band = {first, std::min(first + kBandRows, rows.end)};
    // Off the band's own square, and listed for all its rows.
    const Range common =
        listed(stairs.upper ? band.end - 1 : band.begin)
            .within(stairs.upper ? Range{band.end, stairs.cols} : Range{0, band.begin});
    const auto copy_row = [&](int64_t row, Range cols) {
      if (cols.empty()) return;
      copy_box(
          in + size * (stairs.start(row) + cols.begin - stairs.first_col(row)) * job.list_stride,
          at(row, cols.begin), size,
          {kUnitAxis, matrices, {cols.size(), job.list_stride, job.col_stride}},
          {kBlockBytes, kBlockBytes});
    };
    for (int64_t col = common.begin; col < common.end; col += width) {
      const Range block = {col, std::min(col + width, common.end)};
      for (int64_t row = band.begin; row < band.end; ++row) copy_row(row, block);
      mirror(band, block);
    }
    for (int64_t row = band.begin; row < band.end; ++row) {
      const Range own = listed(row);
      const Range rest = common.empty() ? own
                                        : (stairs.upper ? Range{own.begin, common.begin}
                                                        : Range{common.end, own.end});
      const Range gap = stairs.upper ? Range{row, own.begin} : Range{own.end, row + 1};
      if (!gap.empty())
        fill_box(at(row, gap.begin), size, {kUnitAxis, matrices, {gap.size(), 0, job.col_stride}},
                 job.fill, {});
      copy_row(row, rest);
      mirror({row, row + 1}, stairs.upper ? Range{row + 1, std::max(rest.end, gap.end)}
                                          : Range{std::min(rest.begin, gap.begin), row});
    }
  }
}

}  // namespace
}  // namespace plica::cpu
