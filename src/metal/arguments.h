// Buffer 0 of every kernel. Part of the shader, and read by the host.
#pragma once

#include "grid/blend_threads.h"
#include "grid/filter_threads.h"
#include "grid/general_window_threads.h"
#include "grid/packing_threads.h"
#include "grid/segsum_threads.h"
#include "grid/triangle_threads.h"
#include "metal/formula_threads.h"
#include "metal/gamma_threads.h"

namespace plica {
namespace grid {

constexpr PLICA_CONSTANT int kMostArrays = 11;
constexpr PLICA_CONSTANT int kSlotShift = 56;

// A grid holds fewer than 2^32 threads, so a large job takes several launches.
//
// Metal's buffer arguments must not alias, so arrays that share a buffer share one argument. An
// array's place holds that argument's number from kSlotShift up, and below it the bytes from there.
struct Header {
  I64 first_thread;
  I64 places[kMostArrays];
};

template <class Arguments>
struct Submitted {
  Header header;
  Arguments arguments;
};

template <class T>
PLICA_FN PLICA_DEVICE T* array_at(I64 place, PLICA_DEVICE U8* PLICA_THREAD const* slots) {
  const I64 bytes = place & ((I64{1} << kSlotShift) - 1);
  return reinterpret_cast<PLICA_DEVICE T*>(slots[place >> kSlotShift] + bytes);
}

// Both compilers see these, so a Metal compiler that packs a struct otherwise refuses the source.
template <template <class> class Arguments>
constexpr bool has_sizes(U64 narrow, U64 wide) {
  return sizeof(Arguments<I32>) == narrow && sizeof(Arguments<I64>) == wide;
}

static_assert(has_sizes<GammaArguments>(680, 1312), "as on the host");
static_assert(has_sizes<BandArguments>(704, 1376), "as on the host");
static_assert(has_sizes<PackingArguments>(736, 1440), "as on the host");
static_assert(has_sizes<SegsumArguments>(652, 1296), "as on the host");
static_assert(has_sizes<SegsumBackwardArguments>(660, 1312), "as on the host");
static_assert(has_sizes<UnfoldArguments>(688, 1368), "as on the host");
static_assert(has_sizes<GeneralUnfoldArguments>(740, 1472), "as on the host");
static_assert(has_sizes<FoldArguments>(796, 1584), "as on the host");
static_assert(has_sizes<GeneralFoldArguments>(1048, 2080), "as on the host");
static_assert(has_sizes<BlendArguments>(268, 536), "as on the host");
static_assert(has_sizes<FilterArguments>(228, 456), "as on the host");
static_assert(has_sizes<FilterGatherArguments>(572, 1144), "as on the host");
static_assert(sizeof(FormulaArguments) == 2144, "as on the host");
static_assert(sizeof(IndicesArguments) == 1344, "as on the host");

}  // namespace grid
}  // namespace plica
