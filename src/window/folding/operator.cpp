#include "plica/window.h"

#include <algorithm>
#include <limits>
#include <string_view>

#include "core/checks.h"
#include "core/dtype.h"
#include "runtime/run.h"
#include "triangle/band/plan.h"
#include "window/fields.h"
#include "window/geometry.h"
#include "window/reduction.h"

namespace plica {
namespace {

using ops::check_summable;
using ops::refuse;
using plan::WindowAxis;

const Reduction kPlainSum;

// Whether the windows cover each position exactly once.
bool tiles(const WindowAxis& axis) {
  return axis.padding == 0 && axis.dilation == 1 && axis.overhang() == 0 && axis.shift == 0 &&
         (axis.windows == 1 || axis.stride == axis.kernel);
}

void swap_sides(plan::Axes& axes) {
  for (plan::Axis& axis : axes) std::swap(axis.in_stride, axis.out_stride);
}

// `windows` is the plan of the adjoint, whose input is the image. `may_copy` is off where fold's
// own kernels are faster than a strided copy.
void sum_windows(plan::Windows&& windows, const Reduction& reduction, bool may_copy,
                 const ConstView& in, const View& out, const Context& context) {
  windows.in = in.data;
  windows.dtype = in.dtype;
  windows.out = out.data;
  ops::add_weight(windows, reduction, out);
  ops::choose_total(windows, out.dtype);
  if (may_copy && !reduction.weight && in.dtype == out.dtype && in.dtype != DType::boolean &&
      tiles(windows.depth) && tiles(windows.rows) && tiles(windows.cols)) {
    plan::Axes axes = plan::as_copy(windows);
    swap_sides(axes);
    return ops::run(plan::copy(in.data, out.data, size_of(in.dtype), axes), in.device, context);
  }
  plan::join_channels(windows);
  swap_sides(windows.planes);
  windows.planes = plan::merged(windows.planes);
  ops::run(plan::Fold(windows), in.device, context);
}

struct Sliding {
  std::size_t axis;
  int64_t length;
  int64_t windows;
  int64_t shift = 0;
};

// As in PyTorch, a 0-d array slides like one of length 1, and its windows get no axis.
Sliding check_sliding(const ConstView& grad, const Dims& input_sizes, int64_t dim, int64_t size,
                      int64_t step) {
  check_summable("grad", grad);
  ops::check_shape("input_sizes", input_sizes, grad.dtype);
  const std::size_t axis =
      ops::checked_axis("dim", dim, std::max<int64_t>(std::ssize(input_sizes), 1));
  ops::check_at_least("size", size, 0);
  ops::check_at_least("step", step, 1);
  const int64_t length = input_sizes.empty() ? 1 : input_sizes[axis];
  if (size > length) refuse("size is ", size, "; expected at most the axis's length, ", length);
  int64_t windows = 0;
  if (__builtin_add_overflow((length - size) / step, 1, &windows)) {
    refuse("input_sizes is ", input_sizes, "; expected a count of windows that fits in int64");
  }
  Dims expected = input_sizes;
  if (!expected.empty()) expected[axis] = windows;
  expected.push_back(size);
  if (grad.shape != expected) {
    refuse("grad has shape ", grad.shape, "; expected ", expected, ", for ", windows,
           " windows of ", size);
  }
  return {axis, length, windows};
}

void sum_sliding(const ConstView& grad, const Sliding& sliding, int64_t step,
                 const Reduction& reduction, const View& out, const Context& context) {
  // An empty `grad` has unchecked strides.
  const auto grad_stride = [&](std::size_t i) {
    return ops::is_empty(grad.shape) ? 0 : grad.strides[i];
  };
  WindowAxis along = {sliding.length,
                      grad.shape.back(),
                      1,
                      0,
                      step,
                      sliding.windows,
                      0,
                      grad_stride(out.shape.size()),
                      0,
                      0,
                      sliding.shift};
  plan::Axes planes;
  for (std::size_t i = 0; i < out.shape.size(); ++i) {
    if (i == sliding.axis) {
      along.image_stride = out.strides[i];
      along.window_stride = grad_stride(i);
    } else {
      planes.push_back({out.shape[i], out.strides[i], grad_stride(i)});
    }
  }
  sum_windows(
      {nullptr, nullptr, grad.dtype, planes, plan::unwindowed(1, 0, 0), plan::simplified(along)},
      reduction, along.kernel > 0, grad, out, context);
}

ops::Geometry check_fold(const ConstView& cols, const Dims& output_size, const Window& window,
                         const Reduction& reduction) {
  check_summable("cols", cols);
  ops::Geometry geometry = ops::check_fold(cols, output_size, window);
  const DType dtype = ops::check_reduction("cols", cols, window.kernel_size, reduction);
  if (dtype != cols.dtype) ops::check_shape("the result", geometry.result_shape, dtype);
  return geometry;
}

// ops::check_result, for a result of the reduction's dtype.
bool check_sums(std::string_view name, const ConstView& in, const Reduction& reduction,
                const View& out, const Dims& shape) {
  ops::check_out(out, shape);
  const DType dtype = reduction.dtype.value_or(in.dtype);
  if (out.dtype != dtype) refuse<DTypeError>("out has dtype ", out.dtype, "; expected ", dtype);
  ops::check_placement(name, in, out, ops::InPlace::refused);
  return !ops::is_empty(shape);
}

Sliding check_framing(const ConstView& frames, const Framing& framing) {
  check_summable("frames", frames);
  ops::check_at_least("step", framing.step, 1);
  if (frames.shape.size() < 2 || frames.shape[frames.shape.size() - 2] == 0) {
    refuse("frames has shape ", frames.shape,
           "; expected (..., count, size) with at least one frame");
  }
  const std::size_t axis = frames.shape.size() - 2;
  const int64_t count = frames.shape[axis];
  const int64_t size = frames.shape.back();
  int64_t length = 0;
  if (!framing.length) {
    if (framing.edge != Edge::drop) refuse("length is missing; expected one, for this edge rule");
    if (__builtin_mul_overflow(count - 1, framing.step, &length) ||
        __builtin_add_overflow(length, size, &length)) {
      refuse("step is ", framing.step, " and frames has shape ", frames.shape,
             "; expected a length that fits in int64");
    }
    return {axis, length, count};
  }
  length = *framing.length;
  ops::check_at_least("length", length, framing.edge == Edge::drop ? size : 0);
  WindowAxis along{};
  along.stride = framing.step;
  ops::place_windows(along, std::min(length, std::numeric_limits<int64_t>::max() - 2), size - 1,
                     framing.edge);
  if (along.windows != count) {
    refuse("frames has shape ", frames.shape, ", with ", count, " frames; expected ", along.windows,
           " for length ", length);
  }
  return {axis, length, count, along.shift};
}

}  // namespace

Dims unfold_shape(const ConstView& x, const Window& window) {
  return ops::check_unfold(x, window).result_shape;
}

void unfold(const ConstView& x, const Window& window, const View& out, const Context& context) {
  const ops::ProfilerRange profiled("plica::unfold");
  const ops::Geometry geometry = ops::check_unfold(x, window);
  if (!ops::check_result("x", x, out, geometry.result_shape)) return;
  plan::Windows windows = ops::lay_out(geometry, window, x, out);
  windows.in = x.data;
  windows.out = out.data;
  ops::run_unfold(windows, window.layout == WindowLayout::patches, x.device, context);
}

Dims fold_shape(const ConstView& cols, const Dims& output_size, const Window& window,
                const Reduction& reduction) {
  return check_fold(cols, output_size, window, reduction).result_shape;
}

void fold(const ConstView& cols, const Dims& output_size, const Window& window,
          const Reduction& reduction, const View& out, const Context& context) {
  const ops::ProfilerRange profiled("plica::fold");
  const ops::Geometry geometry = check_fold(cols, output_size, window, reduction);
  if (!check_sums("cols", cols, reduction, out, geometry.result_shape)) return;
  const bool may_copy = window.layout == WindowLayout::patches || geometry.axes.size() == 3;
  sum_windows(ops::lay_out(geometry, window, out, cols), reduction, may_copy, cols, out, context);
}

void fold(const ConstView& cols, const Dims& output_size, const Window& window, const View& out,
          const Context& context) {
  fold(cols, output_size, window, kPlainSum, out, context);
}

Dims unfold_backward_shape(const ConstView& grad, const Dims& input_sizes, int64_t dim,
                           int64_t size, int64_t step) {
  check_sliding(grad, input_sizes, dim, size, step);
  return input_sizes;
}

void unfold_backward(const ConstView& grad, const Dims& input_sizes, int64_t dim, int64_t size,
                     int64_t step, const View& out, const Context& context) {
  const ops::ProfilerRange profiled("plica::unfold_backward");
  const Sliding sliding = check_sliding(grad, input_sizes, dim, size, step);
  const Reduction sum = {.dtype = out.dtype};
  ops::check_reduction("grad", grad, {size}, sum);
  if (check_sums("grad", grad, sum, out, input_sizes))
    sum_sliding(grad, sliding, step, sum, out, context);
}

Dims overlap_add_shape(const ConstView& frames, const Framing& framing,
                       const Reduction& reduction) {
  const int64_t length = check_framing(frames, framing).length;
  Dims shape = frames.shape;
  const DType dtype = ops::check_reduction("frames", frames, {shape.pop_back()}, reduction);
  shape.back() = length;
  ops::check_shape("the result", shape, dtype);
  return shape;
}

Dims overlap_add_shape(const ConstView& frames, int64_t step, const Reduction& reduction) {
  return overlap_add_shape(frames, Framing(step), reduction);
}

void overlap_add(const ConstView& frames, const Framing& framing, const Reduction& reduction,
                 const View& out, const Context& context) {
  const ops::ProfilerRange profiled("plica::overlap_add");
  if (check_sums("frames", frames, reduction, out, overlap_add_shape(frames, framing, reduction)))
    sum_sliding(frames, check_framing(frames, framing), framing.step, reduction, out, context);
}

void overlap_add(const ConstView& frames, int64_t step, const Reduction& reduction, const View& out,
                 const Context& context) {
  overlap_add(frames, Framing(step), reduction, out, context);
}

}  // namespace plica

namespace plica::ops {
namespace {

struct Unfold : Operation, WindowFields {
  static constexpr bool kMovesBits = true;

  Array x;

  void declare(Fields& fields) override {
    fields.array("x", x);
    declare_layout(fields);
    fields.optional();
    declare_options(fields);
  }
  void infer(Results& results) const override {
    results.add_contiguous(unfold_shape(x, window()), x.dtype);
  }
  void run(Outputs outputs, const Context& context) const override {
    unfold(x, window(), outputs.first(), context);
  }
};

// An operator that adds up `windows`.
struct Sum : Operation {
  Array windows;
  bool mean = false;
  std::optional<ConstView> weight;
  bool squares = false;
  std::optional<DType> dtype;

  void declare_reduction(Fields& fields) {
    fields.flag("mean", mean);
    fields.optional_array("weight", weight);
    fields.optional();
    fields.flag("squares", squares);
    fields.dtype("dtype", dtype);
  }

  [[nodiscard]] DType result_dtype() const { return dtype.value_or(windows.dtype); }

  [[nodiscard]] Reduction reduction() const {
    return {squares ? Reduce::least_squares : mean ? Reduce::mean : Reduce::sum, weight, dtype};
  }

  [[nodiscard]] std::optional<DType> conversion(std::string_view name) const override {
    if (!weight || name != "weight") return {};
    check_real("weight", *weight);
    return weight_dtype(windows.dtype, result_dtype());
  }
};

struct Fold : Sum, WindowFields {
  Dims output_size;

  void declare(Fields& fields) override {
    fields.array("cols", windows);
    fields.sizes("output_size", output_size);
    declare_layout(fields);
    declare_reduction(fields);
    declare_options(fields);
  }
  void infer(Results& results) const override {
    results.add_contiguous(fold_shape(windows, output_size, window(), reduction()), result_dtype());
  }
  void run(Outputs outputs, const Context& context) const override {
    fold(windows, output_size, window(), reduction(), outputs.first(), context);
  }
};

struct OverlapAdd : Sum {
  int64_t step = 0;
  int64_t edge = 0;
  int64_t length = -1;

  void declare(Fields& fields) override {
    fields.array("frames", windows);
    fields.size("step", step);
    declare_reduction(fields);
    fields.choice("edge", edge);
    fields.size("length", length);
  }
  [[nodiscard]] Framing framing() const {
    return Framing(step, length == -1 ? std::nullopt : std::optional(length),
                   member("edge", edge, Edge::pad));
  }
  void infer(Results& results) const override {
    results.add_contiguous(overlap_add_shape(windows, framing(), reduction()), result_dtype());
  }
  void run(Outputs outputs, const Context& context) const override {
    overlap_add(windows, framing(), reduction(), outputs.first(), context);
  }
};

struct UnfoldBackward : Sum {
  Dims input_sizes;
  int64_t dim = 0;
  int64_t size = 0;
  int64_t step = 0;

  void declare(Fields& fields) override {
    fields.array("grad", windows);
    fields.sizes("input_sizes", input_sizes);
    fields.integer("dim", dim);
    fields.size("size", size);
    fields.size("step", step);
    fields.optional();
    fields.dtype("dtype", dtype);
  }
  void infer(Results& results) const override {
    const Dims shape = unfold_backward_shape(windows, input_sizes, dim, size, step);
    check_shape("the result", shape, check_reduction("grad", windows, {}, reduction()));
    results.add_contiguous(shape, result_dtype());
  }
  void run(Outputs outputs, const Context& context) const override {
    unfold_backward(windows, input_sizes, dim, size, step, outputs.first(), context);
  }
};

}  // namespace

void add_folding(Operators& all) {
  all.push_back(operator_of<Unfold>("unfold"));
  all.push_back(operator_of<Fold>("fold"));
  all.push_back(operator_of<OverlapAdd>("overlap_add"));
  all.push_back(operator_of<UnfoldBackward>("unfold_backward"));
}

}  // namespace plica::ops
