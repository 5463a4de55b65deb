#pragma once

#include <nanobind/nanobind.h>

namespace plica::python {

// Adds `shape_of_<name>(x, *arguments)` and `run_<name>(x, *arguments, out, context)` for each.
void add_operators(nanobind::module_& module);

}  // namespace plica::python
