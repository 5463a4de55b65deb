// The sums of a fold whose terms, totals and results are not all of one kind.
#pragma once

#include "cpu/kernels.h"
#include "plan/window.h"

namespace plica::cpu {

Summation converted_summation(const plan::Fold& fold);

}  // namespace plica::cpu
