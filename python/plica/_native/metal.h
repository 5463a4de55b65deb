#pragma once

#include <nanobind/nanobind.h>

namespace plica::python {

// Adds the Metal back end's host side.
void add_metal(nanobind::module_& module);

}  // namespace plica::python
