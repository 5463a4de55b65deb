#include "gamma/metal_threads.h"

// clang-format off
#define PLICA_TABLE_KERNEL(Index)                                             \
  PLICA_ENTRY(table_U16_##Index, GammaArguments<Index>, (PLICA_SLOT(1), PLICA_SLOT(2), \
              device const U16* table [[buffer(3)]]),                         \
    device U8* const slots[] = {slot1, slot2};                                \
    TableThread::run(job.arguments, PLICA_ARRAY(const U16, 0), PLICA_ARRAY(U8, 1), table, \
                     PLICA_THREAD_NUMBER(Index));)

PLICA_BOTH_WIDTHS(2, lgamma_U8, GammaArguments, U8, U8, GammaThread<Lgamma>)
PLICA_BOTH_WIDTHS(2, digamma_U8, GammaArguments, U8, U8, GammaThread<Digamma>)
PLICA_BOTH_WIDTHS(2, trigamma_U8, GammaArguments, U8, U8, GammaThread<Trigamma>)
PLICA_BOTH_WIDTHS(2, polygamma_U8, GammaArguments, U8, U8, GammaThread<AnyOrder>)
PLICA_TABLE_KERNEL(I32)
PLICA_TABLE_KERNEL(I64)
// clang-format on
