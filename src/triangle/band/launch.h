// The thread routine of a band, and its arguments.
#pragma once

#include "runtime/grid/launch.h"
#include "triangle/band/plan.h"
#include "triangle/band/threads.h"

namespace plica::plan {

struct BandLayout {
  enum class Kind : std::uint8_t { rows, dense, gathered, sparse };
  Layout layout;
  Kind kind;
  int64_t in_matrix_stride;
};
BandLayout layout_of(const Band& band);

// How far a gathered band's offsets reach beyond those of its grid.
int64_t gather_reach(const Band& band);

template <class Launch>
void launch_on_grid(const Band& band, const Launch& launch) {
  using enum BandLayout::Kind;
  const BandLayout chosen = layout_of(band);
  const int64_t extra =
      band.rows.size + band.cols.size + (chosen.kind == gathered ? gather_reach(band) : 0);
  with_index(chosen.layout.is_narrow(extra), [&](auto index) {
    using Index = decltype(index);
    const grid::BandArguments<Index> arguments = {band.fill,
                                                  static_cast<Index>(band.kept.begin),
                                                  static_cast<Index>(band.kept.end),
                                                  band.in_place(),
                                                  chosen.kind == dense || chosen.kind == gathered,
                                                  chosen.kind == gathered,
                                                  static_cast<Index>(band.rows.in_stride),
                                                  static_cast<Index>(chosen.in_matrix_stride),
                                                  divider<Index>(band.rows.size),
                                                  divider<Index>(band.cols.size),
                                                  chosen.layout.grid<Index>()};
    with_element_size(band.element_size, [&](auto element) {
      using T = decltype(element);
      if (chosen.kind == sparse)
        return launch_as<T, grid::SparseBandThread>(band, arguments, launch);
      launch_as<T, grid::BandThread>(band, arguments, launch);
    });
  });
}

}  // namespace plica::plan
