#include "window/tiles/threads.h"

// clang-format off
PLICA_BOTH_WIDTHS(4, map_tiles_U8, BlendArguments, U8, float, BlendThread<float, false>)
PLICA_BOTH_WIDTHS(4, map_tiles_converted_U8, BlendArguments, U8, float, BlendThread<float, true>)
// clang-format on
