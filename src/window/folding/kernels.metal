#include "window/folding/general_threads.h"

// clang-format off
#define PLICA_UNFOLD(T) \
  PLICA_BOTH_WIDTHS(2, unfold_##T, UnfoldArguments, T, T, UnfoldThread) \
  PLICA_BOTH_WIDTHS(2, unfold_short_##T, UnfoldArguments, T, T, ShortUnfoldThread) \
  PLICA_BOTH_WIDTHS(2, unfold_general_##T, GeneralUnfoldArguments, T, T, GeneralUnfoldThread<false>)
PLICA_EACH_SIZE(PLICA_UNFOLD)
PLICA_BOTH_WIDTHS(2, unfold_squares_U16, UnfoldArguments, U16, U16, SquareUnfoldThread)
PLICA_BOTH_WIDTHS(2, unfold_squares_U32, UnfoldArguments, U32, U32, SquareUnfoldThread)

// One batch serves all folds: none has been measured on an Apple GPU.
#define PLICA_GENERAL_FOLD(name, T, By, ...) \
  PLICA_BOTH_WIDTHS(3, name##_##T, GeneralFoldArguments, T, By, GeneralFoldThread<__VA_ARGS__, 2>)

#define PLICA_SUMS(T)                                                     \
  PLICA_BOTH_WIDTHS(2, fold_##T, FoldArguments, T, T, FoldThread<1, true>) \
  PLICA_BOTH_WIDTHS(2, fold_sliding_##T, FoldArguments, T, T, SlideThread) \
  PLICA_GENERAL_FOLD(fold_general, T, Sum<T>::Total, OwnSum<T, false>)

PLICA_SUMS(Boolean) PLICA_SUMS(U8) PLICA_SUMS(U16) PLICA_SUMS(U32) PLICA_SUMS(U64)
PLICA_EACH_FLOAT(PLICA_SUMS)
#define PLICA_WEIGHTED(T) PLICA_GENERAL_FOLD(fold_weighted, T, float, OwnSum<T, true>)
PLICA_EACH_FLOAT(PLICA_WEIGHTED)
PLICA_GENERAL_FOLD(fold_converted, U8, float, ConvertedSum<float>)
PLICA_GENERAL_FOLD(fold_integers, U8, U8, IntegerSum)
    // clang-format on
