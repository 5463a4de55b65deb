// The thread routines of segsum and of its gradient, and their arguments.
#pragma once

#include <algorithm>

#include "runtime/grid/launch.h"
#include "triangle/segsum/plan.h"
#include "triangle/segsum/threads.h"

namespace plica::plan {

template <class Launch>
void launch_on_grid(const Segsum& job, const Launch& launch) {
  // Short blocks of rows keep neighbouring threads' stores together, but each sums those above
  // again.
  constexpr int64_t kLeastRows = 32;
  constexpr int64_t kMostBlocks = 16;
  const int64_t side = job.rows.size;
  const int64_t size = facts(job.dtype).size;
  const int64_t block = std::max(kLeastRows, ceil_div(side, kMostBlocks));
  Layout layout(nullptr, job.out, size, piece_size(size), {side, 0, job.col_stride});
  layout.add({ceil_div(side, block), {.y = block}, 0});
  layout.add(job.batch);
  const grid::SegsumArguments<int64_t> arguments = {block, job.rows.in_stride, job.rows.out_stride,
                                                    layout.grid<int64_t>()};
  with_summed_float(job.dtype,
                    [&]<class T>(T) { launch_as<T, grid::SegsumThread>(job, arguments, launch); });
}

template <class Launch>
void launch_on_grid(const SegsumBackward& job, const Launch& launch) {
  const int64_t side = job.rows.size;
  const int64_t size = facts(job.dtype).size;
  const int64_t strips = ceil_div<int64_t>(side, grid::kSegsumStrip);
  // Whole inner axes of the batch go together, and the next one is cut to fit the workspace.
  Axes outer = job.batch;
  Axes inner;
  int64_t room = job.matrices_at_once();
  for (; !outer.empty() && outer.back().size <= room; room /= inner.back().size)
    inner.push_back(outer.pop_back());
  const Axis cut = take_innermost(outer);
  int64_t all_strides = job.rows.in_stride;
  for (const Axis& axis : job.batch) all_strides |= axis.in_stride;
  const bool aligned = job.col_stride == 1 && all_strides % piece_size(size) == 0 &&
                       reinterpret_cast<std::uintptr_t>(job.in) % grid::kPieceBytes == 0;

  Odometer at(outer, 0);
  for (int64_t i = 0; i < element_count(outer); ++i, at.advance()) {
    for (int64_t first = 0; first < cut.size; first += room) {
      Axes axes = inner;
      axes.push_back({std::min(room, cut.size - first), cut.in_stride, cut.out_stride});
      Layout by_strips(nullptr, nullptr, size, 1, {strips, 0, 0});
      Layout by_rows(nullptr, nullptr, size, 1, {side, 0, job.rows.out_stride});
      int64_t matrices = 1;
      for (const Axis& axis : axes) {
        by_strips.add(row_axis({axis.size, axis.in_stride, matrices}));
        by_rows.add(row_axis({axis.size, matrices, axis.out_stride}));
        matrices *= axis.size;
      }
      const auto arguments = [&](const Layout& layout) {
        return grid::SegsumBackwardArguments<int64_t>{
            side, strips, job.rows.in_stride, job.col_stride, aligned, layout.grid<int64_t>()};
      };
      with_summed_float(job.dtype, [&]<class T>(T) {
        using Total = typename grid::Sum<T>::Total;
        launch(grid::SegsumStripThread{}, arguments(by_strips),
               static_cast<const T*>(job.in) + at.in() + first * cut.in_stride,
               static_cast<Total*>(job.workspace));
        launch(grid::SegsumRowThread{}, arguments(by_rows),
               static_cast<const Total*>(job.workspace),
               static_cast<T*>(job.out) + at.out() + first * cut.out_stride);
      });
    }
  }
}

}  // namespace plica::plan
