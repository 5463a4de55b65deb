// The thread routines of plain unfolds and folds, and their arguments.
#pragma once

#include "runtime/grid/launch.h"
#include "window/folding/threads.h"
#include "window/plan.h"

namespace plica::plan {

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
int64_t window_reach(const Unfold& unfold);
int64_t window_reach(const Fold& fold);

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
