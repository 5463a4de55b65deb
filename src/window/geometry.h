// Checks the shapes of unfold and fold, and lays their windows over the arrays.
#pragma once

#include <string_view>

#include "plica/window.h"
#include "window/plan.h"

namespace plica::ops {

struct Geometry {
  // The strides are still to be filled in.
  detail::InlineVector<plan::WindowAxis, 3> axes;
  int64_t taps = 1;
  int64_t windows = 1;
  bool channels_last = false;
  Dims result_shape;
};

// Sets the count of windows and the shift. `reach` is from a window's first tap to its last.
void place_windows(plan::WindowAxis& axis, int64_t padded, int64_t reach, Edge edge);

// It leaves out the result's shape.
Geometry check_image(std::string_view name, const Dims& shape, const Window& window);

Geometry check_unfold(const ConstView& x, const Window& window);
Geometry check_fold(const ConstView& cols, const Dims& output_size, const Window& window);

// The plan of an unfold, whose input is the image. The arrays' addresses are left out.
plan::Windows lay_out(const Geometry& geometry, const Window& window, const ConstView& image,
                      const ConstView& columns);

// Runs such a plan, once it has its addresses.
void run_unfold(plan::Windows& windows, bool patches, Device device, const Context& context);

}  // namespace plica::ops
