// The thread routine that blends tiles, and its arguments.
#pragma once

#include "window/folding/launch.h"
#include "window/tiles/plan.h"

namespace plica::plan {

template <class Launch>
void launch_on_grid(const Blend& job, const Launch& launch) {
  int64_t threads =
      ceil_div<int64_t>(job.channels.size, grid::BlendThread<float, false>::kChannels);
  int64_t most = reach({{job.channels.size + 4, job.channels.in_stride},
                        {job.channels.size + 4, job.channels.out_stride},
                        {job.channels.size + 4, job.sums_channel},
                        {job.axes[2].strip.size(), job.tile_step}});
  for (const BlendAxis& axis : job.axes) {
    const WindowAxis& windows = axis.windows;
    threads *= axis.pixels().size();
    most += padded_size(windows) + reach({{windows.stride, 2},
                                          {windows.size, windows.image_stride},
                                          {axis.ring, axis.sums_stride},
                                          {windows.kernel, windows.tap_stride},
                                          {windows.kernel, windows.weight_stride}});
  }
  with_index(std::max(most, threads) < kNarrowLimit, [&]<class Index>(Index) {
    const auto index = [](int64_t value) { return static_cast<Index>(value); };
    const grid::BlendArguments<Index> arguments = {job.axes[0].on_grid<Index>(divider<Index>),
                                                   job.axes[1].on_grid<Index>(divider<Index>),
                                                   job.axes[2].on_grid<Index>(divider<Index>),
                                                   index(job.channels.size),
                                                   index(job.tile_step),
                                                   index(job.channels.in_stride),
                                                   index(job.sums_channel),
                                                   index(job.channels.out_stride),
                                                   static_cast<grid::Stored>(job.tile_dtype),
                                                   static_cast<grid::Stored>(job.out_dtype),
                                                   job.weight != nullptr,
                                                   static_cast<grid::Reducing>(job.reduce),
                                                   {index(threads)}};
    with_total_type(job.total, [&]<class Total>(Total) {
      const auto run = [&](auto thread) {
        launch(thread, arguments, static_cast<const math::U8*>(job.tiles),
               static_cast<math::U8*>(job.out), static_cast<const Total*>(job.weight),
               static_cast<Total*>(job.sums));
      };
      const bool converts = job.tile_dtype != job.total || job.out_dtype != job.total;
      converts ? run(grid::BlendThread<Total, true>{}) : run(grid::BlendThread<Total, false>{});
    });
  });
}

}  // namespace plica::plan
