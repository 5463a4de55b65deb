/// Sliding windows. Sums add their terms in the order of the windows, whatever the strides.
#pragma once

#include <cstdint>

#include "plica/context.h"
#include "plica/view.h"

namespace plica {

/// Each member holds (height, width), or one value for both.
struct Window {
  Dims kernel_size{};
  Dims dilation{1};
  Dims padding{0};
  Dims stride{1};
};

/// Copies each window of `x`, shaped (N, C, H, W), to a column of `out`, shaped (N, C kh kw, L).
/// N may be absent from both. The padding reads as zero.
PLICA_API void unfold(const ConstView& x, const Window& window, const View& out,
                      const Context& context = {});

/// The adjoint of unfold: adds each column of `cols` to its window of `out`.
PLICA_API void fold(const ConstView& cols, const Dims& output_size, const Window& window,
                    const View& out, const Context& context = {});

/// The adjoint of the view that takes windows of `size`, `step` apart, along axis `dim` of an array
/// shaped `input_sizes`. In `grad`, that axis counts the windows and a last axis runs through each.
PLICA_API void unfold_backward(const ConstView& grad, const Dims& input_sizes, std::int64_t dim,
                               std::int64_t size, std::int64_t step, const View& out,
                               const Context& context = {});

/// The shapes of the results, after checking the arguments.
PLICA_API Dims unfold_shape(const ConstView& x, const Window& window);
PLICA_API Dims fold_shape(const ConstView& cols, const Dims& output_size, const Window& window);
PLICA_API Dims unfold_backward_shape(const ConstView& grad, const Dims& input_sizes,
                                     std::int64_t dim, std::int64_t size, std::int64_t step);

}  // namespace plica
