// Turns a triangle or window plan into a thread routine and its arguments, for any GPU.
//
// Each function calls launch(Thread{}, arguments, in, out, ...) with typed pointers. The back end
// must then call Thread::run(arguments, in, out, ..., t) for each t below arguments.grid.threads.
#pragma once

#include "grid/triangle_threads.h"
#include "grid/window_threads.h"
#include "plan/dispatch.h"
#include "plan/gamma.h"
#include "plan/grid.h"
#include "plan/triangle.h"
#include "plan/window.h"

namespace plica::plan {

// For threads that take a piece of elements of that size.
Layout layout_of(const Gamma& gamma, int64_t element_size);

struct BandLayout {
  enum class Kind : std::uint8_t { rows, dense, gathered, sparse };
  Layout layout;
  Kind kind;
  int64_t in_matrix_stride;
};
BandLayout layout_of(const Band& band);

struct UnfoldLayout {
  enum class Kind : std::uint8_t { pieces, short_rows, squares };
  Layout layout;
  Kind kind;
};
UnfoldLayout layout_of(const Unfold& unfold);

struct FoldLayout {
  Layout layout;
  int64_t group;
  bool slides;
};

// Swaps the two axes, if the threads should rather lie along the one that `rows` holds.
Fold along_sliding_axis(Fold fold);

FoldLayout layout_of(const Fold& fold);

// How far the coordinates and offsets of a plan reach beyond those of its grid.
int64_t padded_size(const WindowAxis& axis);
int64_t gather_reach(const Band& band);
int64_t window_reach(const Unfold& unfold);
int64_t window_reach(const Fold& fold);

// Lets a check reach the kernels with 64-bit indices on small arrays. It is each thread's own.
bool& prefers_wide_indices();

template <class Visit>
void with_index(bool narrow, const Visit& visit) {
  if (narrow && !prefers_wide_indices()) {
    visit(std::int32_t{});
  } else {
    visit(int64_t{});
  }
}

template <class T, class Thread, class Plan, class Arguments, class Launch>
void launch_as(const Plan& plan, const Arguments& arguments, const Launch& launch) {
  launch(Thread{}, arguments, static_cast<const T*>(plan.in), static_cast<T*>(plan.out));
}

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

template <class Index>
grid::ImageAxis<Index> image_axis(const WindowAxis& axis) {
  return {static_cast<Index>(axis.size), static_cast<Index>(axis.padding),
          static_cast<Index>(axis.stride), static_cast<Index>(axis.image_stride)};
}

template <class Launch>
void launch_on_grid(const Unfold& unfold, const Launch& launch) {
  const UnfoldLayout chosen = layout_of(unfold);
  with_index(chosen.layout.is_narrow(window_reach(unfold)), [&](auto index) {
    using Index = decltype(index);
    const grid::UnfoldArguments<Index> arguments = {
        image_axis<Index>(unfold.rows), image_axis<Index>(unfold.cols),
        divider<Index>(unfold.cols.windows), static_cast<Index>(unfold.cols.tap_stride),
        chosen.layout.grid<Index>()};
    with_element_size(facts(unfold.dtype).size, [&](auto element) {
      using T = decltype(element);
      if constexpr (sizeof(T) == 2 || sizeof(T) == 4) {
        if (chosen.kind == UnfoldLayout::Kind::squares)
          return launch_as<T, grid::SquareUnfoldThread>(unfold, arguments, launch);
      }
      if (chosen.kind == UnfoldLayout::Kind::short_rows)
        return launch_as<T, grid::ShortUnfoldThread>(unfold, arguments, launch);
      launch_as<T, grid::UnfoldThread>(unfold, arguments, launch);
    });
  });
}

template <class T, class Index, class Launch>
void launch_fold(const Fold& fold, bool slides, const grid::FoldArguments<Index>& arguments,
                 const Launch& launch) {
  using grid::FoldThread;
  if (slides) return launch_as<T, grid::SlideThread>(fold, arguments, launch);
  // Batches are fitted only to the common cases, to bound the number of kernels.
  if constexpr (sizeof(Index) == 4 && kSumsInFloats<T>) {
    const Index most = arguments.cols.most;
    if (fold.rows.dilation == 1 && fold.cols.dilation == 1) {
      if (most == 1) return launch_as<T, FoldThread<1, false>>(fold, arguments, launch);
      if (most == 2) return launch_as<T, FoldThread<2, false>>(fold, arguments, launch);
      if (most % 4 == 0) return launch_as<T, FoldThread<4, false>>(fold, arguments, launch);
      return launch_as<T, FoldThread<3, false>>(fold, arguments, launch);
    }
    launch_as<T, FoldThread<3, true>>(fold, arguments, launch);
  } else {
    launch_as<T, FoldThread<1, true>>(fold, arguments, launch);
  }
}

template <class Launch>
void launch_on_grid(const Fold& planned, const Launch& launch) {
  const Fold fold = along_sliding_axis(planned);
  const FoldLayout chosen = layout_of(fold);
  with_index(chosen.layout.is_narrow(window_reach(fold)), [&](auto index) {
    using Index = decltype(index);
    const grid::FoldArguments<Index> arguments = {
        tap_finder<Index>(fold.rows, divider<Index>), tap_finder<Index>(fold.cols, divider<Index>),
        static_cast<Index>(chosen.group), chosen.layout.grid<Index>()};
    with_summed_type(fold.dtype, [&](auto element) {
      launch_fold<decltype(element)>(fold, chosen.slides, arguments, launch);
    });
  });
}

}  // namespace plica::plan
