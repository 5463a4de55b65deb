// Buffer 0 of every kernel. Part of the shader, and read by the host.
#pragma once

#include "grid/triangle_threads.h"
#include "grid/window_threads.h"
#include "metal/gamma_threads.h"

namespace plica {
namespace grid {

// A grid holds fewer than 2^32 threads, so a large job takes several launches.
template <class Arguments>
struct Submitted {
  I64 first_thread;
  Arguments arguments;
};

// Both compilers see these, so a Metal compiler that packs a struct otherwise refuses the source.
static_assert(sizeof(Submitted<GammaArguments<I32>>) == 696, "as on the host");
static_assert(sizeof(Submitted<GammaArguments<I64>>) == 1328, "as on the host");
static_assert(sizeof(Submitted<BandArguments<I32>>) == 720, "as on the host");
static_assert(sizeof(Submitted<BandArguments<I64>>) == 1392, "as on the host");
static_assert(sizeof(Submitted<IndicesArguments>) == 1352, "as on the host");
static_assert(sizeof(Submitted<UnfoldArguments<I32>>) == 696, "as on the host");
static_assert(sizeof(Submitted<UnfoldArguments<I64>>) == 1376, "as on the host");
static_assert(sizeof(Submitted<FoldArguments<I32>>) == 808, "as on the host");
static_assert(sizeof(Submitted<FoldArguments<I64>>) == 1592, "as on the host");

}  // namespace grid
}  // namespace plica
