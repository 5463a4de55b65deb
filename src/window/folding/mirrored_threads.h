// GeneralFoldThread for the usual padding: two undilated axes, plain sums, and at most one mirror
// image of a position. It finds all terms before the first is read. The bits are the same.
#pragma once

#include "window/folding/general_threads.h"

namespace plica {
namespace grid {

template <class Index>
PLICA_FN Terms<Index> mirror_terms(PLICA_CONSTANT const PaddedCover<Index>& axis, Index position) {
  const bool before = position >= axis.before_begin && position < axis.before_end;
  if (!before && (position < axis.after_begin || position >= axis.after_end)) return {0, 0};
  Index source = before ? -1 : axis.size;
  if (axis.mode == kReflect) source = (before ? 0 : 2 * axis.size - 2) - position;
  if (axis.mode == kCircular) source = position + (before ? -axis.size : axis.size);
  const TapFinder<Index> finder = axis.finder;
  return finder.template terms<false>(source);
}

template <int Batch>
struct MirroredFoldThread {
  // `down` has the row's own terms and its mirror image's.
  template <int Count, class T, class Index>
  static PLICA_FN void add(PLICA_CONSTANT const GeneralFoldArguments<Index>& fold,
                           PLICA_DEVICE const T* columns, Index plane,
                           PLICA_THREAD const Terms<Index>* down,
                           PLICA_THREAD const Terms<Index>* across, Index most,
                           PLICA_THREAD OwnSum<T, false>* sums) {
    const Index rows = most > 0 ? down[0].count + down[1].count : 0;
    PLICA_NO_UNROLL
    for (Index j = 0; j < rows; ++j) {
      const Index row = plane + (j < down[0].count ? down[0].offset + j * fold.rows.finder.step
                                                   : down[1].offset + (j - down[0].count) *
                                                                          fold.rows.finder.step);
      PLICA_NO_UNROLL
      for (Index k = 0; k < most; k += Count) {
        T terms[Count][4] = {};
        PLICA_UNROLL
        for (int b = 0; b < Count; ++b) {
          PLICA_UNROLL
          for (int i = 0; i < 4; ++i) {
            if (k + b < across[i].count)
              terms[b][i] = columns[row + (k + b) * fold.cols.finder.step + across[i].offset];
          }
        }
        PLICA_UNROLL
        for (int b = 0; b < Count; ++b) {
          PLICA_UNROLL
          for (int i = 0; i < 4; ++i) sums[i].add(fold.options, terms[b][i], 1);
        }
      }
    }
  }

  template <class T, class Weight, class Index>
  static PLICA_FN void run(PLICA_CONSTANT const GeneralFoldArguments<Index>& fold,
                           PLICA_DEVICE const T* columns, PLICA_DEVICE T* out,
                           PLICA_DEVICE const Weight* /*weight*/, Index thread_number) {
    Place<Index> place = locate(fold.grid, thread_number);
    place.piece = place.piece * fold.group + place.row.x;
    const Span<Index> span = span_of<4>(fold.grid, place);
    if (span.count == 0) return;
    const TapFinder<Index> rows = fold.rows.finder;
    const TapFinder<Index> cols = fold.cols.finder;
    const Terms<Index> down[2] = {rows.template terms<false>(place.row.y),
                                  mirror_terms(fold.rows, place.row.y)};
    const Index last = span.first + span.count - 1;
    Terms<Index> own[4];
    PLICA_UNROLL
    for (int i = 0; i < 4; ++i) own[i] = cols.template terms<false>(min(span.first + i, last));
    Terms<Index> mirrored[4] = {};
    Index most = 0;
    if (span.first < fold.cols.inner_begin || last >= fold.cols.inner_end) {
      PLICA_UNROLL
      for (int i = 0; i < 4; ++i) {
        mirrored[i] = mirror_terms(fold.cols, min(span.first + i, last));
        most = max(most, mirrored[i].count);
      }
    }

    Run<Index> to = out_run<4>(fold.grid, place, span);
    PLICA_NO_UNROLL
    do {
      OwnSum<T, false> sums[4] = {};
      add<Batch>(fold, columns, place.row.in, down, own, cols.most, sums);
      add<Batch == 2 ? 1 : Batch>(fold, columns, place.row.in, down, mirrored, most, sums);
      OwnSum<T, false>::write(fold.options, sums, out, to);
    } while (next_round(fold.grid, place, to));
  }
};

}  // namespace grid
}  // namespace plica
