/// A different kernel at each position.
#pragma once

#include "plica/window.h"

namespace plica {

/// Multiplies each window of `x`, shaped (N, C, *size), by its own weights, and sums over the taps.
///
/// `weights` is (N, G, taps, *positions), with the taps in unfold's order, and `out` is
/// (N, C, *positions). N may be absent from all three. G divides C, and consecutive channels share
/// a group. All have one floating dtype. The window's layout has no effect, and it takes neither an
/// edge rule nor a channel axis.
PLICA_API void local_filter(const ConstView& x, const ConstView& weights, const Window& window,
                            const View& out, const Context& context = {});

/// The gradient of `x`, which has the shape of `out`, from the gradient of the result.
PLICA_API void local_filter_x_gradient(const ConstView& grad, const ConstView& weights,
                                       const Window& window, const View& out,
                                       const Context& context = {});

/// The gradient of `weights`, which have the shape of `out`.
PLICA_API void local_filter_weights_gradient(const ConstView& grad, const ConstView& x,
                                             const Window& window, const View& out,
                                             const Context& context = {});

/// For each position of `a` and each tap of the window of `b` there, the sum of products over a
/// group's channels. `a` has the shape of local_filter's result, and `out` that of its weights.
PLICA_API void local_correlation(const ConstView& a, const ConstView& b, const Window& window,
                                 std::int64_t groups, const View& out, const Context& context = {});

/// The shapes of the results, after checking the arguments.
PLICA_API Dims local_filter_shape(const ConstView& x, const ConstView& weights,
                                  const Window& window);
PLICA_API Dims local_correlation_shape(const ConstView& a, const ConstView& b, const Window& window,
                                       std::int64_t groups);

}  // namespace plica
