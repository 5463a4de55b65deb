#pragma once

#include <algorithm>

#include "core/integer.h"
#include "runtime/cpu/kernels.h"
#include "runtime/cpu/thread_pool.h"

namespace plica::cpu {

// Work is counted in bytes moved. A thread pays for its start with this much, about 10 us.
inline constexpr int64_t kLeastWorkPerThread = int64_t{1} << 18;

// Calls body(Range) on ranges that cover `count` items, each of `work_per_item`.
template <class Body>
void in_parallel(ParallelFor parallel_for, int64_t count, int64_t work_per_item, Body body) {
  if (__int128_t{count} * work_per_item < 2 * kLeastWorkPerThread) return body(Range{0, count});
  kernels();  // refuses a bad PLICA_CPU on the caller's thread, where it can be caught
  const RangeTask task = [](int64_t begin, int64_t end, void* state) {
    (*static_cast<Body*>(state))(Range{begin, end});
  };
  const int64_t grain = ceil_div(kLeastWorkPerThread, work_per_item);
  (parallel_for == nullptr ? run_on_pool : parallel_for)(count, grain, task, &body);
}

// Calls run(tile, ahead) on make(i) for each i. A tile's `anchor` holds its first addresses.
template <class Make, class Run>
void for_each_tile(Range range, const Make& make, const Run& run) {
  auto next = make(range.begin);
  for (int64_t i = range.begin; i < range.end; ++i) {
    const auto tile = next;
    if (i + 1 < range.end) next = make(i + 1);
    run(tile, next.anchor - tile.anchor);
  }
}

}  // namespace plica::cpu
