// Takes ranges of windows apart, and plans how a strip of tiles is blended into an image.
#pragma once

#include "runtime/backends.h"
#include "window/plan.h"
#include "window/tiles/threads.h"

namespace plica::plan {

struct BlendAxis {
  WindowAxis windows;  // its image is the result, and its columns are the tiles
  Range strip;
  int64_t ring;  // the sums' length
  int64_t sums_stride;

  // The pixels from the strip's first window up to the end of its last, or to the next one.
  [[nodiscard]] Range pixels() const {
    const int64_t end =
        strip.end == windows.windows
            ? windows.size
            : std::max(windows.start(strip.end - 1) + windows.kernel, windows.start(strip.end));
    return Range{strip.begin == 0 ? 0 : windows.start(strip.begin), end}.within({0, windows.size});
  }

  template <class Index, class Divisor>
  [[nodiscard]] grid::BlendAxis<Index, Divisor> on_grid(Divisor (&divisor)(int64_t)) const {
    const auto index = [](int64_t value) { return static_cast<Index>(value); };
    return {index(windows.kernel),      index(windows.padding),
            index(windows.windows - 1), index(windows.start(windows.windows - 1) + windows.padding),
            divisor(windows.stride),    index(strip.begin),
            index(strip.end),           index(pixels().begin),
            divisor(pixels().size()),   divisor(ring),
            index(windows.tap_stride),  index(windows.weight_stride),
            index(sums_stride),         index(windows.image_stride)};
  }
};

// The strip has one window along the depth and the rows. The dtypes are real.
struct Blend {
  const void* tiles;
  void* out;
  const void* weight;  // null for ones
  void* sums;
  DType tile_dtype;
  DType out_dtype;
  DType total;  // of the weight and the sums
  Reduce reduce;
  Axis channels;
  int64_t sums_channel;
  int64_t tile_step;
  std::array<BlendAxis, 3> axes;  // depth, rows and columns
};

}  // namespace plica::plan

PLICA_DECLARE_RUNS(Blend)
