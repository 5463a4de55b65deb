// launches.h for packing and segsum.
#pragma once

#include <algorithm>

#include "grid/packing_threads.h"
#include "grid/segsum_threads.h"
#include "plan/floating.h"
#include "plan/launches.h"

namespace plica::plan {

template <class Launch>
void launch_on_grid(const Packing& job, const Launch& launch) {
  const grid::Staircase& stairs = job.staircase;
  const int64_t per_matrix = job.unpacks ? stairs.rows * stairs.cols : stairs.count;
  const int64_t step = job.unpacks ? 1 : job.list_stride;
  const bool contiguous =
      !job.unpacks || (job.col_stride == 1 && (stairs.rows == 1 || job.row_stride == stairs.cols));
  Axes outer = job.batch;
  const bool runs_on =
      contiguous && !outer.empty() && outer.back().out_stride == __int128_t{per_matrix} * step;
  const Axis matrices = runs_on ? outer.pop_back() : kUnitAxis;
  Layout layout(nullptr, job.out, job.element_size, piece_size(job.element_size),
                {matrices.size * per_matrix, 0, step});
  layout.add(outer);

  const int64_t extra = reach({{stairs.rows, stairs.cols},
                               {stairs.count, 1},
                               {stairs.rows, job.row_stride},
                               {stairs.cols, job.col_stride},
                               {stairs.count, job.list_stride},
                               {matrices.size, matrices.in_stride}});
  // Unpacked matrices with gaps reach further than the grid's row says.
  const bool narrow = layout.is_narrow(extra + (contiguous ? 0 : layout.out_reach()));
  with_index(narrow, [&](auto zero) {
    using Index = decltype(zero);
    const auto index = [](int64_t value) { return static_cast<Index>(value); };
    const grid::PackingArguments<Index> arguments = {
        job.fill,
        {index(stairs.rows), index(stairs.cols), index(stairs.first_row),
         index(stairs.first_length), index(stairs.growing_rows), index(stairs.growing_count),
         index(stairs.count), stairs.upper},
        index(job.row_stride),
        index(job.col_stride),
        index(job.list_stride),
        index(matrices.in_stride),
        contiguous,
        divider<Index>(per_matrix),
        divider<Index>(stairs.cols),
        layout.grid<Index>()};
    with_element_size(job.element_size, [&]<class T>(T) {
      if (job.unpacks) return launch_as<T, grid::UnpackThread>(job, arguments, launch);
      launch_as<T, grid::PackThread>(job, arguments, launch);
    });
  });
}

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
