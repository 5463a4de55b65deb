// plica._core: the C++ library as Python's array adapters see it.
#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <string>
#include <vector>

#include "_native/module.h"
#include "plica/plica.h"
#include "torch/_native/abi.h"
#include "torch/_native/drop_in.h"

namespace nb = nanobind;

namespace plica::python {
namespace {

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const DTypeError& error) {
    PyErr_SetString(PyExc_TypeError, error.what());
  } catch (const AxisError& error) {
    PyErr_SetString(PyExc_IndexError, error.what());
  }
}

void add_types(nb::module_& module) {
  nb::enum_<DType> dtypes(module, "DType");
  for (int code = 0; code <= static_cast<int>(DType::bytes16); ++code) {
    dtypes.value(std::string(name_of(static_cast<DType>(code))).c_str(), static_cast<DType>(code));
  }
  nb::enum_<DeviceKind>(module, "DeviceKind")
      .value("cpu", DeviceKind::cpu)
      .value("cuda", DeviceKind::cuda)
      .value("metal", DeviceKind::metal);
}

}  // namespace
}  // namespace plica::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace plica;
  nb::set_leak_warnings(false);  // PyTorch's registrations hold views' types past the exit
  nb::register_exception_translator(python::translate);
  const nb::exception<DeviceError> device_error(module, "DeviceError", PyExc_RuntimeError);
  const nb::exception<OverlapError> overlap_error(module, "OverlapError", PyExc_ValueError);
  python::add_numpy(module);
  python::add_types(module);
  python::add_described(module);
  python::add_dlpack(module);
  python::add_operators(module);
  python::add_metal(module);
  python::add_xla(module);

  module.def("version", version);
  module.def("get_num_threads", get_num_threads);
  module.def("set_num_threads", set_num_threads);
  module.def("instruction_set", instruction_set);
  module.def("instruction_sets", instruction_sets);
  module.def("built_with_cuda", built_with_cuda);
  module.def("cuda_devices", cuda_devices);
#if PLICA_WITH_CUDA
  python::add_cuda_memory(module);
#endif

  module.def("torch_load", torch::load);
  module.def("torch_override", torch::override_kernels);
  module.def("torch_serve", torch::serve);
  module.def("torch_restore", torch::restore_kernels);
  torch::add_tensors(module);
}
