// Buffer 0 of every kernel. Part of the shader, and read by the host.
#pragma once

#include "grid/blend_threads.h"
#include "grid/filter_threads.h"
#include "grid/general_window_threads.h"
#include "grid/packing_threads.h"
#include "grid/segsum_threads.h"
#include "grid/triangle_threads.h"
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
#define PLICA_SIZES(Arguments, narrow, wide)                                            \
  static_assert(sizeof(Arguments<I32>) == (narrow) && sizeof(Arguments<I64>) == (wide), \
                "as on the host")
PLICA_SIZES(GammaArguments, 680, 1312);
PLICA_SIZES(BandArguments, 704, 1376);
PLICA_SIZES(PackingArguments, 736, 1440);
PLICA_SIZES(SegsumArguments, 652, 1296);
PLICA_SIZES(SegsumBackwardArguments, 660, 1312);
PLICA_SIZES(UnfoldArguments, 688, 1368);
PLICA_SIZES(GeneralUnfoldArguments, 740, 1472);
PLICA_SIZES(FoldArguments, 796, 1584);
PLICA_SIZES(GeneralFoldArguments, 1048, 2080);
PLICA_SIZES(BlendArguments, 268, 536);
PLICA_SIZES(FilterArguments, 228, 456);
PLICA_SIZES(FilterGatherArguments, 572, 1144);
static_assert(sizeof(IndicesArguments) == 1344, "as on the host");

}  // namespace grid
}  // namespace plica
