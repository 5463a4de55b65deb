// What plica does through NumPy's C interface.
#pragma once

#include <nanobind/nanobind.h>

#include "plica/view.h"

namespace plica::python {

// Adds the ufuncs lgamma, digamma, trigamma and polygamma. It must be called first.
void add_ufuncs(nanobind::module_& module);

// A view of an ndarray whose strides are whole elements.
View view_of_ndarray(nanobind::handle array, DType dtype);

}  // namespace plica::python
