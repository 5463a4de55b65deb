// The CPU back end. A null `parallel_for` means plica's own pool.
#pragma once

#include "plan/filter.h"
#include "plan/formula.h"
#include "plan/gamma.h"
#include "plan/tiles.h"
#include "plan/triangle.h"
#include "plan/window.h"
#include "plica/context.h"

namespace plica::cpu {

void run(const plan::Gamma& gamma, ParallelFor parallel_for);
void run(const plan::Formula& formula, ParallelFor parallel_for);
void run(const plan::Band& band, ParallelFor parallel_for);
void run(const plan::Indices& indices, ParallelFor parallel_for);
void run(const plan::Packing& packing, ParallelFor parallel_for);
void run(const plan::Segsum& segsum, ParallelFor parallel_for);
void run(const plan::SegsumBackward& backward, ParallelFor parallel_for);
void run(const plan::Unfold& unfold, ParallelFor parallel_for);
void run(const plan::Fold& fold, ParallelFor parallel_for);
void run(const plan::Blend& blend, ParallelFor parallel_for);
void run(const plan::Filter& filter, ParallelFor parallel_for);

}  // namespace plica::cpu
