#include "_native/module.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cstring>

#include "plica/context.h"
#include "runtime/metal/launch.h"

namespace nb = nanobind;

namespace plica::python {

void add_metal(nb::module_& module) {
  using metal::Launch;
  module.def("metal_source", [] { return metal::source(); });
  module.def("metal_source", [](std::string_view kernel) { return metal::source(kernel); });
  module.def("metal_address", [](int buffer, std::int64_t offset) {
    return reinterpret_cast<std::uintptr_t>(metal::address_of({buffer, offset}));
  });
  module.def("metal_location", [](std::uintptr_t address) {
    const auto [buffer, offset] = metal::location_of(reinterpret_cast<const void*>(address));
    return nb::make_tuple(buffer, offset);
  });
  module.def("prefer_wide_indices", [](bool wide) { plan::prefers_wide_indices() = wide; });
  nb::class_<Launch>(module, "Launch")
      .def_ro("kernel", &Launch::kernel)
      .def_prop_ro("buffers",
                   [](const Launch& launch) {
                     nb::list addresses;
                     for (const auto& each : launch.buffers)
                       addresses.append(
                           each ? reinterpret_cast<std::uintptr_t>(metal::address_of(*each)) : 0);
                     return addresses;
                   })
      .def_ro("threads", &Launch::threads)
      .def_prop_ro("words",
                   [](const Launch& launch) {
                     std::vector<std::int64_t> words(launch.arguments.size() / 8);
                     std::memcpy(words.data(), launch.arguments.data(), launch.arguments.size());
                     return words;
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
