// Compiled once for each instruction set. The build defines the macro.
#include "runtime/cpu/copy_kernels.h"

#include "runtime/cpu/vector/box.h"
#include "triangle/band/cpu_vector.h"
#include "triangle/packing/cpu_vector.h"
#include "triangle/packing/cpu_vector_indices.h"

namespace plica::cpu {

extern const CopyKernels PLICA_COPY_KERNELS = {copy_box, fill_box, mask_rows,       cut_rows,
                                               pack,     unpack,   unpack_mirrored, write_indices};

}  // namespace plica::cpu
