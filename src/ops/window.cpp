#include "plica/window.h"

#include <array>
#include <string_view>

#include "ops/checks.h"
#include "ops/run.h"
#include "plan/dtype.h"
#include "plan/triangle.h"
#include "plan/window.h"

namespace plica {
namespace {

using ops::refuse;
using plan::WindowAxis;

// The geometry of an image's height and width. Its strides are still to be filled in.
struct Geometry {
  std::array<WindowAxis, 2> axes;
  int64_t taps;
  int64_t windows;
};

int64_t for_axis(std::string_view name, const Dims& values, std::size_t axis, int64_t least) {
  if (values.empty() || values.size() > 2) {
    refuse(name, " is ", values, "; expected one value, or one each for height and width");
  }
  const int64_t value = values[values.size() == 1 ? 0 : axis];
  ops::check_at_least(name, value, least);
  return value;
}

WindowAxis checked_axis(int64_t size, const Window& window, std::size_t i) {
  WindowAxis axis{};
  axis.size = size;
  axis.kernel = for_axis("kernel_size", window.kernel_size, i, 1);
  axis.dilation = for_axis("dilation", window.dilation, i, 1);
  axis.padding = for_axis("padding", window.padding, i, 0);
  axis.stride = for_axis("stride", window.stride, i, 1);
  const std::string_view name = i == 0 ? "height" : "width";
  int64_t padded = 0;
  if (__builtin_mul_overflow(axis.padding, 2, &padded) ||
      __builtin_add_overflow(padded, size, &padded)) {
    refuse("padding is ", axis.padding, "; expected a padded ", name, " that fits in int64");
  }
  int64_t reach = 0;
  if (__builtin_mul_overflow(axis.kernel - 1, axis.dilation, &reach) || reach >= padded) {
    refuse("kernel_size is ", axis.kernel, " with dilation ", axis.dilation,
           "; expected it to fit in the padded ", name, " of ", padded);
  }
  axis.windows = floor_div(padded - reach - 1, axis.stride) + 1;
  return axis;
}

Geometry checked_geometry(int64_t height, int64_t width, const Window& window) {
  Geometry geometry = {{checked_axis(height, window, 0), checked_axis(width, window, 1)}, 0, 0};
  const auto& [rows, cols] = geometry.axes;
  if (__builtin_mul_overflow(rows.kernel, cols.kernel, &geometry.taps) ||
      __builtin_mul_overflow(rows.windows, cols.windows, &geometry.windows)) {
    refuse("kernel_size ", Dims{rows.kernel, cols.kernel}, " gives ",
           Dims{rows.windows, cols.windows},
           " windows; expected counts whose products fit in int64");
  }
  return geometry;
}

struct Checked {
  Geometry geometry;
  Dims shape;
};

Checked check_unfold(const ConstView& x, const Window& window) {
  ops::check_view("x", x);
  const std::size_t rank = x.shape.size();
  if (rank != 3 && rank != 4)
    refuse("x has shape ", x.shape, "; expected (N, C, H, W) or (C, H, W)");
  Checked checked = {checked_geometry(x.shape[rank - 2], x.shape[rank - 1], window),
                     Dims(x.shape.begin(), x.shape.end() - 2)};
  if (__builtin_mul_overflow(checked.shape.back(), checked.geometry.taps, &checked.shape.back())) {
    refuse("kernel_size is ", window.kernel_size, " and x has shape ", x.shape,
           "; expected a column length that fits in int64");
  }
  checked.shape.push_back(checked.geometry.windows);
  ops::check_shape("the result", checked.shape, x.dtype);
  return checked;
}

void check_summable(std::string_view name, const ConstView& view) {
  ops::check_view(name, view);
  if (plan::facts(view.dtype).kind == plan::Kind::opaque) {
    refuse<DTypeError>(name, " has dtype ", view.dtype,
                       "; expected floating, complex, integer or bool");
  }
}

Checked check_fold(const ConstView& cols, const Dims& output_size, const Window& window) {
  check_summable("cols", cols);
  const std::size_t rank = cols.shape.size();
  if (rank != 2 && rank != 3) {
    refuse("cols has shape ", cols.shape, "; expected (N, C*kh*kw, L) or (C*kh*kw, L)");
  }
  const int64_t height = for_axis("output_size", output_size, 0, 0);
  const int64_t width = for_axis("output_size", output_size, 1, 0);
  Checked checked = {checked_geometry(height, width, window),
                     Dims(cols.shape.begin(), cols.shape.end() - 1)};
  const Geometry& geometry = checked.geometry;
  if (checked.shape.back() % geometry.taps != 0) {
    refuse("cols has shape ", cols.shape, ", with ", checked.shape.back(),
           " channels; expected a multiple of the kernel's ", geometry.taps, " elements");
  }
  if (cols.shape.back() != geometry.windows) {
    refuse("cols has shape ", cols.shape, ", with ", cols.shape.back(), " windows; expected ",
           geometry.windows, " windows for output_size ", Dims{height, width});
  }
  checked.shape.back() /= geometry.taps;
  checked.shape.push_back(height);
  checked.shape.push_back(width);
  ops::check_shape("the result", checked.shape, cols.dtype);
  return checked;
}

// The stride of `count` steps along an axis of `size`, or 0 where the axis has no room for them.
int64_t stride_of(int64_t count, int64_t size, int64_t stride) {
  return count < size ? count * stride : 0;
}

// The plan of an unfold, whose input is the image.
template <class ImageVoid, class ColumnsVoid>
plan::Windows lay_out(const Geometry& geometry, const BasicView<ImageVoid>& image,
                      const BasicView<ColumnsVoid>& columns) {
  const std::size_t channel = columns.shape.size() - 2;
  const auto taps = [&](int64_t count) {
    return stride_of(count, columns.shape[channel], columns.strides[channel]);
  };
  const auto windows = [&](int64_t count) {
    return stride_of(count, columns.shape.back(), columns.strides.back());
  };
  auto [rows, cols] = geometry.axes;
  if (!ops::is_empty(image.shape)) {
    rows.image_stride = image.strides[channel + 1];
    cols.image_stride = image.strides[channel + 2];
  }
  rows.tap_stride = taps(cols.kernel);
  cols.tap_stride = taps(1);
  rows.window_stride = windows(cols.windows);
  cols.window_stride = windows(1);

  plan::Axes planes;
  for (std::size_t i = 0; i <= channel; ++i) {
    planes.push_back({image.shape[i], ops::is_empty(image.shape) ? 0 : image.strides[i],
                      i == channel ? taps(geometry.taps) : columns.strides[i]});
  }
  return {nullptr, nullptr, image.dtype, planes, plan::simplified(rows), plan::simplified(cols)};
}

// Returns whether there is anything to write.
bool check_result(std::string_view name, const ConstView& in, const View& out, const Dims& shape) {
  ops::check_out(out, shape);
  ops::check_same_dtype(in, out);
  ops::check_placement(name, in, out, ops::InPlace::refused);
  return !ops::is_empty(shape);
}

template <class Plan>
void run(plan::Windows windows, const ConstView& in, const View& out, const Context& context) {
  windows.in = in.data;
  windows.out = out.data;
  windows.planes = plan::merged(windows.planes);
  ops::run(Plan(windows), in.device, context);
}

struct Sliding {
  std::size_t axis;
  int64_t length;
  int64_t windows;
};

// As in PyTorch, a 0-d array slides like one of length 1, and its windows get no axis.
Sliding check_sliding(const ConstView& grad, const Dims& input_sizes, int64_t dim, int64_t size,
                      int64_t step) {
  check_summable("grad", grad);
  ops::check_shape("input_sizes", input_sizes, grad.dtype);
  const int64_t rank = std::max<int64_t>(std::ssize(input_sizes), 1);
  if (dim < -rank || dim >= rank) {
    refuse<AxisError>("dim is ", dim, "; expected an axis from ", -rank, " to ", rank - 1);
  }
  ops::check_at_least("size", size, 0);
  ops::check_at_least("step", step, 1);
  const auto axis = static_cast<std::size_t>(dim < 0 ? dim + rank : dim);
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

}  // namespace

Dims unfold_shape(const ConstView& x, const Window& window) {
  return check_unfold(x, window).shape;
}

void unfold(const ConstView& x, const Window& window, const View& out, const Context& context) {
  const ops::Traced traced("plica::unfold");
  const Checked checked = check_unfold(x, window);
  if (!check_result("x", x, out, checked.shape)) return;
  run<plan::Unfold>(lay_out(checked.geometry, x, out), x, out, context);
}

Dims fold_shape(const ConstView& cols, const Dims& output_size, const Window& window) {
  return check_fold(cols, output_size, window).shape;
}

void fold(const ConstView& cols, const Dims& output_size, const Window& window, const View& out,
          const Context& context) {
  const ops::Traced traced("plica::fold");
  const Checked checked = check_fold(cols, output_size, window);
  if (!check_result("cols", cols, out, checked.shape)) return;
  plan::Windows windows = lay_out(checked.geometry, out, cols);
  for (plan::Axis& axis : windows.planes) std::swap(axis.in_stride, axis.out_stride);
  run<plan::Fold>(windows, cols, out, context);
}

Dims unfold_backward_shape(const ConstView& grad, const Dims& input_sizes, int64_t dim,
                           int64_t size, int64_t step) {
  check_sliding(grad, input_sizes, dim, size, step);
  return input_sizes;
}

void unfold_backward(const ConstView& grad, const Dims& input_sizes, int64_t dim, int64_t size,
                     int64_t step, const View& out, const Context& context) {
  const ops::Traced traced("plica::unfold_backward");
  const Sliding sliding = check_sliding(grad, input_sizes, dim, size, step);
  if (!check_result("grad", grad, out, input_sizes)) return;
  // Windows of size 0 leave `grad` empty, and its strides unchecked.
  const auto grad_stride = [&](std::size_t i) { return size == 0 ? 0 : grad.strides[i]; };
  WindowAxis along = {
      sliding.length, size, 1, 0, step, sliding.windows, 0, grad_stride(input_sizes.size()), 0};
  plan::Axes planes;
  for (std::size_t i = 0; i < input_sizes.size(); ++i) {
    if (i == sliding.axis) {
      along.image_stride = out.strides[i];
      along.window_stride = grad_stride(i);
    } else {
      planes.push_back({input_sizes[i], grad_stride(i), out.strides[i]});
    }
  }
  if (step == size && sliding.windows * size == sliding.length && grad.dtype != DType::boolean) {
    // The windows tile the axis, so nothing is summed.
    planes.push_back({size, along.tap_stride, along.image_stride});
    if (sliding.windows > 1)
      planes.push_back({sliding.windows, along.window_stride, size * along.image_stride});
    return ops::run(plan::copy(grad.data, out.data, size_of(grad.dtype), planes), grad.device,
                    context);
  }
  run<plan::Fold>(
      {nullptr, nullptr, grad.dtype, planes, plan::unwindowed(1, 0, 0), plan::simplified(along)},
      grad, out, context);
}

}  // namespace plica
