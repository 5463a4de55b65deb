// The entry points, named <routine>_<element>_<index>. src/metal/launch.h asks for the same names.
#include "metal/arguments.h"

using namespace plica::grid;
using namespace plica::math;

// clang-format off
#define PLICA_SLOT(n) device U8* slot##n [[buffer(n)]]
#define PLICA_ARRAY(T, n) array_at<T>(job.header.places[n], slots)
#define PLICA_THREAD_NUMBER(Index) static_cast<Index>(job.header.first_thread + number)
#define PLICA_ENTRY(name, Arguments, ...)                                     \
  kernel void name(constant const Submitted<Arguments>& job [[buffer(0)]],    \
                   uint number [[thread_position_in_grid]], __VA_ARGS__)

// By the count of arrays. The last argument is the thread routine.
#define PLICA_KERNEL2(name, Index, Arguments, In, Out, ...)                   \
  PLICA_ENTRY(name##_##Index, Arguments, PLICA_SLOT(1), PLICA_SLOT(2)) {      \
    device U8* const slots[] = {slot1, slot2};                                \
    __VA_ARGS__::run(job.arguments, PLICA_ARRAY(const In, 0), PLICA_ARRAY(Out, 1), \
                     PLICA_THREAD_NUMBER(Index));                             \
  }

#define PLICA_KERNEL3(name, Index, Arguments, T, By, ...)                     \
  PLICA_ENTRY(name##_##Index, Arguments, PLICA_SLOT(1), PLICA_SLOT(2), PLICA_SLOT(3)) { \
    device U8* const slots[] = {slot1, slot2, slot3};                         \
    __VA_ARGS__::run(job.arguments, PLICA_ARRAY(const T, 0), PLICA_ARRAY(T, 1), \
                     PLICA_ARRAY(const By, 2), PLICA_THREAD_NUMBER(Index));   \
  }

#define PLICA_KERNEL4(name, Index, Arguments, T, By, ...)                     \
  PLICA_ENTRY(name##_##Index, Arguments, PLICA_SLOT(1), PLICA_SLOT(2), PLICA_SLOT(3), PLICA_SLOT(4)) { \
    device U8* const slots[] = {slot1, slot2, slot3, slot4};                  \
    __VA_ARGS__::run(job.arguments, PLICA_ARRAY(const T, 0), PLICA_ARRAY(T, 1), \
                     PLICA_ARRAY(const By, 2), PLICA_ARRAY(By, 3), PLICA_THREAD_NUMBER(Index)); \
  }

#define PLICA_TABLE_KERNEL(Index)                                             \
  PLICA_ENTRY(table_U16_##Index, GammaArguments<Index>, PLICA_SLOT(1), PLICA_SLOT(2), \
              device const U16* table [[buffer(3)]]) {                        \
    device U8* const slots[] = {slot1, slot2};                                \
    TableThread::run(job.arguments, PLICA_ARRAY(const U16, 0), PLICA_ARRAY(U8, 1), table, \
                     PLICA_THREAD_NUMBER(Index));                             \
  }

#define PLICA_EACH_ARRAY(X) X(1), X(2), X(3), X(4), X(5), X(6), X(7), X(8), X(9), X(10), X(11)
#define PLICA_SLOT_NAME(n) slot##n
#define PLICA_BYTES(n) PLICA_ARRAY(U8, n - 1)
#define PLICA_FORMULA_KERNEL(name, ...)                                       \
  PLICA_ENTRY(name##_I64, FormulaArguments, PLICA_EACH_ARRAY(PLICA_SLOT)) {   \
    device U8* const slots[] = {PLICA_EACH_ARRAY(PLICA_SLOT_NAME)};           \
    device U8* const arrays[] = {PLICA_EACH_ARRAY(PLICA_BYTES)};              \
    __VA_ARGS__::run(job.arguments, arrays, PLICA_THREAD_NUMBER(I64));        \
  }

#define PLICA_BOTH_WIDTHS(count, name, Arguments, ...)          \
  PLICA_KERNEL##count(name, I32, Arguments<I32>, __VA_ARGS__)   \
  PLICA_KERNEL##count(name, I64, Arguments<I64>, __VA_ARGS__)

#define PLICA_MOVES(T)                                                                      \
  PLICA_BOTH_WIDTHS(2, band_##T, BandArguments, T, T, BandThread)                           \
  PLICA_BOTH_WIDTHS(2, band_sparse_##T, BandArguments, T, T, SparseBandThread)              \
  PLICA_BOTH_WIDTHS(2, tril_pack_##T, PackingArguments, T, T, PackThread)                   \
  PLICA_BOTH_WIDTHS(2, tril_unpack_##T, PackingArguments, T, T, UnpackThread)               \
  PLICA_BOTH_WIDTHS(2, unfold_##T, UnfoldArguments, T, T, UnfoldThread)                     \
  PLICA_BOTH_WIDTHS(2, unfold_short_##T, UnfoldArguments, T, T, ShortUnfoldThread)          \
  PLICA_BOTH_WIDTHS(2, unfold_general_##T, GeneralUnfoldArguments, T, T, GeneralUnfoldThread<false>)

// One batch serves all folds: none has been measured on an Apple GPU.
#define PLICA_GENERAL_FOLD(name, T, By, ...) \
  PLICA_BOTH_WIDTHS(3, name##_##T, GeneralFoldArguments, T, By, GeneralFoldThread<__VA_ARGS__, 2>)

#define PLICA_SUMS(T)                                                     \
  PLICA_BOTH_WIDTHS(2, fold_##T, FoldArguments, T, T, FoldThread<1, true>) \
  PLICA_BOTH_WIDTHS(2, fold_sliding_##T, FoldArguments, T, T, SlideThread) \
  PLICA_GENERAL_FOLD(fold_general, T, Sum<T>::Total, OwnSum<T, false>)

#define PLICA_FILTER(name, T, ...) PLICA_BOTH_WIDTHS(3, name##_##T, FilterArguments, T, T, __VA_ARGS__)
#define PLICA_SLIDING(name, T, ...) PLICA_KERNEL3(name##_##T, I32, FilterArguments<I32>, T, T, __VA_ARGS__)

#define PLICA_FLOATS(T)                                                                     \
  PLICA_GENERAL_FOLD(fold_weighted, T, float, OwnSum<T, true>)                              \
  PLICA_KERNEL2(segsum_##T, I64, SegsumArguments<I64>, T, T, SegsumThread)                  \
  PLICA_KERNEL2(segsum_strips_##T, I64, SegsumBackwardArguments<I64>, T, float, SegsumStripThread) \
  PLICA_KERNEL2(segsum_rows_##T, I64, SegsumBackwardArguments<I64>, float, T, SegsumRowThread) \
  PLICA_FILTER(local_filter, T, FilterThread<4, false, false>)                              \
  PLICA_SLIDING(local_filter_sliding4, T, FilterThread<4, true, false>)                      \
  PLICA_SLIDING(local_filter_sliding8, T, FilterThread<8, true, false>)                      \
  PLICA_FILTER(local_filter_x, T, FilterThread<4, false, true>)                             \
  PLICA_SLIDING(local_filter_x_sliding4, T, FilterThread<4, true, true>)                     \
  PLICA_SLIDING(local_filter_x_sliding8, T, FilterThread<8, true, true>)                     \
  PLICA_FILTER(local_filter_weights, T, FilterWeightsThread<false>)                         \
  PLICA_SLIDING(local_filter_weights_sliding, T, FilterWeightsThread<true>)                  \
  PLICA_BOTH_WIDTHS(3, local_filter_x_rest_##T, FilterGatherArguments, T, T, FilterGatherThread)

PLICA_BOTH_WIDTHS(2, lgamma_U8, GammaArguments, U8, U8, GammaThread<Lgamma>)
PLICA_BOTH_WIDTHS(2, digamma_U8, GammaArguments, U8, U8, GammaThread<Digamma>)
PLICA_BOTH_WIDTHS(2, trigamma_U8, GammaArguments, U8, U8, GammaThread<Trigamma>)
PLICA_BOTH_WIDTHS(2, polygamma_U8, GammaArguments, U8, U8, GammaThread<AnyOrder>)
PLICA_TABLE_KERNEL(I32)
PLICA_TABLE_KERNEL(I64)
PLICA_FORMULA_KERNEL(sum_over, FinishThread)

PLICA_KERNEL2(tril_indices_I32, I64, IndicesArguments, I32, I32, IndicesThread)
PLICA_KERNEL2(tril_indices_I64, I64, IndicesArguments, I64, I64, IndicesThread)

PLICA_MOVES(U8)
PLICA_MOVES(U16)
PLICA_MOVES(U32)
PLICA_MOVES(U64)
PLICA_MOVES(U128)

PLICA_BOTH_WIDTHS(2, unfold_squares_U16, UnfoldArguments, U16, U16, SquareUnfoldThread)
PLICA_BOTH_WIDTHS(2, unfold_squares_U32, UnfoldArguments, U32, U32, SquareUnfoldThread)

PLICA_SUMS(Boolean)
PLICA_SUMS(U8)
PLICA_SUMS(U16)
PLICA_SUMS(U32)
PLICA_SUMS(U64)
PLICA_SUMS(Float16)
PLICA_SUMS(BFloat16)
PLICA_SUMS(float)
PLICA_GENERAL_FOLD(fold_converted, U8, float, ConvertedSum<float>)
PLICA_GENERAL_FOLD(fold_integers, U8, U8, IntegerSum)

PLICA_FLOATS(Float16)
PLICA_FLOATS(BFloat16)
PLICA_FLOATS(float)

PLICA_BOTH_WIDTHS(4, map_tiles_U8, BlendArguments, U8, float, BlendThread<float, false>)
PLICA_BOTH_WIDTHS(4, map_tiles_converted_U8, BlendArguments, U8, float, BlendThread<float, true>)
// clang-format on
