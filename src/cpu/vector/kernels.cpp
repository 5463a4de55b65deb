// Compiled once for each instruction set. The build defines the macros.
#include "cpu/kernels.h"

#include "cpu/vector/gamma.h"
#include "cpu/vector/mask.h"
#include "cpu/vector/sum.h"

namespace plica::cpu {

extern const LikelihoodKernels PLICA_LIKELIHOODS;
extern const Kernels PLICA_KERNELS = {PLICA_SET, gamma<float>, gamma<double>,
                                      summation, mask_rows,    &PLICA_LIKELIHOODS};

}  // namespace plica::cpu
