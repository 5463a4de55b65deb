#pragma once

#include <nanobind/nanobind.h>

namespace plica::python {

// Adds `call`, for an array library that is described in Python, and the View that it makes.
// _library.py has the protocol.
void add_described(nanobind::module_& module);

}  // namespace plica::python
