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

/// The shape of the result, after checking the arguments.
PLICA_API Dims local_filter_shape(const ConstView& x, const ConstView& weights,
                                  const Window& window);

}  // namespace plica
