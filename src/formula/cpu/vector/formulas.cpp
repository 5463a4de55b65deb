// The functions that do not iterate. Compiled once for each instruction set, like kernels.cpp.

// With two registers at a time these formulas are no faster, and take six times as long to compile.
#define PLICA_PARTS 1

#include "formula/cpu/vector/formulas.h"

namespace plica::cpu {

#define PLICA_KERNELS_OF(name, Entry, ...) kernels_if<math::Entry, false>(),
extern constexpr FormulaKernels PLICA_FORMULA_KERNELS[] = {PLICA_FORMULAS(PLICA_KERNELS_OF)};

}  // namespace plica::cpu
