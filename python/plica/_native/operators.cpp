#include "_native/operators.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>

#include <string>

#include "_native/casters.h"
#include "ops/likelihood.h"
#include "plica/plica.h"

namespace nb = nanobind;

namespace plica::python {
namespace {

using std::int64_t;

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

void add_gamma(nb::module_& module) {
  const auto gamma_shape = [](const View& x) { return polygamma_shape(0, x); };
  add_operator<>(module, "lgamma", gamma_shape, plica::lgamma);
  add_operator<>(module, "digamma", gamma_shape, digamma);
  add_operator<>(module, "trigamma", gamma_shape, trigamma);
  add_operator<int64_t>(
      module, "polygamma", [](const View& x, int64_t n) { return polygamma_shape(n, x); },
      [](const View& x, int64_t n, const View& out, const Context& context) {
        polygamma(n, x, out, context);
      });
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

// A fill's bytes, as two words.
using Words = std::array<int64_t, 2>;

template <auto Function>
void add_triangle(nb::module_& module, const std::string& name, auto pack_shape, auto pack,
                  auto unpack_shape, auto unpack) {
  add_operator<int64_t>(
      module, name, [](const View& x, int64_t /*diagonal*/) { return triangle_shape(x); },
      Function);
  add_operator<int64_t>(module, name + "_pack", pack_shape, pack);
  add_operator<int64_t, int64_t, int64_t, Words>(
      module, name + "_unpack",
      [=](const View& v, int64_t rows, int64_t cols, int64_t diagonal, Words /*fill*/) {
        return unpack_shape(v, rows, cols, diagonal);
      },
      [=](const View& v, int64_t rows, int64_t cols, int64_t diagonal, Words fill, const View& out,
          const Context& context) {
        unpack(v, rows, cols, diagonal, Fill(fill.data(), v.dtype), out, context);
      });
}

void add_triangles(nb::module_& module) {
  using Plain = void (*)(const ConstView&, int64_t, const View&, const Context&);
  add_triangle<static_cast<Plain>(triu)>(module, "triu", triu_pack_shape, triu_pack,
                                         triu_unpack_shape, triu_unpack);
  add_triangle<static_cast<Plain>(tril)>(module, "tril", tril_pack_shape, tril_pack,
                                         tril_unpack_shape, tril_unpack);
  add_operator<int64_t, int64_t, Words>(
      module, "band", [](const View& x, const auto&... /*band*/) { return triangle_shape(x); },
      [](const View& x, int64_t lower, int64_t upper, Words fill, const View& out,
         const Context& context) {
        band(x, lower, upper, Fill(fill.data(), x.dtype), out, context);
      });
  add_operator<>(module, "segsum", segsum_shape, segsum);
  module.def("shape_of_triu_indices", triu_indices_shape);
  module.def("shape_of_tril_indices", tril_indices_shape);
  module.def("run_triu_indices", triu_indices, nb::call_guard<nb::gil_scoped_release>());
  module.def("run_tril_indices", tril_indices, nb::call_guard<nb::gil_scoped_release>());
}

using List = const Dims&;
using Weight = std::optional<View>;

Window window_of(List kernel, List dilation, List padding, List stride, List after, int mode,
                 bool patches) {
  if (mode < 0 || mode > static_cast<int>(PaddingMode::circular))
    throw ArgumentError("there is no such padding_mode");
  return {kernel,
          dilation,
          padding,
          stride,
          after,
          static_cast<PaddingMode>(mode),
          patches ? WindowLayout::patches : WindowLayout::columns};
}

Reduction reduction_of(bool mean, const Weight& weight) {
  return {mean ? Reduce::mean : Reduce::sum, weight};
}

void add_windows(nb::module_& module) {
  add_operator<Dims, Dims, Dims, Dims, Dims, int, bool>(
      module, "unfold",
      [](const View& x, const auto&... window) { return unfold_shape(x, window_of(window...)); },
      [](const View& x, List kernel, List dilation, List padding, List stride, List after, int mode,
         bool patches, const View& out, const Context& context) {
        unfold(x, window_of(kernel, dilation, padding, stride, after, mode, patches), out, context);
      });
  add_operator<Dims, Dims, Dims, Dims, Dims, Dims, int, bool, bool, Weight>(
      module, "fold",
      [](const View& cols, List size, List kernel, List dilation, List padding, List stride,
         List after, int mode, bool patches, bool mean, const Weight& weight) {
        return fold_shape(cols, size,
                          window_of(kernel, dilation, padding, stride, after, mode, patches),
                          reduction_of(mean, weight));
      },
      [](const View& cols, List size, List kernel, List dilation, List padding, List stride,
         List after, int mode, bool patches, bool mean, const Weight& weight, const View& out,
         const Context& context) {
        fold(cols, size, window_of(kernel, dilation, padding, stride, after, mode, patches),
             reduction_of(mean, weight), out, context);
      });
  add_operator<Dims, int64_t, int64_t, int64_t>(module, "unfold_backward", unfold_backward_shape,
                                                unfold_backward);
  add_operator<int64_t, bool, Weight>(
      module, "overlap_add",
      [](const View& frames, int64_t step, bool mean, const Weight& weight) {
        return overlap_add_shape(frames, step, reduction_of(mean, weight));
      },
      [](const View& frames, int64_t step, bool mean, const Weight& weight, const View& out,
         const Context& context) {
        overlap_add(frames, step, reduction_of(mean, weight), out, context);
      });
}

}  // namespace

void add_operators(nb::module_& module) {
  add_gamma(module);
  add_likelihoods(module);
  add_triangles(module);
  add_windows(module);
}

}  // namespace plica::python
