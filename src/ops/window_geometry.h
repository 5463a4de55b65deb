// Checks the shapes of unfold and fold, and lays their windows over the arrays.
#pragma once

#include "plan/window.h"
#include "plica/window.h"

namespace plica::ops {

struct Geometry {
  // The strides are still to be filled in.
  detail::InlineVector<plan::WindowAxis, 3> axes;
  int64_t taps = 1;
  int64_t windows = 1;
  Dims result_shape;
};

Geometry check_unfold(const ConstView& x, const Window& window);
Geometry check_fold(const ConstView& cols, const Dims& output_size, const Window& window);

// The plan of an unfold, whose input is the image. The arrays' addresses are left out.
plan::Windows lay_out(const Geometry& geometry, const Window& window, const ConstView& image,
                      const ConstView& columns);

}  // namespace plica::ops
