#include "_native/numpy.h"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>
#include <numpy/ufuncobject.h>

#include <array>
#include <cstdint>
#include <exception>

#include "plica/gamma.h"

namespace nb = nanobind;

namespace plica::python {
namespace {

struct Loop {
  char in_code;
  char out_code;
  DType in;
  DType out;
};

template <class T>
constexpr Loop to_double(char code) {
  return {code, NPY_DOUBLE, dtype_of<T>(), DType::float64};
}

// NumPy takes the first loop that fits, so the integers come before any float that could hold them.
constexpr std::array kLoops = {
    to_double<bool>(NPY_BOOL),
    to_double<npy_byte>(NPY_BYTE),
    to_double<npy_ubyte>(NPY_UBYTE),
    to_double<npy_short>(NPY_SHORT),
    to_double<npy_ushort>(NPY_USHORT),
    to_double<npy_int>(NPY_INT),
    to_double<npy_uint>(NPY_UINT),
    to_double<npy_long>(NPY_LONG),
    to_double<npy_ulong>(NPY_ULONG),
    Loop{NPY_HALF, NPY_HALF, DType::float16, DType::float16},
    Loop{NPY_FLOAT, NPY_FLOAT, DType::float32, DType::float32},
    to_double<npy_double>(NPY_DOUBLE),
};

View strided(char* data, DType dtype, npy_intp count, npy_intp step) {
  return {data, dtype, {count}, {step / size_of(dtype)}};
}

// A loop may run without the GIL, and NumPy looks for an error after it.
template <class Body>
void reporting_errors(const Body& body) noexcept {
  try {
    body();
  } catch (const std::exception& error) {
    const nb::gil_scoped_acquire gil;
    const bool refused = dynamic_cast<const ArgumentError*>(&error) != nullptr;
    PyErr_SetString(refused ? PyExc_ValueError : PyExc_RuntimeError, error.what());
  }
}

template <void (*Function)(const ConstView&, const View&, const Context&)>
void unary_loop(char** data, const npy_intp* count, const npy_intp* steps, void* which) {
  const Loop& loop = *static_cast<const Loop*>(which);
  reporting_errors([&] {
    Function(strided(data[0], loop.in, *count, steps[0]),
             strided(data[1], loop.out, *count, steps[1]), {});
  });
}

void polygamma_loop(char** data, const npy_intp* count, const npy_intp* steps, void* which) {
  const Loop& loop = *static_cast<const Loop*>(which);
  const auto order = [&](npy_intp i) {
    return *reinterpret_cast<const std::int64_t*>(data[0] + i * steps[0]);
  };
  reporting_errors([&] {
    for (npy_intp first = 0, end = 0; first < *count; first = end) {
      end = steps[0] == 0 ? *count : first + 1;
      while (end < *count && order(end) == order(first)) ++end;
      polygamma(order(first), strided(data[1] + first * steps[1], loop.in, end - first, steps[1]),
                strided(data[2] + first * steps[2], loop.out, end - first, steps[2]));
    }
  });
}

template <PyUFuncGenericFunction Function, int Inputs>
void add_ufunc(nb::module_& module, const char* name) {
  // NumPy keeps pointers to these.
  static std::array<PyUFuncGenericFunction, kLoops.size()> functions;
  static std::array<void*, kLoops.size()> loops;
  static std::array<char, kLoops.size() * (Inputs + 1)> types;
  types.fill(NPY_INT64);
  for (std::size_t i = 0; i < kLoops.size(); ++i) {
    functions[i] = Function;
    loops[i] = const_cast<Loop*>(&kLoops[i]);
    types[(i + 1) * (Inputs + 1) - 2] = kLoops[i].in_code;
    types[(i + 1) * (Inputs + 1) - 1] = kLoops[i].out_code;
  }
  PyObject* ufunc =
      PyUFunc_FromFuncAndData(functions.data(), loops.data(), types.data(), kLoops.size(), Inputs,
                              1, PyUFunc_None, name, nullptr, 0);
  if (ufunc == nullptr) throw nb::python_error();
  module.attr(name) = nb::steal(ufunc);
}

}  // namespace

void add_ufuncs(nb::module_& module) {
  if (PyArray_ImportNumPyAPI() < 0 || PyUFunc_ImportUFuncAPI() < 0) throw nb::python_error();
  add_ufunc<unary_loop<lgamma>, 1>(module, "lgamma");
  add_ufunc<unary_loop<digamma>, 1>(module, "digamma");
  add_ufunc<unary_loop<trigamma>, 1>(module, "trigamma");
  add_ufunc<polygamma_loop, 2>(module, "polygamma");
}

View view_of_ndarray(nb::handle array, DType dtype) {
  if (!PyArray_Check(array.ptr())) throw nb::type_error("expected an ndarray");
  auto* numpy = reinterpret_cast<PyArrayObject*>(array.ptr());
  const int rank = PyArray_NDIM(numpy);
  View view(PyArray_DATA(numpy), dtype, Dims(PyArray_DIMS(numpy), PyArray_DIMS(numpy) + rank),
            Dims(PyArray_STRIDES(numpy), PyArray_STRIDES(numpy) + rank));
  for (std::int64_t& stride : view.strides) stride /= size_of(dtype);
  return view;
}

}  // namespace plica::python
