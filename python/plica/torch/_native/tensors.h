#pragma once

#include <nanobind/nanobind.h>

namespace plica::torch {

// Adds PlainTensors, which runs operators on dense CPU and CUDA tensors without the dispatcher.
void add_tensors(nanobind::module_& module);

}  // namespace plica::torch
