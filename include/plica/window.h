/// Sliding windows. A sum adds its terms in an order that depends on the geometry alone.
#pragma once

#include <cstdint>
#include <optional>

#include "plica/context.h"
#include "plica/view.h"

namespace plica {

/// What the padding reads as. For `reflect` it is narrower than the axis, and for `circular` no
/// wider.
enum class PaddingMode : std::uint8_t { zeros, reflect, replicate, circular };

/// For an image (N, C, *size) with L windows. N may be absent from the image and from these.
enum class WindowLayout : std::uint8_t {
  columns,  ///< (N, C times the kernel's elements, L)
  patches,  ///< (N, L, C, *kernel_size)
};

/// The windows slide over the last one, two or three axes: as many as `kernel_size` has values.
/// Each other list holds as many values, or one for all.
struct Window {
  Dims kernel_size{};
  Dims dilation{1};
  Dims padding{0};
  Dims stride{1};
  Dims padding_after{};  ///< if empty, as much as `padding` puts before
  PaddingMode padding_mode = PaddingMode::zeros;
  WindowLayout layout = WindowLayout::columns;
};

enum class Reduce : std::uint8_t {
  sum,
  mean,  ///< the sum over the summed weights, or 0 where those are 0
};

/// How overlaps combine. A weight or a mean needs floating or complex windows.
struct Reduction {
  Reduce reduce = Reduce::sum;
  /// Multiplies each window, and has its shape. It is float64 for windows of float64 or complex128,
  /// and float32 for the others.
  std::optional<ConstView> weight{};
};

/// Copies each window of the image `x` to `out`.
PLICA_API void unfold(const ConstView& x, const Window& window, const View& out,
                      const Context& context = {});

/// The adjoint of unfold: adds each window of `cols` to its place in the image `out`.
PLICA_API void fold(const ConstView& cols, const Dims& output_size, const Window& window,
                    const View& out, const Context& context = {});
PLICA_API void fold(const ConstView& cols, const Dims& output_size, const Window& window,
                    const Reduction& reduction, const View& out, const Context& context = {});

/// The adjoint of the view that takes windows of `size`, `step` apart, along axis `dim` of an array
/// shaped `input_sizes`. In `grad`, that axis counts the windows and a last axis runs through each.
PLICA_API void unfold_backward(const ConstView& grad, const Dims& input_sizes, std::int64_t dim,
                               std::int64_t size, std::int64_t step, const View& out,
                               const Context& context = {});

/// Adds up frames that start `step` apart: (..., count, size) to (..., (count - 1) step + size).
PLICA_API void overlap_add(const ConstView& frames, std::int64_t step, const Reduction& reduction,
                           const View& out, const Context& context = {});

/// The shapes of the results, after checking the arguments.
PLICA_API Dims unfold_shape(const ConstView& x, const Window& window);
PLICA_API Dims fold_shape(const ConstView& cols, const Dims& output_size, const Window& window,
                          const Reduction& reduction = {});
PLICA_API Dims unfold_backward_shape(const ConstView& grad, const Dims& input_sizes,
                                     std::int64_t dim, std::int64_t size, std::int64_t step);
PLICA_API Dims overlap_add_shape(const ConstView& frames, std::int64_t step,
                                 const Reduction& reduction = {});

}  // namespace plica
