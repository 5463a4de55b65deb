#pragma once

#include <nanobind/nanobind.h>

namespace plica::torch {

// Adds `on_tensors` and its helpers, which run operators on dense CPU and CUDA tensors without the
// dispatcher.
void add_tensors(nanobind::module_& module);

}  // namespace plica::torch
