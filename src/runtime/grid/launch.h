// What every plan's `launch_on_grid` shares. That turns the plan into a thread routine and its
// arguments, for any GPU.
//
// It calls launch(Thread{}, arguments, in, out, ...) with typed pointers. The back end must then
// call Thread::run(arguments, in, out, ..., t) for each t below arguments.grid.threads.
#pragma once

#include "runtime/grid/layout.h"
#include "runtime/type_dispatch.h"

namespace plica::plan {

// Lets a check reach the kernels with 64-bit indices on small arrays. It is each thread's own.
bool& prefers_wide_indices();

template <class Visit>
void with_index(bool narrow, const Visit& visit) {
  if (narrow && !prefers_wide_indices()) {
    visit(std::int32_t{});
  } else {
    visit(int64_t{});
  }
}

template <class T, class Thread, class Plan, class Arguments, class Launch>
void launch_as(const Plan& plan, const Arguments& arguments, const Launch& launch) {
  launch(Thread{}, arguments, static_cast<const T*>(plan.in), static_cast<T*>(plan.out));
}

}  // namespace plica::plan
