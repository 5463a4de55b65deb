#include "window/local_filter/threads.h"

// clang-format off
#define PLICA_FILTER(name, T, ...) PLICA_BOTH_WIDTHS(3, name##_##T, FilterArguments, T, T, __VA_ARGS__)
#define PLICA_SLIDING(name, T, ...) PLICA_KERNEL3(name##_##T, I32, FilterArguments<I32>, T, T, __VA_ARGS__)

#define PLICA_FILTERS(T) \
  PLICA_FILTER(local_filter, T, FilterThread<4, false, false>) \
  PLICA_SLIDING(local_filter_sliding4, T, FilterThread<4, true, false>) \
  PLICA_SLIDING(local_filter_sliding8, T, FilterThread<8, true, false>) \
  PLICA_FILTER(local_filter_x, T, FilterThread<4, false, true>) \
  PLICA_SLIDING(local_filter_x_sliding4, T, FilterThread<4, true, true>) \
  PLICA_SLIDING(local_filter_x_sliding8, T, FilterThread<8, true, true>) \
  PLICA_FILTER(local_filter_weights, T, FilterWeightsThread<false>) \
  PLICA_SLIDING(local_filter_weights_sliding, T, FilterWeightsThread<true>) \
  PLICA_BOTH_WIDTHS(3, local_filter_x_rest_##T, FilterGatherArguments, T, T, FilterGatherThread)
PLICA_EACH_FLOAT(PLICA_FILTERS)
// clang-format on
