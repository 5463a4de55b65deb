#pragma once

#include <nanobind/nanobind.h>

namespace plica::python {

// Adds CudaBytes, for the self-check, which has no array library to hold GPU memory.
void add_cuda_memory(nanobind::module_& module);

}  // namespace plica::python
