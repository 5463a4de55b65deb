// One GPU thread's share of the window operators. All of them gather: a thread owns its outputs.
#pragma once

#include "runtime/grid/grid.h"
#include "runtime/grid/sum.h"
#include "window/taps.h"

namespace plica {
namespace grid {

template <class Index>
struct ImageAxis {
  Index size;
  Index padding;
  Index stride;  // of the windows
  Index image_stride;
};

// A grid row runs through all windows for one tap, which lies at (y, x) in its window.
template <class Index>
struct UnfoldArguments {
  ImageAxis<Index> rows;
  ImageAxis<Index> cols;
  Divider<Index> windows_across;
  Index tap_stride;  // along a row of the window
  Grid<Index> grid;
};

// Where a piece's elements lie in a plane of the image. Those that are not inside it are zero.
template <class T, class Index>
struct Sources {
  Index offsets[Piece<T>::kSize];
  bool inside[Piece<T>::kSize];

  // Copies the piece in each of the thread's planes.
  PLICA_FN void copy(PLICA_CONSTANT const Grid<Index>& grid, Place<Index> place, Span<Index> span,
                     PLICA_DEVICE const T* image, PLICA_DEVICE T* out) const {
    Run<Index> to = out_run<Piece<T>::kSize>(grid, place, span);
    PLICA_NO_UNROLL
    do {
      Piece<T> piece = {};
      PLICA_UNROLL
      for (int i = 0; i < Piece<T>::kSize; ++i) {
        if (inside[i]) piece.at[i] = image[place.row.in + offsets[i]];
      }
      store(out, to, piece);
    } while (next_round(grid, place, to));
  }
};

struct UnfoldThread {
  template <class T, class Index>
  static PLICA_FN void run(PLICA_CONSTANT const UnfoldArguments<Index>& unfold,
                           PLICA_DEVICE const T* image, PLICA_DEVICE T* out, Index thread_number) {
    // Unsigned, so that the padding on either side compares as too large.
    using Word = typename Unsigned<Index>::Type;
    constexpr int kSize = Piece<T>::kSize;
    const Place<Index> place = locate(unfold.grid, thread_number);
    const Span<Index> span = span_of<kSize>(unfold.grid, place);
    if (span.count == 0) return;

    const ImageAxis<Index> rows = unfold.rows;
    const ImageAxis<Index> cols = unfold.cols;
    Index down = span.first;
    const Index across = take_digit(down, unfold.windows_across);
    const auto left = static_cast<Word>(place.row.x - cols.padding);
    const Word right = left + static_cast<Word>((unfold.windows_across.value - 1) * cols.stride);
    auto y = static_cast<Word>(place.row.y - rows.padding + down * rows.stride);
    Word x = left + static_cast<Word>(across * cols.stride);

    // Past the end of the row, this reads other elements of the image or nothing, and drops them.
    Sources<T, Index> sources;
    PLICA_UNROLL
    for (int i = 0; i < kSize; ++i) {
      sources.inside[i] = y < static_cast<Word>(rows.size) && x < static_cast<Word>(cols.size);
      sources.offsets[i] = static_cast<Index>(y * static_cast<Word>(rows.image_stride) +
                                              x * static_cast<Word>(cols.image_stride));
      if (x == right) y += static_cast<Word>(rows.stride);
      x = x == right ? left : x + static_cast<Word>(cols.stride);
    }
    sources.copy(unfold.grid, place, span, image, out);
  }
};

// For rows of a few windows, which would leave most pieces ragged. A thread owns one element of
// each of its planes.
struct ShortUnfoldThread {
  static constexpr PLICA_CONSTANT int kBatch = 4;  // loads in flight

  template <class T, class Index>
  static PLICA_FN void run(PLICA_CONSTANT const UnfoldArguments<Index>& unfold,
                           PLICA_DEVICE const T* image, PLICA_DEVICE T* out, Index thread_number) {
    const Place<Index> place = locate(unfold.grid, thread_number);
    if (!place.exists) return;
    Index down = place.piece;
    const Index across = take_digit(down, unfold.windows_across);
    const Index y = place.row.y - unfold.rows.padding + down * unfold.rows.stride;
    const Index x = place.row.x - unfold.cols.padding + across * unfold.cols.stride;
    const bool inside = is_below(y, unfold.rows.size) && is_below(x, unfold.cols.size);
    const Rounds<Index> rounds = unfold.grid.rounds;
    if (inside) image += place.row.in + y * unfold.rows.image_stride + x * unfold.cols.image_stride;
    out += place.row.out + place.piece * unfold.grid.out_step;

    Index left = rounds.planes - place.row.plane;
    PLICA_NO_UNROLL
    for (Index done = 0; left > 0; done += kBatch, left -= kBatch * rounds.gap) {
      T values[kBatch] = {};
      PLICA_UNROLL
      for (int b = 0; b < kBatch; ++b) {
        if (inside && b * rounds.gap < left) values[b] = image[(done + b) * rounds.in_step];
      }
      PLICA_UNROLL
      for (int b = 0; b < kBatch; ++b) {
        if (b * rounds.gap < left) out[(done + b) * rounds.out_step] = values[b];
      }
    }
  }
};

// For tiles and frames that start and end at 16-byte boundaries, and meet no padding. A grid row
// stands for a piece's worth of taps, and a thread transposes a square of whole pieces.
struct SquareUnfoldThread {
  template <class T, class Index>
  static PLICA_FN void run(PLICA_CONSTANT const UnfoldArguments<Index>& unfold,
                           PLICA_DEVICE const T* image, PLICA_DEVICE T* out, Index thread_number) {
    constexpr int kSize = Piece<T>::kSize;
    const Place<Index> place = locate(unfold.grid, thread_number);
    const Span<Index> span = span_of<kSize>(unfold.grid, place);
    if (span.count == 0) return;

    Piece<T> windows[kSize];
    PLICA_UNROLL
    for (int i = 0; i < kSize; ++i) {
      Index down = span.first + min(i, span.count - 1);
      const Index across = take_digit(down, unfold.windows_across);
      const Index y = place.row.y + down * unfold.rows.stride;
      const Index x = place.row.x + across * unfold.cols.stride;
      windows[i] =
          load_sixteen<Piece<T>>(image + (place.row.in + y * unfold.rows.image_stride + x));
    }
    const Run<Index> to = out_run<kSize>(unfold.grid, place, span);
    PLICA_UNROLL
    for (int tap = 0; tap < kSize; ++tap) {
      Piece<T> piece;
      PLICA_UNROLL
      for (int i = 0; i < kSize; ++i) piece.at[i] = windows[i].at[tap];
      store(out + tap * unfold.tap_stride, to, piece);
    }
  }
};

// A grid row is row `y` of an image. Where windows lie far apart, the grid's pieces are groups of
// `group` pieces, one window stride long, and `x` says which piece of the group.
template <class Index>
struct FoldArguments {
  TapFinder<Index> rows;
  TapFinder<Index> cols;
  Index group;
  Grid<Index> grid;
};

// Batch terms of each sum are loaded before any is added, to keep that many loads in flight.
template <int Batch, bool MayDilate>
struct FoldThread {
  template <class T, class Index>
  static PLICA_FN void run(PLICA_CONSTANT const FoldArguments<Index>& fold,
                           PLICA_DEVICE const T* columns, PLICA_DEVICE T* out,
                           Index thread_number) {
    constexpr int kSize = Piece<T>::kSize;
    Place<Index> place = locate(fold.grid, thread_number);
    place.piece = place.piece * fold.group + place.row.x;
    const Span<Index> span = span_of<kSize>(fold.grid, place);
    if (span.count == 0) return;

    const TapFinder<Index> rows = fold.rows;
    const TapFinder<Index> cols = fold.cols;
    const Terms<Index> down = rows.template terms<MayDilate>(place.row.y);
    Terms<Index> across[kSize];
    PLICA_UNROLL
    for (int i = 0; i < kSize; ++i)
      across[i] = cols.template terms<MayDilate>(span.first + min(i, span.count - 1));

    Run<Index> to = out_run<kSize>(fold.grid, place, span);
    PLICA_NO_UNROLL
    do {
      typename Sum<T>::Total totals[kSize] = {};
      PLICA_NO_UNROLL
      for (Index j = 0; j < down.count; ++j) {
        const Index row = place.row.in + down.offset + j * rows.step;
        PLICA_NO_UNROLL
        for (Index k = 0; k < cols.most; k += Batch) {
          T terms[Batch][kSize];
          PLICA_UNROLL
          for (int b = 0; b < Batch; ++b) {
            PLICA_UNROLL
            for (int i = 0; i < kSize; ++i) {
              terms[b][i] = T{};
              if (k + b < across[i].count)
                terms[b][i] = columns[row + (k + b) * cols.step + across[i].offset];
            }
          }
          PLICA_UNROLL
          for (int b = 0; b < Batch; ++b) {
            PLICA_UNROLL
            for (int i = 0; i < kSize; ++i) totals[i] = Sum<T>::add(totals[i], terms[b][i]);
          }
        }
      }
      Piece<T> piece;
      PLICA_UNROLL
      for (int i = 0; i < kSize; ++i) piece.at[i] = Sum<T>::finish(totals[i]);
      store(out, to, piece);
    } while (next_round(fold.grid, place, to));
  }
};

// For undilated windows that lie whole in memory and close together, or an image with gaps. A
// thread owns one element. In a long sum it waits its turn, so that the threads of a warp read the
// same window at the same time.
struct SlideThread {
  static constexpr PLICA_CONSTANT int kWarp = 32;
  static constexpr PLICA_CONSTANT int kBatch = 8;
  // A shorter sum would spend most of its time waiting, and its windows share cache lines anyway.
  static constexpr PLICA_CONSTANT int kLeastTermsToWait = 2 * kBatch + 1;

  template <class T, class Index>
  static PLICA_FN void run(PLICA_CONSTANT const FoldArguments<Index>& fold,
                           PLICA_DEVICE const T* columns, PLICA_DEVICE T* out,
                           Index thread_number) {
    Place<Index> place = locate(fold.grid, thread_number);
    if (!place.exists || place.piece >= fold.grid.length) return;
    const Index x = place.piece + place.row.x;

    const TapFinder<Index> rows = fold.rows;
    const TapFinder<Index> cols = fold.cols;
    const Terms<Index> down = rows.terms(place.row.y);
    const Terms<Index> across = cols.template terms<false>(x);
    Index wait = 0;
    if (cols.most >= kLeastTermsToWait) {
      const Cover<Index> own = cols.template cover<false>(x);
      const Cover<Index> leader = cols.template cover<false>(x & ~Index{kWarp - 1});
      wait = min<Index>(max<Index>((own.window - own.count) - (leader.window - leader.count), 0),
                        kWarp);
    }

    Run<Index> to = {place.row.out + place.piece * fold.grid.out_step, 0, 1, false};
    PLICA_NO_UNROLL
    do {
      typename Sum<T>::Total total = 0;
      PLICA_NO_UNROLL
      for (Index j = 0; j < down.count; ++j) {
        const Index first = place.row.in + down.offset + j * rows.step + across.offset;
        PLICA_NO_UNROLL
        for (Index k = -wait; k < across.count; k += kBatch) {
          T terms[kBatch];
          PLICA_UNROLL
          for (int b = 0; b < kBatch; ++b) {
            terms[b] = T{};
            if (is_below<Index>(k + b, across.count))
              terms[b] = columns[first + (k + b) * cols.step];
          }
          PLICA_UNROLL
          for (int b = 0; b < kBatch; ++b) total = Sum<T>::add(total, terms[b]);
        }
      }
      out[to.offset] = Sum<T>::finish(total);
    } while (next_round(fold.grid, place, to));
  }
};

static_assert(has_sizes<UnfoldArguments>(688, 1368), "as on the host");
static_assert(has_sizes<FoldArguments>(796, 1584), "as on the host");

}  // namespace grid
}  // namespace plica
