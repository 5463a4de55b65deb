// Compiled once for each instruction set. The build defines the macros.
#include "cpu/kernels.h"

#include "cpu/vector/gamma.h"
#include "cpu/vector/products.h"
#include "cpu/vector/sheet.h"
#include "cpu/vector/sum.h"

namespace plica::cpu {

extern const Movers PLICA_MOVERS;
extern const FormulaKernels PLICA_FORMULAS[];
extern const FormulaKernels PLICA_ITERATIONS[];
extern const Kernels PLICA_KERNELS = {
    PLICA_SET,        gamma<float>,          gamma<double>,
    summation,        &PLICA_MOVERS,         PLICA_FORMULAS,
    PLICA_ITERATIONS, kSheetRoutines<float>, kSheetRoutines<double>,
    replay,           add_products<float>,   add_products<double>};

}  // namespace plica::cpu
