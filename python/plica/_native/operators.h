#pragma once

#include <nanobind/nanobind.h>

namespace plica::python {

// Adds `operators()`, which describes each operator in plain Python values.
void add_operators(nanobind::module_& module);

}  // namespace plica::python
