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

}  // namespace
}  // namespace plica::cpu
