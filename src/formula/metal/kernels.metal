#include "formula/metal/threads.h"

PLICA_KERNEL11(sum_over, FormulaArguments, FinishThread)
