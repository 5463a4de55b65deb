// window_threads.h for three axes, any padding, weights and means.
#pragma once

#include "grid/padded_cover.h"
#include "grid/window_threads.h"

namespace plica::grid {

template <class Index>
struct GeneralUnfoldArguments {
  ImageAxis<Index> depth;
  ImageAxis<Index> rows;
  ImageAxis<Index> cols;
  Padding mode;
  Divider<Index> windows_down;
  Divider<Index> windows_across;
  Grid<Index> grid;
};

// The position that a padded one reads. For kZeros it stays outside the image.
template <class Index>
PLICA_FN Index mirrored(Index position, Index size, Padding mode) {
  // Everything but the last line is the same for all positions, and is worked out once.
  const Index direction = mode == kReflect ? -1 : (mode == kReplicate ? 0 : 1);
  const Index before = mode == kCircular ? size : 0;
  const Index after = mode == kCircular ? -1 : size - 1;
  const Index last = size - 1;
  return position < 0 ? before + direction * position
                      : (position > last ? after + direction * (position - last) : position);
}

struct GeneralUnfoldThread {
  template <class T, class Index>
  static PLICA_FN void run(const GeneralUnfoldArguments<Index>& unfold, const T* image, T* out,
                           Index thread_number) {
    constexpr int kSize = Piece<T>::kSize;
    const Place<Index> place = locate(unfold.grid, thread_number);
    const Span<Index> span = span_of<kSize>(unfold.grid, place);
    if (span.count == 0) return;
    const auto source = [&](const ImageAxis<Index>& axis, Index window, Index tap) {
      return mirrored(window * axis.stride + tap - axis.padding, axis.size, unfold.mode);
    };
    Index deep = span.first;
    Index across = take_digit(deep, unfold.windows_across);
    Index down = take_digit(deep, unfold.windows_down);
    bool row_is_inside = false;
    Index row = 0;

    Sources<T, Index> sources = {};
    PLICA_UNROLL
    for (int i = 0; i < kSize; ++i, ++across) {
      if (i >= span.count) break;
      if (across == unfold.windows_across.value) {
        across = 0;
        down = down + 1 == unfold.windows_down.value ? 0 : down + 1;
        deep += down == 0 ? 1 : 0;
      }
      if (i == 0 || across == 0) {
        const Index z = source(unfold.depth, deep, place.row.z);
        const Index y = source(unfold.rows, down, place.row.y);
        row_is_inside = is_below(z, unfold.depth.size) && is_below(y, unfold.rows.size);
        if (row_is_inside) row = z * unfold.depth.image_stride + y * unfold.rows.image_stride;
      }
      const Index x = source(unfold.cols, across, place.row.x);
      sources.inside[i] = row_is_inside && is_below(x, unfold.cols.size);
      if (sources.inside[i]) sources.offsets[i] = row + x * unfold.cols.image_stride;
    }
    sources.copy(unfold.grid, place, span, image, out);
  }
};

template <class Index>
struct FoldCovers {
  PaddedCover<Index> depth;
  PaddedCover<Index> rows;
  PaddedCover<Index> cols;
  const void* weight;  // null for ones
  bool mean;

  // Calls visit(offset, weight offset) on each row of taps that reaches row (z, y) of the image.
  template <class Visit>
  PLICA_FN void for_each_row(Index z, Index y, const Visit& visit) const {
    PLICA_NO_UNROLL
    for (Index z_run = 0; z_run < depth.run_count(z); ++z_run) {
      const TermRun<Index> deep = depth.run(z, z_run);
      PLICA_NO_UNROLL
      for (Index y_run = 0; y_run < rows.run_count(y); ++y_run) {
        const TermRun<Index> down = rows.run(y, y_run);
        PLICA_NO_UNROLL
        for (Index a = 0; a < deep.count; ++a) {
          PLICA_NO_UNROLL
          for (Index b = 0; b < down.count; ++b) {
            visit(deep.offset + a * deep.step + down.offset + b * down.step,
                  deep.weight_offset + a * deep.weight_step + down.weight_offset +
                      b * down.weight_step);
          }
        }
      }
    }
  }
};

// One position's sum. Without Weighted, it has neither weights nor a mean.
template <class T, bool Weighted>
struct Gathered {
  using Total = typename Sum<T>::Total;
  Total total = 0;
  Total weights = 0;

  template <class Index>
  static PLICA_FN Total weight_at(const FoldCovers<Index>& covers, Index offset) {
    return Weighted && covers.weight != nullptr ? static_cast<const Total*>(covers.weight)[offset]
                                                : 1;
  }

  PLICA_FN void add(T term, Total weight) {
    if constexpr (Weighted) {
      total += widened(term) * weight;
      weights += weight;
    } else {
      total = Sum<T>::add(total, term);
    }
  }

  [[nodiscard]] PLICA_FN T finish(bool mean) const {
    if constexpr (Weighted)
      return Sum<T>::finish(mean ? mean_of(total, weights) : total);
    else
      return Sum<T>::finish(total);
  }
};

template <bool Weighted, class T, class Index>
PLICA_FN T fold_position(const FoldCovers<Index>& covers, const T* columns, Index z, Index y,
                         Index x) {
  Gathered<T, Weighted> sum;
  const TermRun<Index> own = covers.cols.own(x);
  covers.for_each_row(z, y, [&](Index row, Index weight_row) {
    PLICA_NO_UNROLL
    for (Index x_run = 0; x_run < covers.cols.run_count(x); ++x_run) {
      const TermRun<Index> across = x_run == 0 ? own : covers.cols.run(x, x_run);
      PLICA_NO_UNROLL
      for (Index k = 0; k < across.count; ++k) {
        sum.add(columns[row + across.offset + k * across.step],
                sum.weight_at(covers, weight_row + across.weight_offset + k * across.weight_step));
      }
    }
  });
  return sum.finish(covers.mean);
}

template <class Index>
struct GeneralFoldArguments {
  FoldCovers<Index> covers;
  Index group;  // as in FoldArguments
  Grid<Index> grid;
};

template <bool Weighted>
struct GeneralFoldThread {
  static constexpr int kBatch = 2;

  template <class T, class Index>
  static PLICA_FN void run(const GeneralFoldArguments<Index>& fold, const T* all_columns, T* out,
                           Index thread_number) {
    using Total = typename Sum<T>::Total;
    constexpr int kSize = Piece<T>::kSize;
    Place<Index> place = locate(fold.grid, thread_number);
    place.piece = place.piece * fold.group + place.row.x;
    const Span<Index> span = span_of<kSize>(fold.grid, place);
    if (span.count == 0) return;
    const FoldCovers<Index>& covers = fold.covers;
    const T* columns = all_columns + place.row.in;
    const Run<Index> to = out_run<kSize>(fold.grid, place, span);

    if (!covers.cols.is_inner(span.first) || !covers.cols.is_inner(span.first + span.count - 1)) {
      PLICA_NO_UNROLL
      for (int i = 0; i < span.count; ++i) {
        out[to.offset + i * to.step] =
            fold_position<Weighted>(covers, columns, place.row.z, place.row.y, span.first + i);
      }
      return;
    }

    const TapFinder<Index>& finder = covers.cols.finder;
    const Index weight_step =
        finder.most > 1 ? -finder.tap_period.value * covers.cols.weight_stride : 0;
    TermRun<Index> across[kSize];
    Gathered<T, Weighted> sums[kSize];
    PLICA_UNROLL
    for (int i = 0; i < kSize; ++i)
      across[i] = covers.cols.own(span.first + min(i, span.count - 1));
    covers.for_each_row(place.row.z, place.row.y, [&](Index row, Index weight_row) {
      PLICA_NO_UNROLL
      for (Index k = 0; k < finder.most; k += kBatch) {
        T terms[kBatch][kSize] = {};
        Total weights[kBatch][kSize] = {};
        PLICA_UNROLL
        for (int b = 0; b < kBatch; ++b) {
          PLICA_UNROLL
          for (int i = 0; i < kSize; ++i) {
            if (k + b >= across[i].count) continue;
            terms[b][i] = columns[row + (k + b) * finder.step + across[i].offset];
            weights[b][i] = sums[i].weight_at(
                covers, weight_row + (k + b) * weight_step + across[i].weight_offset);
          }
        }
        PLICA_UNROLL
        for (int b = 0; b < kBatch; ++b) {
          PLICA_UNROLL
          for (int i = 0; i < kSize; ++i) sums[i].add(terms[b][i], weights[b][i]);
        }
      }
    });
    Piece<T> piece;
    PLICA_UNROLL
    for (int i = 0; i < kSize; ++i) piece.at[i] = sums[i].finish(covers.mean);
    store(out, to, piece);
  }
};

}  // namespace plica::grid
