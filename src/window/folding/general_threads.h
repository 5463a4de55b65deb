// threads.h for three axes, any padding, a shifted last window, weights and means.
#pragma once

#include "runtime/grid/quad.h"
#include "runtime/grid/stored.h"
#include "window/folding/threads.h"
#include "window/padded_cover.h"

namespace plica {
namespace grid {

template <class Index>
struct GeneralAxis {
  ImageAxis<Index> image;
  Index last_start;  // a shifted window starts here
  Index last_tap;    // or, where taps and windows have changed roles, here

  template <bool Regular>
  PLICA_FN Index source(Index window, Index tap, Padding mode) const {
    if (Regular)
      return mirrored_once(window * image.stride + tap - image.padding, image.size, mode);
    const Index padded = min(window * image.stride, last_start) + min(tap, last_tap);
    return mirrored(padded - image.padding, image.size, mode);
  }
};

template <class Index>
struct GeneralUnfoldArguments {
  GeneralAxis<Index> depth;
  GeneralAxis<Index> rows;
  GeneralAxis<Index> cols;
  Padding mode;
  Divider<Index> windows_down;
  Divider<Index> windows_across;
  Grid<Index> grid;
};

// Regular says that nothing is shifted, and no padding repeats. That is 12% faster on an H100.
template <bool Regular>
struct GeneralUnfoldThread {
  template <class T, class Index>
  static PLICA_FN void run(PLICA_CONSTANT const GeneralUnfoldArguments<Index>& unfold,
                           PLICA_DEVICE const T* image, PLICA_DEVICE T* out, Index thread_number) {
    constexpr int kSize = Piece<T>::kSize;
    const Place<Index> place = locate(unfold.grid, thread_number);
    const Span<Index> span = span_of<kSize>(unfold.grid, place);
    if (span.count == 0) return;
    const GeneralAxis<Index> depth = unfold.depth;
    const GeneralAxis<Index> rows = unfold.rows;
    const GeneralAxis<Index> cols = unfold.cols;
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
        const Index z = depth.template source<Regular>(deep, place.row.z, unfold.mode);
        const Index y = rows.template source<Regular>(down, place.row.y, unfold.mode);
        row_is_inside = is_below(z, depth.image.size) && is_below(y, rows.image.size);
        if (row_is_inside) row = z * depth.image.image_stride + y * rows.image.image_stride;
      }
      const Index x = cols.template source<Regular>(across, place.row.x, unfold.mode);
      sources.inside[i] = row_is_inside && is_below(x, cols.image.size);
      if (sources.inside[i]) sources.offsets[i] = row + x * cols.image.image_stride;
    }
    sources.copy(unfold.grid, place, span, image, out);
  }
};

struct SumOptions {
  Stored in_type;
  Stored out_type;
  Reducing reduce;
  bool weighs;
};

// The three kinds of sum below each make one position's. This one keeps the terms' type.
template <class T, bool Weighted>
struct OwnSum {
  using Element = T;
  using Term = T;
  using Weight = typename Sum<T>::Total;
  static constexpr PLICA_CONSTANT bool kWeighted = Weighted;

  Weight total;
  Weight weights;

  template <class Index>
  static PLICA_FN Term read(SumOptions /*options*/, PLICA_DEVICE const T* data, Index i) {
    return data[i];
  }

  PLICA_FN void add(SumOptions options, Term term, Weight weight) {
    total = Weighted ? total + Sum<T>::add(0, term) * weight : Sum<T>::add(total, term);
    if (Weighted) weights += counted(options.reduce, weight);
  }

  template <class Index>
  static PLICA_FN void write(SumOptions options, PLICA_THREAD const OwnSum* sums,
                             PLICA_DEVICE T* data, Run<Index> to) {
    const bool divides = Weighted && options.reduce != kSum;
    Quad<T> four;
    PLICA_UNROLL
    for (int i = 0; i < 4; ++i)
      four.at[i] =
          Sum<T>::finish(divides ? mean_of(sums[i].total, sums[i].weights) : sums[i].total);
    store(data, to, four);
  }
};

// Between any types, in floats.
template <class Total>
struct ConvertedSum {
  using Element = U8;
  using Term = U64;
  using Weight = Total;
  static constexpr PLICA_CONSTANT bool kWeighted = true;

  Total total;
  Total weights;

  template <class Index>
  static PLICA_FN Term read(SumOptions options, PLICA_DEVICE const U8* data, Index i) {
    return read_bits(options.in_type, data, i);
  }

  PLICA_FN void add(SumOptions options, Term term, Weight weight) {
    total += real_of<Total>(options.in_type, term) * weight;
    weights += counted(options.reduce, weight);
  }

  template <class Index>
  static PLICA_FN void write(SumOptions options, PLICA_THREAD const ConvertedSum* sums,
                             PLICA_DEVICE U8* data, Run<Index> to) {
    PLICA_UNROLL
    for (int i = 0; i < 4; ++i) {
      if (i >= to.count) break;
      const Total result =
          options.reduce != kSum ? mean_of(sums[i].total, sums[i].weights) : sums[i].total;
      write_bits(options.out_type, data, to.offset + i * to.step,
                 bits_of(options.out_type, result));
    }
  }
};

// Between integer types, exactly.
struct IntegerSum {
  using Element = U8;
  using Term = U64;
  using Weight = U8;
  static constexpr PLICA_CONSTANT bool kWeighted = false;

  WholeSum sum;

  template <class Index>
  static PLICA_FN Term read(SumOptions options, PLICA_DEVICE const U8* data, Index i) {
    return read_bits(options.in_type, data, i);
  }

  PLICA_FN void add(SumOptions options, Term term, Weight weight) {
    if (weight != 0) sum.add(options.in_type, term);
  }

  template <class Index>
  static PLICA_FN void write(SumOptions options, PLICA_THREAD const IntegerSum* sums,
                             PLICA_DEVICE U8* data, Run<Index> to) {
    PLICA_UNROLL
    for (int i = 0; i < 4; ++i) {
      if (i >= to.count) break;
      write_bits(options.out_type, data, to.offset + i * to.step,
                 options.reduce != kSum ? sums[i].sum.mean() : sums[i].sum.wrapped());
    }
  }
};

template <class Index>
struct GeneralFoldArguments {
  PaddedCover<Index> depth;
  PaddedCover<Index> rows;
  PaddedCover<Index> cols;
  SumOptions options;
  bool has_depth;
  Index group;  // as in FoldArguments
  Grid<Index> grid;
};

// One run of terms for each of four positions. Those of several terms all have the same steps.
template <class Index>
struct FourRuns {
  Index counts[4];
  Index offsets[4];
  Index weight_offsets[4];
  Index most;
  Index step;
  Index weight_step;

  PLICA_FN void set(int i, TermRun<Index> run, PLICA_CONSTANT const PaddedCover<Index>& axis) {
    counts[i] = run.count;
    offsets[i] = run.offset(axis.finder);
    weight_offsets[i] = run.tap * axis.weight_stride;
    most = max(most, run.count);
    if (run.count <= 1) return;
    step = run.step(axis.finder);
    weight_step = run.tap_step * axis.weight_stride;
  }
};

// A thread takes four positions. It adds their own terms, and then goes through the rows again for
// each further run that one of them has. Without Padded there are none, which frees registers.
template <class Kind, int Batch, bool Padded = true>
struct GeneralFoldThread {
  using Element = typename Kind::Element;
  using Weight = typename Kind::Weight;

  template <class Index>
  static PLICA_FN void add_row(PLICA_CONSTANT const GeneralFoldArguments<Index>& fold,
                               PLICA_DEVICE const Element* columns,
                               PLICA_DEVICE const Weight* weight, Index row, Index weight_row,
                               FourRuns<Index> runs, PLICA_THREAD Kind* sums) {
    const SumOptions options = fold.options;
    PLICA_NO_UNROLL
    for (Index k = 0; k < runs.most; k += Batch) {
      typename Kind::Term terms[Batch][4] = {};
      Weight weights[Batch][4] = {};
      PLICA_UNROLL
      for (int b = 0; b < Batch; ++b) {
        PLICA_UNROLL
        for (int i = 0; i < 4; ++i) {
          if (k + b >= runs.counts[i]) continue;
          terms[b][i] = Kind::read(options, columns, row + (k + b) * runs.step + runs.offsets[i]);
          weights[b][i] =
              Kind::kWeighted && options.weighs
                  ? weight[weight_row + (k + b) * runs.weight_step + runs.weight_offsets[i]]
                  : Weight{1};
        }
      }
      PLICA_UNROLL
      for (int b = 0; b < Batch; ++b) {
        PLICA_UNROLL
        for (int i = 0; i < 4; ++i) sums[i].add(options, terms[b][i], weights[b][i]);
      }
    }
  }

  // Over each pair of a term along the depth and one along the rows.
  template <class Index>
  static PLICA_FN void add_rows(PLICA_CONSTANT const GeneralFoldArguments<Index>& fold,
                                PLICA_DEVICE const Element* columns,
                                PLICA_DEVICE const Weight* weight, Index plane, TermRun<Index> deep,
                                TermRun<Index> down, FourRuns<Index> runs,
                                PLICA_THREAD Kind* sums) {
    const Index step = down.step(fold.rows.finder);
    const Index first = plane + down.offset(fold.rows.finder);
    PLICA_NO_UNROLL
    for (; deep.count > 0; deep.drop_first()) {
      const Index row = first + deep.offset(fold.depth.finder);
      PLICA_NO_UNROLL
      for (Index j = 0; j < down.count; ++j) {
        const Index weight_row = deep.tap * fold.depth.weight_stride +
                                 (down.tap + j * down.tap_step) * fold.rows.weight_stride;
        add_row(fold, columns, weight, row + j * step, weight_row, runs, sums);
      }
    }
  }

  template <class Index>
  static PLICA_FN void run(PLICA_CONSTANT const GeneralFoldArguments<Index>& fold,
                           PLICA_DEVICE const Element* columns, PLICA_DEVICE Element* out,
                           PLICA_DEVICE const Weight* weight, Index thread_number) {
    Place<Index> place = locate(fold.grid, thread_number);
    place.piece = place.piece * fold.group + place.row.x;
    const Span<Index> span = span_of<4>(fold.grid, place);
    if (span.count == 0) return;
    const Index z = place.row.z;
    const Index y = place.row.y;
    const Index last = span.first + span.count - 1;
    const bool is_inner =
        !Padded || (is_inner_position(fold.depth, z) && is_inner_position(fold.rows, y) &&
                    is_inner_position(fold.cols, span.first) && is_inner_position(fold.cols, last));
    TermRun<Index> deep = {1, 0, 0, 0, 0};
    if (fold.has_depth) deep = own_terms(fold.depth, z);
    const TermRun<Index> down = own_terms(fold.rows, y);
    FourRuns<Index> own = {};
    PLICA_UNROLL
    for (int i = 0; i < 4; ++i)
      own.set(i, own_terms(fold.cols, min(span.first + i, last)), fold.cols);

    Run<Index> to = out_run<4>(fold.grid, place, span);
    PLICA_NO_UNROLL
    do {
      Kind sums[4] = {};
      add_rows(fold, columns, weight, place.row.in, deep, down, own, sums);
      if (!is_inner) add_further_runs(fold, columns, weight, place.row, span, sums);
      Kind::write(fold.options, sums, out, to);
    } while (next_round(fold.grid, place, to));
  }

  template <class Index>
  static PLICA_FN void add_further_runs(PLICA_CONSTANT const GeneralFoldArguments<Index>& fold,
                                        PLICA_DEVICE const Element* columns,
                                        PLICA_DEVICE const Weight* weight, Position<Index> row,
                                        Span<Index> span, PLICA_THREAD Kind* sums) {
    const Index deep_runs = run_count(fold.depth, row.z);
    const Index down_runs = run_count(fold.rows, row.y);
    Index passes = 1;
    PLICA_UNROLL
    for (int i = 0; i < 4; ++i)
      passes = max(passes, run_count(fold.cols, span.first + min(i, span.count - 1)));
    PLICA_NO_UNROLL
    for (Index pass = deep_runs == 1 && down_runs == 1 ? 1 : 0; pass < passes; ++pass) {
      FourRuns<Index> runs = {};
      PLICA_UNROLL
      for (int i = 0; i < 4; ++i) {
        if (i < span.count && pass < run_count(fold.cols, span.first + i))
          runs.set(i, term_run(fold.cols, span.first + i, pass), fold.cols);
      }
      PLICA_NO_UNROLL
      for (Index a = 0; a < deep_runs; ++a) {
        TermRun<Index> deep = {1, 0, 0, 0, 0};
        if (fold.has_depth) deep = term_run(fold.depth, row.z, a);
        PLICA_NO_UNROLL
        for (Index b = pass == 0 && a == 0 ? 1 : 0; b < down_runs; ++b)
          add_rows(fold, columns, weight, row.in, deep, term_run(fold.rows, row.y, b), runs, sums);
      }
    }
  }
};

static_assert(has_sizes<GeneralUnfoldArguments>(740, 1472), "as on the host");
static_assert(has_sizes<GeneralFoldArguments>(1048, 2080), "as on the host");

}  // namespace grid
}  // namespace plica
