/// Works through an image's windows a few at a time, without ever holding them all.
///
/// The windows of an image (N, C, *size) are numbered from 0 to N L, in unfold's order. A range of
/// them is an array of tiles, (count, C, *kernel_size), or with a last channel axis
/// (count, *kernel_size, C). The window's layout has no effect.
#pragma once

#include "plica/window.h"

namespace plica {

/// N L, for an image of that shape.
PLICA_API std::int64_t window_count(const Dims& image_shape, const Window& window);

/// Copies the windows from `first` on to the tiles of `out`.
PLICA_API void take_windows(const ConstView& x, const Window& window, std::int64_t first,
                            const View& out, const Context& context = {});

/// Adds `tiles`, the windows from `first` on, into the image `out`, which need not be cleared.
///
/// Give it each window once, in rising order, with the same other arguments. After the last, `out`
/// holds what fold would give with zero padding, and its bits do not depend on the ranges. Dilation
/// is refused. `out` may have any dtype that is complex if the tiles are, and integers are rounded.
/// Unless it has the sums' dtype, give `sums` too: window_sums_size() contiguous elements of
/// weight_dtype(), kept from call to call. They hold one window's height of the image.
PLICA_API void add_windows(const ConstView& tiles, const Window& window, std::int64_t first,
                           const Reduction& reduction, const View& out,
                           const std::optional<View>& sums = {}, const Context& context = {});

PLICA_API std::int64_t window_sums_size(DType tiles, const Window& window, const Dims& out_shape,
                                        DType out);

PLICA_API Dims take_windows_shape(const ConstView& x, const Window& window, std::int64_t first,
                                  std::int64_t count);

}  // namespace plica
