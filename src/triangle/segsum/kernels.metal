#include "triangle/segsum/threads.h"

// clang-format off
#define PLICA_SEGSUM(T) \
  PLICA_KERNEL2(segsum_##T, I64, SegsumArguments<I64>, T, T, SegsumThread) \
  PLICA_KERNEL2(segsum_strips_##T, I64, SegsumBackwardArguments<I64>, T, float, SegsumStripThread) \
  PLICA_KERNEL2(segsum_rows_##T, I64, SegsumBackwardArguments<I64>, float, T, SegsumRowThread)
PLICA_EACH_FLOAT(PLICA_SEGSUM)
// clang-format on
