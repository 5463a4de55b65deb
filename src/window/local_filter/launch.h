// The thread routines of local_filter and of its gradients, and their arguments.
#pragma once

#include "window/folding/general_launch.h"
#include "window/local_filter/plan.h"
#include "window/local_filter/threads.h"

namespace plica::plan {

template <class Index>
grid::FilterStrides<Index> strides_of(const FilterArray& array, const Filter& job) {
  const int64_t size = facts(job.dtype).size;
  int64_t all = array.batch_stride | array.channel_stride | array.strides[0] | array.strides[1];
  for (const WindowAxis& axis : job.axes) all |= &array == &job.weights ? axis.tap_stride : 0;
  const auto index = [](int64_t value) { return static_cast<Index>(value); };
  return {index(array.batch_stride),
          index(array.channel_stride),
          index(array.strides[0]),
          index(array.strides[1]),
          index(array.strides[2]),
          array.strides[2] == 1 && all % 4 == 0 &&
              reinterpret_cast<std::uintptr_t>(array.data) % (4 * size) == 0};
}

// Calls visit(T, Index), for at most that many threads.
template <class Visit>
void with_filter_types(const Filter& job, int64_t threads, const Visit& visit) {
  int64_t most = threads;
  for (const FilterArray* array : {&job.image, &job.weights, &job.filtered}) {
    int64_t sum = reach({{job.batch, array->batch_stride},
                         {array == &job.weights ? job.groups : job.groups * job.channels + 8,
                          array->channel_stride}});
    for (int i = 0; i < 3; ++i) {
      const WindowAxis& axis = job.axes[i];
      sum += reach({{std::max(axis.size, axis.windows), array->strides[i]},
                    {axis.kernel + 1, array == &job.weights ? axis.tap_stride : 0},
                    {padded_size(axis), 4},
                    {axis.stride, 4}});
    }
    most = std::max(most, sum);
  }
  with_summed_float(job.dtype, [&]<class T>(T element) {
    with_index(most < kNarrowLimit, [&](auto index) { visit(element, index); });
  });
}

template <class Launch>
void launch_on_grid(const FilterRest& job, const Launch& launch) {
  using grid::FilterGatherThread;
  const int64_t parts = ceil_div<int64_t>(job.channels, FilterGatherThread::kChannels);
  std::array<Range, 3> done{};
  for (int i = 0; i < 3 && job.has_unit_strides(); ++i)
    done[i] = inner_positions(job.axes[i], job.mode);
  // The border along one axis, within what is done along those before it.
  for (int border = 0; border < 3; ++border) {
    const auto count_along = [&](int i) {
      return i < border ? done[i].size() : job.axes[i].size - (i == border ? done[i].size() : 0);
    };
    const int64_t threads =
        job.batch * job.groups * parts * count_along(0) * count_along(1) * count_along(2);
    if (threads == 0) continue;
    with_filter_types(job, threads, [&]<class T, class Index>(T, Index) {
      const auto positions = [&](int i) {
        return grid::Positions<Index>{divider<Index>(count_along(i)),
                                      static_cast<Index>(i < border ? done[i].begin : 0),
                                      static_cast<Index>(done[i].begin),
                                      static_cast<Index>(i == border ? done[i].size() : 0)};
      };
      const grid::FilterGatherArguments<Index> arguments = {
          cover_of<Index>(job.axes[0], job.mode),
          cover_of<Index>(job.axes[1], job.mode),
          cover_of<Index>(job.axes[2], job.mode),
          {positions(0), positions(1), positions(2)},
          static_cast<Index>(job.channels),
          strides_of<Index>(job.image, job),
          strides_of<Index>(job.weights, job),
          strides_of<Index>(job.filtered, job),
          divider<Index>(parts),
          divider<Index>(job.groups),
          {static_cast<Index>(threads)}};
      launch(FilterGatherThread{}, arguments, static_cast<const T*>(job.filtered.data),
             static_cast<T*>(job.image.data), static_cast<const T*>(job.weights.data));
    });
  }
}

inline int64_t threads_of(const Filter& job, int64_t parts) {
  return job.batch * job.groups * parts * job.extent(0) * job.extent(1) *
         ceil_div<int64_t>(job.extent(2), 4);
}

// For any count of parts.
inline bool is_narrow(const Filter& job) {
  const int64_t taps = job.axes[0].kernel * job.axes[1].kernel * job.axes[2].kernel;
  bool narrow = false;
  with_filter_types(job, threads_of(job, job.finds == Filter::Finds::weights ? taps : job.channels),
                    [&](auto /*element*/, auto index) { narrow = sizeof(index) == 4; });
  return narrow;
}

template <class T, class Index, class Thread, class Launch>
void launch_filter(Thread thread, const Filter& job, int64_t parts, const Launch& launch) {
  const auto index = [](int64_t value) { return static_cast<Index>(value); };
  const auto axis = [&](int i) {
    const WindowAxis& each = job.axes[i];
    return grid::FilterAxis<Index>{index(each.size),      index(each.kernel), index(each.dilation),
                                   index(each.padding),   index(each.stride), index(each.windows),
                                   index(each.tap_stride)};
  };
  const grid::FilterArguments<Index> arguments = {
      axis(0),
      axis(1),
      axis(2),
      static_cast<grid::Padding>(job.mode),
      index(job.channels),
      strides_of<Index>(job.image, job),
      strides_of<Index>(job.weights, job),
      strides_of<Index>(job.filtered, job),
      divider<Index>(ceil_div<int64_t>(job.extent(2), 4)),
      divider<Index>(job.extent(1)),
      divider<Index>(job.extent(0)),
      divider<Index>(parts),
      divider<Index>(job.groups),
      {index(threads_of(job, parts))}};
  const auto [in, out, by] = job.arrays<T>();
  launch(thread, arguments, in, out, by);
}

template <class Launch>
void launch_on_grid(const Filter& job, const Launch& launch) {
  using enum Filter::Finds;
  if (job.finds == image && !job.has_unit_strides()) return launch_on_grid(FilterRest{job}, launch);
  const WindowAxis& cols = job.axes[2];
  // Only 32-bit indices get the sliding routines, to bound the number of kernels.
  const bool slides = cols.stride == 1 && cols.dilation == 1 && is_narrow(job);
  // Eight channels share each weight, where their sums fit in the registers.
  const int64_t block = slides && job.channels > 4 && job.dtype != DType::float64 ? 8 : 4;
  const int64_t tap_parts = slides ? grid::sliding_parts(cols.kernel, cols.padding) : cols.kernel;
  const int64_t parts = job.finds == weights ? job.axes[0].kernel * job.axes[1].kernel * tap_parts
                                             : ceil_div(job.channels, block);
  with_filter_types(job, threads_of(job, parts), [&]<class T, class Index>(T, Index) {
    const auto run = [&](auto thread) { launch_filter<T, Index>(thread, job, parts, launch); };
    const auto run_as = [&]<int Channels, bool Slides>() {
      if (job.finds == weights) return run(grid::FilterWeightsThread<Slides>{});
      if (job.finds == image) return run(grid::FilterThread<Channels, Slides, true>{});
      run(grid::FilterThread<Channels, Slides, false>{});
    };
    if (!slides) return run_as.template operator()<4, false>();
    if constexpr (sizeof(Index) == 4) {
      if constexpr (sizeof(T) < 8) {
        if (block == 8) return run_as.template operator()<8, true>();
      }
      run_as.template operator()<4, true>();
    }
  });
  if (job.finds == image) launch_on_grid(FilterRest{job}, launch);
}

}  // namespace plica::plan
