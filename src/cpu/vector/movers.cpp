// Compiled once for each instruction set. The build defines the macro.
#include "cpu/movers.h"

#include "cpu/vector/band.h"
#include "cpu/vector/box.h"
#include "cpu/vector/indices.h"
#include "cpu/vector/packing.h"

namespace plica::cpu {

extern const Movers PLICA_MOVERS = {copy_box, fill_box, mask_rows,    cut_rows,
                                    pack,     unpack,   write_indices};

}  // namespace plica::cpu
