// launch.h for centred_threads.h.
#pragma once

#include "window/local_filter/centred_threads.h"
#include "window/local_filter/launch.h"

namespace plica::plan {

struct CentredFilter : Filter {};

// On an H200 this takes 0.8 to 0.85 of the staged kernels' time with at most three channels in a
// group, or with many and a narrow kernel. Elsewhere it is no faster.
inline constexpr int kFewChannels = 3;
inline constexpr int kManyChannels = 32;
inline constexpr int kNarrowKernel = 5;

inline bool is_centred(const Filter& job) {
  const WindowAxis& cols = job.axes[2];
  if (job.channels > kFewChannels && (job.channels < kManyChannels || cols.kernel > kNarrowKernel))
    return false;
  const auto aligned = [&](const FilterArray& array) {
    return strides_of<int64_t>(array, job).aligned;
  };
  return is_narrow(job) && job.dtype != DType::float64 && job.mode == PaddingMode::zeros &&
         job.has_unit_strides() && job.axes[0].is_unit() && cols.dilation == 1 &&
         cols.kernel == 2 * cols.padding + 1 && cols.kernel >= 3 && cols.kernel <= 11 &&
         cols.windows == cols.size && cols.size % 4 == 0 && aligned(job.image) &&
         aligned(job.weights) && aligned(job.filtered);
}

template <class T, int Taps, class Launch>
void launch_centred(const Filter& job, const Launch& launch) {
  if (job.axes[2].kernel != Taps) return;
  const auto run = [&](auto thread, int64_t parts) {
    launch_filter<T, std::int32_t>(thread, job, parts, launch);
  };
  const auto run_with = [&]<int Channels>() {
    const int64_t parts = ceil_div<int64_t>(job.channels, Channels);
    job.finds == Filter::Finds::image
        ? run(grid::CentredFilterThread<Channels, Taps, true>{}, parts)
        : run(grid::CentredFilterThread<Channels, Taps, false>{}, parts);
  };
  if (job.finds == Filter::Finds::weights)
    return run(grid::CentredWeightsThread<Taps>{}, job.axes[1].kernel);
  if (job.channels <= kFewChannels) return run_with.template operator()<kFewChannels>();
  if constexpr (Taps <= kNarrowKernel) run_with.template operator()<8>();
}

template <class Launch>
void launch_on_grid(const CentredFilter& job, const Launch& launch) {
  with_summed_float(job.dtype, [&]<class T>(T) {
    if constexpr (sizeof(T) < 8) {
      [&]<int... Taps>(std::integer_sequence<int, Taps...>) {
        (launch_centred<T, Taps>(job, launch), ...);
      }(std::integer_sequence<int, 3, 5, 7, 9, 11>{});
    }
  });
}

}  // namespace plica::plan
