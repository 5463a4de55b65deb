#pragma once

#include <nanobind/nanobind.h>

namespace plica::python {

void add_dlpack(nanobind::module_& module);

}  // namespace plica::python
