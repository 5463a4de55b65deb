#pragma once

#include <memory>

#include "_native/call.h"

namespace plica::python {

// _arrays/library.py has the protocol.
std::unique_ptr<Library> described_library(nanobind::handle library);

}  // namespace plica::python
