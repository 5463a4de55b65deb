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

/// What becomes of the end of an axis that the windows do not reach. Under the last two rules, an
/// axis shorter than a window is first extended on its far side. Such padding may be of any width.
enum class Edge : std::uint8_t {
  drop,
  shift,  ///< one more window ends where the axis does
  pad,    ///< the far side is extended until one more window fits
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
  Edge edge = Edge::drop;
  /// If it is the image's last axis, the image is (N, *size, C), and patches are
  /// (N, L, *kernel_size, C). Columns stay as they are.
  std::optional<std::int64_t> channel_axis{};
};

enum class Reduce : std::uint8_t {
  sum,
  mean,           ///< the sum over the summed weights, or 0 where those are 0
  least_squares,  ///< likewise over the summed squares of the weights
};

/// How overlaps combine. Of the weighted ones, only the mean gives integers. It rounds to nearest
/// even.
struct Reduction {
  Reduce reduce = Reduce::sum;
  /// Multiplies each window, and has its shape. Its dtype is weight_dtype().
  std::optional<ConstView> weight{};
  /// The result's, if it is not that of the windows.
  std::optional<DType> dtype{};
};

/// What weighted sums are made in: float64 if either dtype has that precision, or the result is
/// integers of more than 16 bits, and else float32.
PLICA_API DType weight_dtype(DType windows, DType result);

/// Where frames lie in a signal.
struct Framing {
  std::int64_t step;
  /// The signal's, which must give as many frames under `edge`. By default the last frame ends it.
  std::optional<std::int64_t> length;
  Edge edge;

  explicit Framing(std::int64_t between, std::optional<std::int64_t> total = {},
                   Edge rule = Edge::drop)
      : step(between), length(total), edge(rule) {}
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
/// `out` has the dtype of `grad`, or one that holds it.
PLICA_API void unfold_backward(const ConstView& grad, const Dims& input_sizes, std::int64_t dim,
                               std::int64_t size, std::int64_t step, const View& out,
                               const Context& context = {});

/// Adds up frames that start `step` apart: (..., count, size) to (..., (count - 1) step + size).
PLICA_API void overlap_add(const ConstView& frames, std::int64_t step, const Reduction& reduction,
                           const View& out, const Context& context = {});
PLICA_API void overlap_add(const ConstView& frames, const Framing& framing,
                           const Reduction& reduction, const View& out,
                           const Context& context = {});

/// The shapes of the results, after checking the arguments.
PLICA_API Dims unfold_shape(const ConstView& x, const Window& window);
PLICA_API Dims fold_shape(const ConstView& cols, const Dims& output_size, const Window& window,
                          const Reduction& reduction = {});
PLICA_API Dims unfold_backward_shape(const ConstView& grad, const Dims& input_sizes,
                                     std::int64_t dim, std::int64_t size, std::int64_t step);
PLICA_API Dims overlap_add_shape(const ConstView& frames, std::int64_t step,
                                 const Reduction& reduction = {});
PLICA_API Dims overlap_add_shape(const ConstView& frames, const Framing& framing,
                                 const Reduction& reduction = {});

}  // namespace plica
