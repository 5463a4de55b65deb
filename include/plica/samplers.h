/// The samplers of plica/catalogue.h: exact draws that depend only on a key, the element's index in
/// row-major order, and its parameters.
///
/// The parameters are floating, integer or boolean, and broadcast to the shape of `out`. That is
/// floating or, for counts, of signed integers. The work is done in float64 if any of these is
/// float64. A parameter outside its domain gives NaN. An integer is -1 for that, and for a count
/// that it cannot hold.
#pragma once

#include "plica/functions.h"

namespace plica {

enum class Sampler : std::uint8_t {
#define PLICA_MEMBER(name, ...) name,
  PLICA_SAMPLERS(PLICA_MEMBER)
#undef PLICA_MEMBER
};

struct DrawOptions {
  std::uint64_t seed = 0;
  std::int64_t axis = -1;  ///< of a sampler along an axis. Its `n` has length 1 there.
  /// In place of the seed, 32-bit integers on the device, so that a CUDA graph can draw afresh. The
  /// last axis has the seed's low and high word, and may go on with those of the first index.
  std::optional<ConstView> key = std::nullopt;
  /// So many leading axes of `out` do not count in the index. The key broadcasts along them.
  std::int64_t batch_axes = 0;
};

/// How many bytes Context::workspace needs on a GPU, for draws of that shape or their gradients.
PLICA_API std::size_t workspace_size(Sampler sampler, const Dims& shape, std::int64_t axis = -1);

PLICA_API void sample(Sampler sampler, std::span<const Argument> parameters,
                      const DrawOptions& options, const View& out, const Context& context = {});

/// For the same draws of a continuous distribution, writes each element's `grad` times its pathwise
/// derivative by each parameter that has an output. The outputs have the shape of the draws, and
/// `grad` broadcasts to it.
PLICA_API void sample_gradients(Sampler sampler, std::span<const Argument> parameters,
                                const DrawOptions& options, const ConstView& grad,
                                std::span<const std::optional<View>> outputs,
                                const Context& context = {});

/// For example gamma_sample(2.5, 1.0, {.seed = 7}, out).
#define PLICA_DECLARE(name, Entry, ...)                                                           \
  PLICA_API void name(PLICA_PARAMETERS(const Argument&, __VA_ARGS__), const DrawOptions& options, \
                      const View& out, const Context& context = {});
PLICA_SAMPLERS(PLICA_DECLARE)
#undef PLICA_DECLARE

}  // namespace plica
