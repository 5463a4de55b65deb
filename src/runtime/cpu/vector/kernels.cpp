// Compiled once for each instruction set. The build defines the macros.
#include "runtime/cpu/kernels.h"

#include "formula/cpu/vector/tile.h"
#include "gamma/cpu_vector.h"
#include "runtime/cpu/vector/convert.h"
#include "sampler/cpu/tile.h"
#include "window/folding/cpu/vector_sums.h"
#include "window/local_filter/cpu_vector.h"

namespace plica::cpu {

extern const CopyKernels PLICA_COPY_KERNELS;
extern const FormulaKernels PLICA_FORMULA_KERNELS[];
extern const FormulaKernels PLICA_ITERATIONS[];
extern const SamplerKernels PLICA_SAMPLER_KERNELS[];
extern const Kernels PLICA_KERNELS = {PLICA_SET,
                                      gamma<float>,
                                      gamma<double>,
                                      summation,
                                      &PLICA_COPY_KERNELS,
                                      PLICA_FORMULA_KERNELS,
                                      PLICA_ITERATIONS,
                                      PLICA_SAMPLER_KERNELS,
                                      kTileRoutines<float>,
                                      kTileRoutines<double>,
                                      replay,
                                      {kConversions<float>, kConversions<double>},
                                      add_products<float>,
                                      add_products<double>};

}  // namespace plica::cpu
