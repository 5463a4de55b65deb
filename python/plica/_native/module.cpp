// plica._core: the C++ library as Python's array adapters see it.
#include <nanobind/nanobind.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <string>
#include <vector>

#include "_native/cuda_copies.h"
#include "_native/metal.h"
#include "_native/numpy.h"
#include "ops/likelihood.h"
#include "plica/plica.h"
#include "torch/_native/abi.h"
#include "torch/_native/drop_in.h"
#include "torch/_native/strides.h"

namespace nb = nanobind;

namespace nanobind::detail {

template <>
struct type_caster<plica::Dims> {
  NB_TYPE_CASTER(plica::Dims, const_name("collections.abc.Sequence[int]"))

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    std::vector<std::int64_t> values;
    if (!try_cast(source, values) || values.size() > plica::kMaxAxes) return false;
    value = plica::Dims(values.begin(), values.end());
    return true;
  }

  static handle from_cpp(const plica::Dims& dims, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    return make_caster<std::vector<std::int64_t>>::from_cpp(
        std::vector<std::int64_t>(dims.begin(), dims.end()), rv_policy::move, nullptr);
  }
};

}  // namespace nanobind::detail

namespace plica::python {
namespace {

using std::int64_t;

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
  nb::class_<View>(module, "View")
      .def("__init__",
           [](View* self, std::uintptr_t address, DType dtype, const Dims& shape,
              const Dims& strides, DeviceKind kind, int index) {
             new (self)
                 View(reinterpret_cast<void*>(address), dtype, shape, strides, {kind, index});
           })
      .def_static("of_ndarray", view_of_ndarray);
  nb::class_<Context>(module, "Context")
      .def("__init__", [](Context* self, std::uintptr_t stream, bool torch_threads) {
        new (self)
            Context{reinterpret_cast<void*>(stream), torch_threads ? torch::parallel_for : nullptr};
      });
}

// Adds `shape_of_<name>(x, *arguments)` and `run_<name>(x, *arguments, out, context)`.
template <class... Arguments, class Shape, class Run>
void add_operator(nb::module_& module, const std::string& name, Shape shape, Run run) {
  module.def(("shape_of_" + name).c_str(), [shape](const View& x, const Arguments&... arguments) {
    return shape(x, arguments...);
  });
  module.def(("run_" + name).c_str(),
             [run](const View& x, const Arguments&... arguments, const View& out,
                   const Context& context) { run(x, arguments..., out, context); },
             nb::call_guard<nb::gil_scoped_release>());
}

void add_likelihoods(nb::module_& module) {
  using enum plan::Formula;
  nb::enum_<plan::Formula>(module, "Formula")
      .value("lbeta", lbeta)
      .value("log_rising", log_rising)
      .value("log_binomial", log_binomial)
      .value("nb_log_prob", nb_log_prob)
      .value("zinb_log_prob", zinb_log_prob)
      .value("dirichlet_expectation", dirichlet_expectation)
      .value("dirichlet_kl", dirichlet_kl);

  using Views = const std::vector<View>&;
  const auto inputs = [](Views views) {
    return std::vector<ConstView>(views.begin(), views.end());
  };
  module.def("shape_of_likelihood", [inputs](plan::Formula formula, Views views, int64_t axis) {
    return ops::likelihood_shape(formula, inputs(views), axis);
  });
  module.def(
      "run_likelihood",
      [inputs](plan::Formula formula, Views views, int64_t axis, const View& out,
               const Context& context) {
        ops::likelihood(formula, inputs(views), axis, out, context);
      },
      nb::call_guard<nb::gil_scoped_release>());
  module.def(
      "run_likelihood_backward",
      [inputs](plan::Formula formula, Views views, int64_t axis, const View& grad,
               const std::vector<std::optional<View>>& outputs, const Context& context) {
        ops::likelihood_backward(formula, inputs(views), axis, grad, outputs, context);
      },
      nb::call_guard<nb::gil_scoped_release>());
}

void add_operators(nb::module_& module) {
  const auto gamma_shape = [](const View& x) { return polygamma_shape(0, x); };
  add_operator<>(module, "lgamma", gamma_shape, plica::lgamma);
  add_operator<>(module, "digamma", gamma_shape, digamma);
  add_operator<>(module, "trigamma", gamma_shape, trigamma);
  add_operator<int64_t>(
      module, "polygamma", [](const View& x, int64_t n) { return polygamma_shape(n, x); },
      [](const View& x, int64_t n, const View& out, const Context& context) {
        polygamma(n, x, out, context);
      });

  const auto triangle = [](const View& x, int64_t /*diagonal*/) { return triangle_shape(x); };
  add_operator<int64_t>(module, "triu", triangle, triu);
  add_operator<int64_t>(module, "tril", triangle, tril);
  module.def("shape_of_triu_indices", triu_indices_shape);
  module.def("shape_of_tril_indices", tril_indices_shape);
  module.def("run_triu_indices", triu_indices, nb::call_guard<nb::gil_scoped_release>());
  module.def("run_tril_indices", tril_indices, nb::call_guard<nb::gil_scoped_release>());

  using Pair = const Dims&;
  add_operator<Dims, Dims, Dims, Dims>(
      module, "unfold",
      [](const View& x, const auto&... window) { return unfold_shape(x, {window...}); },
      [](const View& x, Pair kernel, Pair dilation, Pair padding, Pair stride, const View& out,
         const Context& context) { unfold(x, {kernel, dilation, padding, stride}, out, context); });
  add_operator<Dims, Dims, Dims, Dims, Dims>(
      module, "fold",
      [](const View& cols, Pair size, const auto&... window) {
        return fold_shape(cols, size, {window...});
      },
      [](const View& cols, Pair size, Pair kernel, Pair dilation, Pair padding, Pair stride,
         const View& out, const Context& context) {
        fold(cols, size, {kernel, dilation, padding, stride}, out, context);
      });
  add_operator<Dims, int64_t, int64_t, int64_t>(module, "unfold_backward", unfold_backward_shape,
                                                unfold_backward);
}

}  // namespace
}  // namespace plica::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace plica;
  nb::set_leak_warnings(false);  // PyTorch's registrations hold views' types past the exit
  nb::register_exception_translator(python::translate);
  const nb::exception<DeviceError> device_error(module, "DeviceError", PyExc_RuntimeError);
  python::add_ufuncs(module);
  python::add_types(module);
  python::add_operators(module);
  python::add_likelihoods(module);
  python::add_metal(module);

  module.def("version", version);
  module.def("get_num_threads", get_num_threads);
  module.def("set_num_threads", set_num_threads);
  module.def("instruction_set", instruction_set);
  module.def("instruction_sets", instruction_sets);
  module.def("built_with_cuda", built_with_cuda);
  module.def("cuda_devices", cuda_devices);
#if defined(PLICA_CUDA_COPIES)
  module.def("with_cuda_copies", python::with_cuda_copies);
#endif

  module.def("torch_load", torch::load);
  module.def("torch_override", torch::override_kernels);
  module.def("torch_restore", torch::restore_kernels);
  module.def("torch_expect_raiser", torch::expect_raiser);
  module.def("torch_elementwise_strides", torch::elementwise_strides);
}
