#pragma once

#include "formula/plan.h"
#include "plica/context.h"

namespace plica::cpu {

// One element's time, as the bytes that a copy moves meanwhile.
inline constexpr int64_t kFormulaWork = 64;

// The engine for the functions along an axis.
void run_rows(const plan::Formula& formula, ParallelFor parallel_for);

}  // namespace plica::cpu
