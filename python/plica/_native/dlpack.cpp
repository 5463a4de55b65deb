// NumPy reads a DLPack capsule only on the host, and not in bfloat16.
#include "_native/module.h"

#include <nanobind/ndarray.h>

#include <cstdint>

namespace nb = nanobind;

namespace plica::python {
namespace {

template <class Array>
nb::tuple opened(const Array& array) {
  nb::list shape;
  nb::list strides;
  for (std::size_t axis = 0; axis < array.ndim(); ++axis) {
    shape.append(array.shape(axis));
    strides.append(array.stride(axis) * static_cast<int64_t>(array.itemsize()));
  }
  const nb::capsule owner(new Array(array),
                          [](void* held) noexcept { delete static_cast<Array*>(held); });
  return nb::make_tuple(owner, reinterpret_cast<std::uintptr_t>(array.data()), Array::ReadOnly,
                        array.dtype().code, array.dtype().bits, nb::tuple(shape),
                        nb::tuple(strides), array.device_type(), array.device_id());
}

}  // namespace

void add_dlpack(nb::module_& module) {
  module.def("open_dlpack", &opened<nb::ndarray<>>, nb::arg().noconvert());
  module.def("open_dlpack", &opened<nb::ndarray<nb::ro>>, nb::arg().noconvert());
}

}  // namespace plica::python
