// The inner loops of pack and unpack.
#pragma once

#include <algorithm>

#include "cpu/vector/box.h"
#include "plan/triangle.h"

namespace plica::cpu {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): each instruction set needs its own

using plan::kUnitAxis;

constexpr Ahead kAhead = {kPage, kPage};

PLICA_FN void copy_run(const std::byte* in, std::byte* out, int64_t size, const plan::Axis& run) {
  if (run.in_stride == 1 && run.out_stride == 1)
    return copy_bytes(in, out, run.size * size, kAhead);
  copy_box(in, out, size, {kUnitAxis, kUnitAxis, run}, kAhead);
}

inline void pack(const plan::Packing& job, const std::byte* in, std::byte* out, Range range) {
  const grid::Staircase stairs = job.staircase;
  const int64_t size = job.element_size;
  grid::Cell cell = stairs.cell(range.begin);
  for (int64_t index = range.begin; index < range.end;
       cell = {cell.row + 1, stairs.first_col(cell.row + 1)}) {
    const int64_t count = std::min(stairs.end_col(cell.row) - cell.col, range.end - index);
    copy_run(in + size * (cell.row * job.row_stride + cell.col * job.col_stride),
             out + size * index * job.list_stride, size, {count, job.col_stride, job.list_stride});
    index += count;
  }
}

inline void unpack(const plan::Packing& job, const std::byte* in, std::byte* out, Range range) {
  const grid::Staircase stairs = job.staircase;
  const int64_t size = job.element_size;
  const Pattern pattern(job.fill, size);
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
      if (job.col_stride == 1) {
        fill_bytes(at(rest.begin), rest.size() * size, pattern, kAhead);
      } else {
        fill_box(at(rest.begin), size, {kUnitAxis, kUnitAxis, {rest.size(), 0, job.col_stride}},
                 job.fill, kAhead);
      }
    }
    if (!kept.empty()) {
      copy_run(in + size * (start + kept.begin - listed.begin) * job.list_stride, at(kept.begin),
               size, {kept.size(), job.list_stride, job.col_stride});
    }
    start += listed.size();
  }
}

}  // namespace
}  // namespace plica::cpu
