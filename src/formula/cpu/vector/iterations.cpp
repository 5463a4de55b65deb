// The functions that iterate. Each step waits for the last, so they gain from several registers.
#include "formula/cpu/vector/formulas.h"

namespace plica::cpu {

#define PLICA_KERNELS_OF(name, Entry, ...) kernels_if<math::Entry, true>(),
extern constexpr FormulaKernels PLICA_ITERATIONS[] = {PLICA_FORMULAS(PLICA_KERNELS_OF)};

}  // namespace plica::cpu
