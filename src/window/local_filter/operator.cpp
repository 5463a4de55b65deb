#include "plica/filter.h"

#include "core/checks.h"
#include "core/dtype.h"
#include "runtime/run.h"
#include "window/fields.h"
#include "window/geometry.h"
#include "window/local_filter/plan.h"

namespace plica {
namespace {

using ops::refuse;
using Finds = plan::Filter::Finds;

plan::FilterArray array_of(const ConstView& view, std::size_t rank, bool has_batch) {
  plan::FilterArray array = {const_cast<void*>(view.data), 0, 0, {}};
  if (ops::is_empty(view.shape)) return array;
  const auto stride = [&](std::size_t i) { return view.shape[i] > 1 ? view.strides[i] : 0; };
  array.batch_stride = has_batch ? stride(0) : 0;
  array.channel_stride = stride(has_batch ? 1 : 0);
  for (std::size_t back = 0; back < rank; ++back)
    array.strides[2 - back] = stride(view.shape.size() - 1 - back);
  return array;
}

void run_filter(Finds finds, const ConstView& x, const ConstView& weights,
                const ConstView& filtered, const Window& window, const Context& context) {
  const ops::Geometry geometry = ops::check_image("x", x.shape, window);
  const std::size_t rank = geometry.axes.size();
  const std::size_t channel = x.shape.size() - rank - 1;
  const plan::WindowAxis unit = plan::unwindowed(1, 0, 0);
  plan::Filter job = {finds,
                      x.dtype,
                      channel == 1 ? x.shape[0] : 1,
                      weights.shape[channel],
                      x.shape[channel] / weights.shape[channel],
                      {unit, unit, unit},
                      window.padding_mode,
                      array_of(x, rank, channel == 1),
                      array_of(weights, rank, channel == 1),
                      array_of(filtered, rank, channel == 1)};
  int64_t taps = 1;
  for (std::size_t back = 0; back < rank; ++back) {
    plan::WindowAxis axis = geometry.axes[rank - 1 - back];
    axis.tap_stride = axis.kernel > 1 ? taps * weights.strides[channel + 1] : 0;
    axis.window_stride = job.weights.strides[2 - back];
    taps *= axis.kernel;
    job.axes[2 - back] = plan::simplified(axis);
  }
  ops::run(job, x.device, context);
}

void check_grad(const ConstView& grad, const Dims& shape, const View& out) {
  ops::check_view("grad", grad);
  if (grad.shape != shape) refuse("grad has shape ", grad.shape, "; expected ", shape);
  ops::check_same_dtype(grad, out);
  ops::check_placement("grad", grad, out, ops::InPlace::refused);
}

}  // namespace

Dims local_filter_shape(const ConstView& x, const ConstView& weights, const Window& window) {
  ops::check_view("x", x);
  ops::check_view("weights", weights);
  if (plan::facts(x.dtype).kind != plan::Kind::floating || weights.dtype != x.dtype) {
    refuse<DTypeError>("x has dtype ", x.dtype, " and weights ", weights.dtype,
                       "; expected one floating dtype");
  }
  if (window.edge != Edge::drop || window.channel_axis)
    refuse("the window has an edge rule or a channel axis; expected neither, for a filter");
  const ops::Geometry geometry = ops::check_image("x", x.shape, window);
  const std::size_t channel = x.shape.size() - geometry.axes.size() - 1;
  Dims shape(x.shape.begin(), x.shape.begin() + channel + 1);
  Dims expected = shape;
  expected.back() = weights.shape.size() > channel ? weights.shape[channel] : 1;
  expected.push_back(geometry.taps);
  for (const plan::WindowAxis& axis : geometry.axes) {
    shape.push_back(axis.windows);
    expected.push_back(axis.windows);
  }
  if (weights.shape != expected) {
    refuse("weights has shape ", weights.shape, "; expected ", expected, ", which is (",
           channel == 1 ? "N, " : "", "groups, taps, *positions)");
  }
  if (expected[channel] == 0 || shape[channel] % expected[channel] != 0) {
    refuse("weights has ", expected[channel], " groups; expected a divisor of x's ", shape[channel],
           " channels");
  }
  ops::check_shape("the result", shape, x.dtype);
  return shape;
}

void local_filter(const ConstView& x, const ConstView& weights, const Window& window,
                  const View& out, const Context& context) {
  const ops::ProfilerRange profiled("plica::local_filter");
  const bool writes = ops::check_result("x", x, out, local_filter_shape(x, weights, window));
  ops::check_placement("weights", weights, out, ops::InPlace::refused);
  if (writes) run_filter(Finds::filtered, x, weights, out, window, context);
}

void local_filter_x_gradient(const ConstView& grad, const ConstView& weights, const Window& window,
                             const View& out, const Context& context) {
  const ops::ProfilerRange profiled("plica::local_filter_x_gradient");
  check_grad(grad, local_filter_shape(out, weights, window), out);
  if (ops::check_result("weights", weights, out, out.shape))
    run_filter(Finds::image, out, weights, grad, window, context);
}

void local_filter_weights_gradient(const ConstView& grad, const ConstView& x, const Window& window,
                                   const View& out, const Context& context) {
  const ops::ProfilerRange profiled("plica::local_filter_weights_gradient");
  check_grad(grad, local_filter_shape(x, out, window), out);
  if (ops::check_result("x", x, out, out.shape))
    run_filter(Finds::weights, x, out, grad, window, context);
}

Dims local_correlation_shape(const ConstView& a, const ConstView& b, const Window& window,
                             int64_t groups) {
  ops::check_view("a", a);
  ops::check_view("b", b);
  if (plan::facts(a.dtype).kind != plan::Kind::floating || b.dtype != a.dtype)
    refuse<DTypeError>("a has dtype ", a.dtype, " and b ", b.dtype,
                       "; expected one floating dtype");
  const ops::Geometry geometry = ops::check_image("b", b.shape, window);
  const std::size_t channel = b.shape.size() - geometry.axes.size() - 1;
  if (groups < 1 || b.shape[channel] % groups != 0)
    refuse("groups is ", groups, "; expected a divisor of b's ", b.shape[channel], " channels");
  Dims expected(b.shape.begin(), b.shape.begin() + channel + 1);
  Dims shape = expected;
  shape.back() = groups;
  shape.push_back(geometry.taps);
  for (const plan::WindowAxis& axis : geometry.axes) {
    expected.push_back(axis.windows);
    shape.push_back(axis.windows);
  }
  if (a.shape != expected)
    refuse("a has shape ", a.shape, "; expected ", expected,
           ", with a position for each of b's windows");
  ops::check_shape("the result", shape, a.dtype);
  return shape;
}

void local_correlation(const ConstView& a, const ConstView& b, const Window& window, int64_t groups,
                       const View& out, const Context& context) {
  const ops::ProfilerRange profiled("plica::local_correlation");
  ops::check_result("a", a, out, local_correlation_shape(a, b, window, groups));
  ops::check_placement("b", b, out, ops::InPlace::refused);
  local_filter_weights_gradient(a, b, window, out, context);
}

}  // namespace plica

namespace plica::ops {
namespace {

// Both arrays get the dtype of their product, or a floating one.
DType common_dtype(const ConstView& x, const ConstView& weights, Conventions conventions) {
  check_real("x", x);
  check_real("weights", weights);
  const DType a = x.dtype;
  const DType b = weights.dtype;
  if (plan::is_whole(a)) return plan::is_whole(b) ? conventions.default_float : b;
  if (plan::is_whole(b) || a == b) return a;
  return a == DType::float64 || b == DType::float64 ? DType::float64 : DType::float32;
}

struct LocalFilter : Operation, WindowFields {
  Array x;
  Array weights;

  void declare(Fields& fields) override {
    fields.array("x", x);
    fields.array("weights", weights);
    declare_geometry(fields);
  }
  [[nodiscard]] std::optional<DType> conversion(std::string_view /*name*/) const override {
    return common_dtype(x, weights, conventions);
  }
  void infer(Results& results) const override {
    results.add_contiguous(local_filter_shape(x, weights, window()), x.dtype);
  }
  void run(Outputs outputs, const Context& context) const override {
    local_filter(x, weights, window(), outputs.first(), context);
  }
};

struct LocalCorrelation : Operation, WindowFields {
  Array a;
  Array b;
  int64_t groups = 1;

  void declare(Fields& fields) override {
    fields.array("a", a);
    fields.array("b", b);
    declare_geometry(fields);
    fields.integer("groups", groups);
  }
  [[nodiscard]] std::optional<DType> conversion(std::string_view /*name*/) const override {
    check_real("a", a);
    check_real("b", b);
    return common_dtype(a, b, conventions);
  }
  void infer(Results& results) const override {
    results.add_contiguous(local_correlation_shape(a, b, window(), groups), a.dtype);
  }
  void run(Outputs outputs, const Context& context) const override {
    local_correlation(a, b, window(), groups, outputs.first(), context);
  }
};

// The gradient of one factor, which has `shape`, from the other.
template <bool OfWeights>
struct LocalFilterGradient : Operation, WindowFields {
  Array grad;
  Array other;
  Dims shape;

  void declare(Fields& fields) override {
    fields.array("grad", grad);
    fields.array(OfWeights ? "x" : "weights", other);
    declare_geometry(fields);
    fields.sizes("shape", shape);
  }
  [[nodiscard]] std::optional<DType> conversion(std::string_view /*name*/) const override {
    return common_dtype(grad, other, conventions);
  }
  void infer(Results& results) const override {
    check_shape("shape", shape, grad.dtype);
    results.add_contiguous(shape, grad.dtype);
  }
  void run(Outputs outputs, const Context& context) const override {
    (OfWeights ? local_filter_weights_gradient : local_filter_x_gradient)(grad, other, window(),
                                                                          outputs.first(), context);
  }
};

}  // namespace

void add_local_filter(Operators& all) {
  all.push_back(operator_of<LocalFilter>("local_filter"));
  all.push_back(operator_of<LocalCorrelation>("local_correlation"));
  all.push_back(operator_of<LocalFilterGradient<false>>("_local_filter_x"));
  all.push_back(operator_of<LocalFilterGradient<true>>("_local_filter_weights"));
}

}  // namespace plica::ops
