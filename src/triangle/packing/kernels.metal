#include "triangle/packing/threads.h"

// clang-format off
#define PLICA_PACKING(T) \
  PLICA_BOTH_WIDTHS(2, tril_pack_##T, PackingArguments, T, T, PackThread) \
  PLICA_BOTH_WIDTHS(2, tril_unpack_##T, PackingArguments, T, T, UnpackThread) \
  PLICA_BOTH_WIDTHS(2, tril_mirror_##T, PackingArguments, T, T, MirrorThread)
PLICA_EACH_SIZE(PLICA_PACKING)
PLICA_KERNEL2(tril_indices_I32, I64, IndicesArguments, I32, I32, IndicesThread)
PLICA_KERNEL2(tril_indices_I64, I64, IndicesArguments, I64, I64, IndicesThread)
// clang-format on
