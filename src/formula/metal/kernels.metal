#include "formula/metal/threads.h"

// clang-format off
#define PLICA_EACH_ARRAY(X) X(1), X(2), X(3), X(4), X(5), X(6), X(7), X(8), X(9), X(10), X(11)
#define PLICA_SLOT_NAME(n) slot##n
#define PLICA_BYTES(n) PLICA_ARRAY(U8, n - 1)
#define PLICA_FORMULA_KERNEL(name, ...)                                       \
  PLICA_ENTRY(name##_I64, FormulaArguments, PLICA_EACH_ARRAY(PLICA_SLOT)) {   \
    device U8* const slots[] = {PLICA_EACH_ARRAY(PLICA_SLOT_NAME)};           \
    device U8* const arrays[] = {PLICA_EACH_ARRAY(PLICA_BYTES)};              \
    __VA_ARGS__::run(job.arguments, arrays, PLICA_THREAD_NUMBER(I64));        \
  }

PLICA_FORMULA_KERNEL(sum_over, FinishThread)
// clang-format on
