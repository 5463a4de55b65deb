// The entry points, named <routine>_<element>_<index>. src/metal/launch.h asks for the same names.
#include "metal/arguments.h"

using namespace plica::grid;
using namespace plica::math;

// clang-format off
#define PLICA_KERNEL(routine, Thread, Arguments, T, Index)                                     \
  kernel void routine##_##T##_##Index(constant const Submitted<Arguments>& job [[buffer(0)]],  \
                                      device const T* in [[buffer(1)]],                        \
                                      device T* out [[buffer(2)]],                             \
                                      uint number [[thread_position_in_grid]]) {               \
    Thread::run(job.arguments, in, out, static_cast<Index>(job.first_thread + number));        \
  }

#define PLICA_TABLE_KERNEL(Index)                                                              \
  kernel void table_U16_##Index(constant const Submitted<GammaArguments<Index>>& job [[buffer(0)]], \
                                device const U16* in [[buffer(1)]],                            \
                                device U8* out [[buffer(2)]],                                  \
                                uint number [[thread_position_in_grid]],                       \
                                device const U16* table [[buffer(3)]]) {                       \
    TableThread::run(job.arguments, in, out, table, static_cast<Index>(job.first_thread + number)); \
  }

#define PLICA_BOTH_WIDTHS(routine, Thread, Arguments, T) \
  PLICA_KERNEL(routine, Thread, Arguments<I32>, T, I32)  \
  PLICA_KERNEL(routine, Thread, Arguments<I64>, T, I64)

#define PLICA_MOVES(T)                                               \
  PLICA_BOTH_WIDTHS(band, BandThread, BandArguments, T)              \
  PLICA_BOTH_WIDTHS(sparse_band, SparseBandThread, BandArguments, T) \
  PLICA_BOTH_WIDTHS(unfold, UnfoldThread, UnfoldArguments, T)        \
  PLICA_BOTH_WIDTHS(short_unfold, ShortUnfoldThread, UnfoldArguments, T)

#define PLICA_SUMS(T)                                     \
  PLICA_BOTH_WIDTHS(fold, PlainFoldThread, FoldArguments, T) \
  PLICA_BOTH_WIDTHS(slide, SlideThread, FoldArguments, T)

// One fold routine serves all geometries: none has been measured on an Apple GPU.
using PlainFoldThread = FoldThread<1, true>;

PLICA_BOTH_WIDTHS(lgamma, GammaThread<Lgamma>, GammaArguments, U8)
PLICA_BOTH_WIDTHS(digamma, GammaThread<Digamma>, GammaArguments, U8)
PLICA_BOTH_WIDTHS(trigamma, GammaThread<Trigamma>, GammaArguments, U8)
PLICA_BOTH_WIDTHS(polygamma, GammaThread<AnyOrder>, GammaArguments, U8)
PLICA_TABLE_KERNEL(I32)
PLICA_TABLE_KERNEL(I64)

PLICA_KERNEL(indices, IndicesThread, IndicesArguments, I32, I64)
PLICA_KERNEL(indices, IndicesThread, IndicesArguments, I64, I64)

PLICA_MOVES(U8)
PLICA_MOVES(U16)
PLICA_MOVES(U32)
PLICA_MOVES(U64)
PLICA_MOVES(U128)

PLICA_BOTH_WIDTHS(square_unfold, SquareUnfoldThread, UnfoldArguments, U16)
PLICA_BOTH_WIDTHS(square_unfold, SquareUnfoldThread, UnfoldArguments, U32)

PLICA_SUMS(Boolean)
PLICA_SUMS(U8)
PLICA_SUMS(U16)
PLICA_SUMS(U32)
PLICA_SUMS(U64)
PLICA_SUMS(Float16)
PLICA_SUMS(BFloat16)
PLICA_SUMS(float)
// clang-format on
