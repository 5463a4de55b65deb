// launches.h for the window plans that are not plain.
#pragma once

#include "grid/general_window_threads.h"
#include "plan/launches.h"

namespace plica::plan {

struct GeneralUnfold : Unfold {};
struct GeneralFold : Fold {};

template <class Index>
grid::FoldCovers<Index> covers_of(const Fold& fold) {
  const auto cover = [&](const WindowAxis& axis) {
    const auto index = [](int64_t value) { return static_cast<Index>(value); };
    const auto windows_over = [&](int64_t padding) {
      return index(std::clamp<int64_t>(ceil_div(padding, axis.stride), 0, axis.windows));
    };
    const Range inner = inner_positions(axis, fold.mode);
    return grid::PaddedCover<Index>{tap_finder<Index>(axis, divider<Index>),
                                    static_cast<grid::Padding>(fold.mode),
                                    index(axis.size),
                                    index(axis.weight_stride),
                                    index(inner.begin),
                                    index(inner.end),
                                    windows_over(axis.padding),
                                    windows_over(axis.overhang())};
  };
  return {cover(fold.depth), cover(fold.rows), cover(fold.cols), fold.weight, fold.mean};
}

// Calls visit(T, whether it is weighted).
template <class Visit>
void with_gathered_type(const Fold& fold, const Visit& visit) {
  with_summed_type(fold.dtype, [&]<class T>(T element) {
    if constexpr (kSumsInFloats<T>) {
      if (fold.weight != nullptr || fold.mean) return visit(element, std::true_type{});
    }
    visit(element, std::false_type{});
  });
}

template <class Launch>
void launch_on_grid(const GeneralUnfold& unfold, const Launch& launch) {
  const Layout layout = layout_of(unfold).layout;
  with_index(layout.is_narrow(window_reach(unfold)), [&]<class Index>(Index) {
    const grid::GeneralUnfoldArguments<Index> arguments = {image_axis<Index>(unfold.depth),
                                                           image_axis<Index>(unfold.rows),
                                                           image_axis<Index>(unfold.cols),
                                                           static_cast<grid::Padding>(unfold.mode),
                                                           divider<Index>(unfold.rows.windows),
                                                           divider<Index>(unfold.cols.windows),
                                                           layout.grid<Index>()};
    with_element_size(facts(unfold.dtype).size, [&]<class T>(T) {
      launch_as<T, grid::GeneralUnfoldThread>(unfold, arguments, launch);
    });
  });
}

template <class Launch>
void launch_on_grid(const GeneralFold& fold, const Launch& launch) {
  const FoldLayout chosen = layout_of(fold);
  with_gathered_type(fold, [&]<class T, bool Weighted>(T, std::bool_constant<Weighted>) {
    const auto launch_with = [&]<class Index>(Index) {
      const grid::GeneralFoldArguments<Index> arguments = {
          covers_of<Index>(fold), static_cast<Index>(chosen.group), chosen.layout.grid<Index>()};
      launch_as<T, grid::GeneralFoldThread<Weighted>>(fold, arguments, launch);
    };
    // Integers get only the wide kernels, to bound their number. Mirrors reach twice as far.
    if constexpr (kSumsInFloats<T>) {
      if (chosen.layout.is_narrow(2 * window_reach(fold))) return launch_with(std::int32_t{});
    }
    launch_with(int64_t{});
  });
}

}  // namespace plica::plan
