#pragma once

#include <memory>

#include "_native/call.h"

namespace plica::python {

// Adds `call`, for an array library that is described in Python, and the View that it makes.
// _library.py has the protocol.
std::unique_ptr<Library> described_library(nanobind::handle library);

void add_described(nanobind::module_& module);

}  // namespace plica::python
