#include "_native/metal.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "plica/context.h"

namespace nb = nanobind;

namespace plica::python {

void add_metal(nb::module_& module) {
  using metal::Launch;
  using metal::Location;
  module.def("metal_source", metal::source);
  module.def("metal_address", [](int buffer, std::int64_t offset) {
    return reinterpret_cast<std::uintptr_t>(metal::address_of({buffer, offset}));
  });
  nb::class_<Location>(module, "Location")
      .def_ro("buffer", &Location::buffer)
      .def_ro("offset", &Location::offset);
  nb::class_<Launch>(module, "Launch")
      .def_ro("kernel", &Launch::kernel)
      .def_ro("buffers", &Launch::buffers)
      .def_ro("threads", &Launch::threads)
      .def_prop_ro("arguments",
                   [](const Launch& launch) {
                     return nb::bytes(launch.arguments.data(), launch.arguments.size());
                   })
      .def_prop_ro("table_id",
                   [](const Launch& launch) {
                     return reinterpret_cast<std::uintptr_t>(launch.table.data());
                   })
      .def_prop_ro("table", [](const Launch& launch) {
        return nb::bytes(launch.table.data(), launch.table.size_bytes());
      });
}

}  // namespace plica::python
