// The sums of a fold whose terms, totals and results are not all of one kind.
#pragma once

#include "runtime/cpu/kernels.h"
#include "window/plan.h"

namespace plica::cpu {

Summation converted_summation(const plan::Fold& fold);

}  // namespace plica::cpu
