#include "window/geometry.h"

#include <array>
#include <string_view>
#include <utility>

#include "core/checks.h"
#include "runtime/run.h"
#include "triangle/band/plan.h"

namespace plica::ops {
namespace {

using plan::WindowAxis;

std::size_t checked_rank(const Window& window) {
  if (window.kernel_size.empty() || window.kernel_size.size() > 3) {
    refuse("kernel_size is ", window.kernel_size, "; expected one, two or three values");
  }
  return window.kernel_size.size();
}

inline int64_t for_axis(std::string_view name, const Dims& values, const Window& window,
                        std::size_t axis, int64_t least) {
  if (values.size() != 1 && values.size() != window.kernel_size.size()) {
    refuse(name, " is ", values, "; expected one value, or one for each of kernel_size ",
           window.kernel_size);
  }
  const int64_t value = values[values.size() == 1 ? 0 : axis];
  check_at_least(name, value, least);
  return value;
}

void check_padding_mode(PaddingMode mode, int64_t padding, std::string_view name, int64_t size) {
  if (padding == 0 || mode == PaddingMode::zeros) return;
  if (size == 0)
    refuse("padding is ", padding, " and the ", name, " is 0; expected padding_mode zeros");
  if (mode == PaddingMode::reflect && padding >= size) {
    refuse("padding is ", padding, "; expected less than the ", name, " of ", size,
           ", to reflect it");
  }
  if (mode == PaddingMode::circular && padding > size) {
    refuse("padding is ", padding, "; expected at most the ", name, " of ", size,
           ", to wrap it around");
  }
}

void check_window_axis(int64_t size, const Window& window, std::size_t i, WindowAxis& axis) {
  static constexpr std::array<std::string_view, 3> kNames = {"depth", "height", "width"};
  const std::size_t rank = window.kernel_size.size();
  const std::string_view name = rank == 1 ? "length" : kNames[3 - rank + i];
  axis.size = size;
  axis.kernel = for_axis("kernel_size", window.kernel_size, window, i, 1);
  axis.dilation = for_axis("dilation", window.dilation, window, i, 1);
  axis.padding = for_axis("padding", window.padding, window, i, 0);
  axis.stride = for_axis("stride", window.stride, window, i, 1);
  const int64_t after = window.padding_after.empty()
                            ? axis.padding
                            : for_axis("padding", window.padding_after, window, i, 0);
  const int64_t wider = std::max(axis.padding, after);
  check_padding_mode(window.padding_mode, wider, name, size);

  int64_t padded = 0;
  if (__builtin_add_overflow(axis.padding, after, &padded) ||
      __builtin_add_overflow(padded, size, &padded)) {
    refuse("padding is ", wider, "; expected a padded ", name, " that fits in int64");
  }
  int64_t reach = 0;
  if (__builtin_mul_overflow(axis.kernel - 1, axis.dilation, &reach) ||
      (reach >= padded && window.edge == Edge::drop)) {
    refuse("kernel_size is ", axis.kernel, " with dilation ", axis.dilation,
           "; expected it to fit in the padded ", name, " of ", padded);
  }
  place_windows(axis, padded, reach, window.edge);
  if (size == 0 && window.padding_mode != PaddingMode::zeros)
    refuse("the ", name, " is 0; expected padding_mode zeros, to extend it");
}

Geometry checked_geometry(const int64_t* sizes, const Window& window) {
  Geometry geometry;
  for (std::size_t i = 0; i < window.kernel_size.size(); ++i) {
    geometry.axes.push_back({});
    WindowAxis& axis = geometry.axes.back();
    check_window_axis(sizes[i], window, i, axis);
    if (__builtin_mul_overflow(geometry.taps, axis.kernel, &geometry.taps) ||
        __builtin_mul_overflow(geometry.windows, axis.windows, &geometry.windows)) {
      refuse("kernel_size is ", window.kernel_size,
             "; expected counts of taps and windows that fit in int64");
    }
  }
  return geometry;
}

// The stride of `count` steps along an axis, or 0 where the axis has no room for them.
int64_t stride_of(int64_t count, const ConstView& view, std::size_t axis) {
  return count < view.shape[axis] ? count * view.strides[axis] : 0;
}

// For an image with `leading` axes before the spatial ones, or all but one of those.
bool has_channels_last(const Window& window, std::size_t leading) {
  if (!window.channel_axis) return false;
  const std::size_t rank = leading + window.kernel_size.size();
  const std::size_t axis =
      checked_axis("channel_axis", *window.channel_axis, static_cast<int64_t>(rank));
  if (axis != leading - 1 && axis != rank - 1)
    refuse("channel_axis is ", *window.channel_axis, "; expected ", leading - 1, " or -1");
  return axis == rank - 1;
}

// Moves the last of the values in front of the `count` before it.
void rotate_right(Dims& values, std::size_t count) {
  std::rotate(values.end() - count - 1, values.end() - 1, values.end());
}

void rotate_left(Dims& values, std::size_t count) {
  std::rotate(values.end() - count - 1, values.end() - count, values.end());
}

ConstView with_channels_first(ConstView view, std::size_t rank) {
  rotate_right(view.shape, rank);
  rotate_right(view.strides, rank);
  return view;
}

plan::Windows lay_out_channels_first(const Geometry& geometry, const Window& window,
                                     const ConstView& image, const ConstView& columns) {
  const bool patches = window.layout == WindowLayout::patches;
  const std::size_t channel = image.shape.size() - geometry.axes.size() - 1;
  const bool empty = is_empty(image.shape);
  const plan::WindowAxis unit = plan::unwindowed(1, 0, 0);
  // Not in braces, which would clear the room for all the axes that there could be.
  plan::Windows plan;
  plan.dtype = image.dtype;
  plan.rows = plan.cols = unit;

  const std::array<WindowAxis*, 3> from_last = {&plan.cols, &plan.rows, &plan.depth};
  int64_t taps = 1;
  int64_t windows = 1;
  for (std::size_t back = 0; back < geometry.axes.size(); ++back) {
    const std::size_t i = geometry.axes.size() - 1 - back;
    WindowAxis axis = geometry.axes[i];
    axis.image_stride = empty ? 0 : image.strides[channel + 1 + i];
    axis.tap_stride =
        patches ? columns.strides[channel + 2 + i] : stride_of(taps, columns, channel);
    axis.window_stride = stride_of(windows, columns, channel + (patches ? 0 : 1));
    taps *= axis.kernel;
    windows *= axis.windows;
    *from_last[back] = plan::simplified(axis);
    if (axis.meets_padding()) plan.mode = window.padding_mode;
  }
  if (channel == 1)
    plan.planes.push_back({image.shape[0], empty ? 0 : image.strides[0], columns.strides[0]});
  plan.planes.push_back(
      {image.shape[channel], empty ? 0 : image.strides[channel],
       patches ? columns.strides[channel + 1] : stride_of(taps, columns, channel)});
  return plan;
}

}  // namespace

void place_windows(WindowAxis& axis, int64_t padded, int64_t reach, Edge edge) {
  const int64_t room = std::max<int64_t>(padded - reach - 1, 0);
  const int64_t whole = floor_div(room, axis.stride);
  const int64_t left = edge == Edge::drop ? 0 : room - whole * axis.stride;
  axis.windows = whole + (left > 0 ? 2 : 1);
  const int64_t beyond = left > 0 ? axis.stride - left : 0;
  axis.shift = edge == Edge::shift ? beyond : 0;
  if (int64_t end = 0; __builtin_add_overflow(reach, 1, &end) ||
                       __builtin_add_overflow(std::max(end, padded), beyond, &end)) {
    refuse("stride is ", axis.stride, "; expected a last window that ends within int64");
  }
}

Geometry check_image(std::string_view name, const Dims& shape, const Window& window) {
  const std::size_t rank = checked_rank(window);
  if (shape.size() != rank + 1 && shape.size() != rank + 2) {
    constexpr std::array<std::string_view, 3> kSizes = {"L", "H, W", "D, H, W"};
    const bool last = window.channel_axis == -1;
    const std::string axes =
        std::string(last ? "" : "C, ").append(kSizes[rank - 1]).append(last ? ", C" : "");
    refuse(name, " has shape ", shape, "; expected (N, ", axes, ") or (", axes, ")");
  }
  const bool channels_last = has_channels_last(window, shape.size() - rank);
  Geometry geometry = checked_geometry(shape.end() - rank - (channels_last ? 1 : 0), window);
  geometry.channels_last = channels_last;
  return geometry;
}

Geometry check_unfold(const ConstView& x, const Window& window) {
  check_view("x", x);
  Geometry geometry = check_image("x", x.shape, window);
  const std::size_t rank = geometry.axes.size();
  Dims& shape = geometry.result_shape = Dims(x.shape.begin(), x.shape.end() - rank);
  if (geometry.channels_last) shape.back() = x.shape.back();
  if (window.layout == WindowLayout::patches) {
    shape.push_back(std::exchange(shape.back(), geometry.windows));
    for (const int64_t size : window.kernel_size) shape.push_back(size);
    if (geometry.channels_last) rotate_left(shape, rank);
  } else if (__builtin_mul_overflow(shape.back(), geometry.taps, &shape.back())) {
    refuse("kernel_size is ", window.kernel_size, " and x has shape ", x.shape,
           "; expected a column length that fits in int64");
  } else {
    shape.push_back(geometry.windows);
  }
  check_shape("the result", shape, x.dtype);
  return geometry;
}

Geometry check_fold(const ConstView& cols, const Dims& output_size, const Window& window) {
  const std::size_t rank = checked_rank(window);
  const bool patches = window.layout == WindowLayout::patches;
  const std::size_t least = patches ? rank + 2 : 2;
  if (cols.shape.size() != least && cols.shape.size() != least + 1) {
    refuse("cols has shape ", cols.shape, "; expected ",
           patches ? "(N, L, C, *kernel_size)" : "(N, C*kh*kw, L)", ", with or without N");
  }
  Dims sizes;
  for (std::size_t i = 0; i < rank; ++i)
    sizes.push_back(for_axis("output_size", output_size, window, i, 0));
  Geometry geometry = checked_geometry(sizes.data(), window);

  const std::size_t batch = cols.shape.size() - least;
  const bool last = geometry.channels_last = has_channels_last(window, batch + 1);
  const int64_t channels =
      patches && last ? cols.shape.back() : cols.shape[batch + (patches ? 1 : 0)];
  const int64_t* kernel_end = cols.shape.end() - (last ? 1 : 0);
  const int64_t windows = cols.shape[batch + (patches ? 0 : 1)];
  if (patches && Dims(kernel_end - rank, kernel_end) != window.kernel_size) {
    refuse("cols has shape ", cols.shape, "; expected it to end in kernel_size ",
           window.kernel_size, last ? " and C" : "");
  }
  if (!patches && channels % geometry.taps != 0) {
    refuse("cols has shape ", cols.shape, ", with ", channels,
           " channels; expected a multiple of the kernel's ", geometry.taps, " elements");
  }
  if (windows != geometry.windows) {
    refuse("cols has shape ", cols.shape, ", with ", windows, " windows; expected ",
           geometry.windows, " windows for output_size ", sizes);
  }
  Dims& shape = geometry.result_shape = Dims(cols.shape.begin(), cols.shape.begin() + batch);
  shape.push_back(patches ? channels : channels / geometry.taps);
  for (const int64_t size : sizes) shape.push_back(size);
  if (last) rotate_left(shape, rank);
  check_shape("the result", shape, cols.dtype);
  return geometry;
}

plan::Windows lay_out(const Geometry& geometry, const Window& window, const ConstView& image,
                      const ConstView& columns) {
  if (!geometry.channels_last) return lay_out_channels_first(geometry, window, image, columns);
  const std::size_t rank = geometry.axes.size();
  return lay_out_channels_first(
      geometry, window, with_channels_first(image, rank),
      window.layout == WindowLayout::patches ? with_channels_first(columns, rank) : columns);
}

void run_unfold(plan::Windows& windows, bool patches, Device device, const Context& context) {
  if (patches && !windows.meets_padding() && !windows.is_shifted()) {
    return run(plan::copy(windows.in, windows.out, size_of(windows.dtype), plan::as_copy(windows)),
               device, context);
  }
  plan::join_channels(windows);
  windows.planes = plan::merged(windows.planes);
  run(plan::Unfold(windows, patches), device, context);
}

}  // namespace plica::ops
