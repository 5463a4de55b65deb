// The pass that the CPU's unfold is made of.
#pragma once

#include "plica/context.h"
#include "window/plan.h"

namespace plica::cpu {

enum class Outside : bool { untouched, cleared };

// For rows and columns alone. `outside` is what becomes of the taps that miss the image.
void unfold_tiles(const plan::Unfold& unfold, Outside outside, ParallelFor parallel_for);

}  // namespace plica::cpu
