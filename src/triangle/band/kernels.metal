#include "triangle/band/threads.h"

// clang-format off
#define PLICA_BAND(T) \
  PLICA_BOTH_WIDTHS(2, band_##T, BandArguments, T, T, BandThread) \
  PLICA_BOTH_WIDTHS(2, band_sparse_##T, BandArguments, T, T, SparseBandThread)
PLICA_EACH_SIZE(PLICA_BAND)
// clang-format on
