// What plica does through NumPy's C interface.
#pragma once

#include <nanobind/nanobind.h>

namespace plica::python {

// Adds `on_ndarrays`, which takes the calls whose arrays need no conversion, and a ufunc for each
// elementwise function.
void add_numpy(nanobind::module_& module);

}  // namespace plica::python
