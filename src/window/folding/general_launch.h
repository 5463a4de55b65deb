// launch.h for the window plans that are not plain.
#pragma once

#include "window/folding/launch.h"
#include "window/folding/mirrored_threads.h"

namespace plica::plan {

struct GeneralUnfold : Unfold {};
struct GeneralFold : Fold {};

template <class Index>
grid::PaddedCover<Index> cover_of(const WindowAxis& whole, PaddingMode given) {
  const PaddingMode mode = mode_along(whole, given);
  const bool stands_apart = whole.shift != 0 || repeats_padding(whole, mode);
  WindowAxis axis = whole;
  axis.shift = 0;
  axis.windows -= stands_apart ? 1 : 0;
  const auto runs_over = [&](int64_t padding) {
    return std::clamp<int64_t>(ceil_div(padding, axis.stride), 0,
                               mode == PaddingMode::replicate ? axis.windows : 1);
  };
  const auto [before, after] = mirrored_positions(axis, mode);

  const int64_t start = whole.start(whole.windows - 1);
  const int64_t period = grid::period_of(axis.size, static_cast<grid::Padding>(mode));
  const int64_t periods = period > 0 ? (axis.size + whole.overhang()) / period + 2 : 1;
  const bool by_taps = period > 0 && axis.kernel / 2 < periods;
  const int64_t copies = mode == PaddingMode::replicate ? 3
                         : mode == PaddingMode::reflect ? 2 * std::min(periods, axis.kernel)
                                                        : periods;
  const Range inner = inner_positions(whole, mode);
  const auto index = [](int64_t value) { return static_cast<Index>(value); };
  return {tap_finder<Index>(axis, divider<Index>),
          static_cast<grid::Padding>(mode),
          index(axis.size),
          index(axis.weight_stride),
          index(inner.begin),
          index(inner.end),
          index(before.begin),
          index(before.end),
          index(runs_over(axis.padding)),
          index(after.begin),
          index(after.end),
          index(runs_over(axis.overhang())),
          index(start),
          index(stands_apart ? (by_taps ? axis.kernel : copies) : 0),
          by_taps};
}

template <class Launch>
void launch_on_grid(const GeneralUnfold& unfold, const Launch& launch) {
  const Layout layout = layout_of(unfold).layout;
  const bool is_regular = !unfold.is_shifted() && !repeats_padding(unfold.depth, unfold.mode) &&
                          !repeats_padding(unfold.rows, unfold.mode) &&
                          !repeats_padding(unfold.cols, unfold.mode);
  with_index(layout.is_narrow(2 * window_reach(unfold)), [&]<class Index>(Index) {
    const auto general = [](const WindowAxis& axis) {
      return grid::GeneralAxis<Index>{
          image_axis<Index>(axis),
          static_cast<Index>((axis.windows - 1) * axis.stride - axis.shift),
          static_cast<Index>((axis.kernel - 1) * axis.dilation - axis.tap_shift)};
    };
    const grid::GeneralUnfoldArguments<Index> arguments = {general(unfold.depth),
                                                           general(unfold.rows),
                                                           general(unfold.cols),
                                                           static_cast<grid::Padding>(unfold.mode),
                                                           divider<Index>(unfold.rows.windows),
                                                           divider<Index>(unfold.cols.windows),
                                                           layout.grid<Index>()};
    with_element_size(facts(unfold.dtype).size, [&]<class T>(T) {
      if constexpr (sizeof(Index) == 4) {
        if (is_regular)
          return launch_as<T, grid::GeneralUnfoldThread<true>>(unfold, arguments, launch);
      }
      launch_as<T, grid::GeneralUnfoldThread<false>>(unfold, arguments, launch);
    });
  });
}

inline bool mirrors_once(const WindowAxis& axis, PaddingMode mode) {
  if (axis.dilation != 1 || axis.shift != 0) return false;
  const int64_t most = mode == PaddingMode::replicate ? 1 : (axis.size - 2) / 2;
  return !axis.meets_padding() ||
         (axis.size > 1 && std::max(axis.padding, axis.overhang()) <= most);
}

// Calls visit(one of the kinds of sum in general_threads.h).
template <class Visit>
void with_kind_of_sum(const Fold& fold, const Visit& visit) {
  if (fold.total == DType::int64) return visit(grid::IntegerSum{});
  if (fold.total) {
    return with_total_type(*fold.total,
                           [&]<class Total>(Total) { visit(grid::ConvertedSum<Total>{}); });
  }
  with_summed_type(fold.dtype, [&]<class T>(T) {
    if constexpr (kSumsInFloats<T>) {
      if (fold.weight != nullptr || fold.reduce != Reduce::sum)
        return visit(grid::OwnSum<T, true>{});
    }
    visit(grid::OwnSum<T, false>{});
  });
}

template <class Launch>
void launch_on_grid(const GeneralFold& fold, const Launch& launch) {
  const FoldLayout chosen = layout_of(fold);
  // Mirrors reach further than the padding.
  with_index(chosen.layout.is_narrow(4 * window_reach(fold)), [&]<class Index>(Index) {
    const grid::GeneralFoldArguments<Index> arguments = {
        cover_of<Index>(fold.depth, fold.mode),
        cover_of<Index>(fold.rows, fold.mode),
        cover_of<Index>(fold.cols, fold.mode),
        {static_cast<grid::Stored>(fold.dtype), static_cast<grid::Stored>(fold.result_dtype()),
         static_cast<grid::Reducing>(fold.reduce), fold.weight != nullptr},
        !fold.depth.is_unit(),
        static_cast<Index>(chosen.group),
        chosen.layout.grid<Index>()};
    with_kind_of_sum(fold, [&]<class Kind>(Kind) {
      using T = typename Kind::Element;
      const auto run = [&](auto thread) {
        launch(thread, arguments, static_cast<const T*>(fold.in), static_cast<T*>(fold.out),
               static_cast<const typename Kind::Weight*>(fold.weight));
      };
      // Batches are fitted only to the common cases, to bound the number of kernels.
      if constexpr (sizeof(Index) == 4 && kSumsInFloats<T>) {
        if (fold.mode == PaddingMode::zeros && !fold.is_shifted())
          return run(grid::GeneralFoldThread<Kind, 2, false>{});
        if constexpr (!Kind::kWeighted) {
          if (fold.depth.is_unit() && mirrors_once(fold.rows, fold.mode) &&
              mirrors_once(fold.cols, fold.mode)) {
            return arguments.cols.finder.most > 2 ? run(grid::MirroredFoldThread<3>{})
                                                  : run(grid::MirroredFoldThread<2>{});
          }
          if (arguments.cols.finder.most > 2) return run(grid::GeneralFoldThread<Kind, 3>{});
        }
      }
      run(grid::GeneralFoldThread<Kind, 2>{});
    });
  });
}

}  // namespace plica::plan
