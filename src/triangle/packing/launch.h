// The thread routines of packing and of the indices, and their arguments.
#pragma once

#include "runtime/grid/launch.h"
#include "triangle/packing/plan.h"
#include "triangle/packing/threads.h"

namespace plica::plan {

template <class Launch>
void launch_on_grid(const Packing& job, const Launch& launch) {
  const grid::Staircase& stairs = job.staircase;
  const int64_t per_matrix = job.unpacks ? stairs.rows * stairs.cols : stairs.count;
  const int64_t step = job.unpacks ? 1 : job.list_stride;
  const bool contiguous =
      !job.unpacks || (job.col_stride == 1 && (stairs.rows == 1 || job.row_stride == stairs.cols));
  Axes outer = job.batch;
  const bool runs_on = contiguous && !job.mirrors && !outer.empty() &&
                       outer.back().out_stride == __int128_t{per_matrix} * step;
  const Axis matrices = runs_on ? outer.pop_back() : kUnitAxis;
  Layout layout(nullptr, job.out, job.element_size, piece_size(job.element_size),
                job.mirrors ? Axis{stairs.cols, 0, job.col_stride}
                            : Axis{matrices.size * per_matrix, 0, step});
  if (job.mirrors) {
    layout.add({stairs.rows, {.out = job.row_stride, .y = 1}, 1});
    layout.interleave(stairs.cols, 3);
  }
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
      if (job.mirrors) return launch_as<T, grid::MirrorThread>(job, arguments, launch);
      if (job.unpacks) return launch_as<T, grid::UnpackThread>(job, arguments, launch);
      launch_as<T, grid::PackThread>(job, arguments, launch);
    });
  });
}

template <class Launch>
void launch_on_grid(const Indices& indices, const Launch& launch) {
  const auto launch_for = [&](auto element) {
    using T = decltype(element);
    const Layout layout(nullptr, indices.out, sizeof(T), grid::Piece<T>::kSize,
                        {indices.staircase.count, 0, indices.stride});
    grid::IndicesArguments arguments = {indices.staircase, indices.column_offset,
                                        layout.grid<int64_t>()};
    ++arguments.grid.threads;  // the columns may take one piece more
    launch(grid::IndicesThread{}, arguments, static_cast<const T*>(nullptr),
           static_cast<T*>(indices.out));
  };
  indices.wide ? launch_for(int64_t{}) : launch_for(std::int32_t{});
}

}  // namespace plica::plan
