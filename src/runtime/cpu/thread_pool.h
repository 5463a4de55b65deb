// plica's own threads, for callers that bring none.
#pragma once

#include <cstdint>

#include "plica/context.h"

namespace plica::cpu {

inline constexpr int kMaxThreads = 1024;

int pool_size();
void set_pool_size(int count);

// A ParallelFor. While another call has the pool, it runs on the calling thread alone.
void run_on_pool(std::int64_t count, std::int64_t grain, RangeTask task, void* state);

}  // namespace plica::cpu
