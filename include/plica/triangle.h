/// Triangles of matrices. Diagonal 0 is the main one, and positive ones lie above it.
#pragma once

#include <cstdint>

#include "plica/context.h"
#include "plica/view.h"

namespace plica {

/// Copies `x` to `out`, which may be `x`, with zeros below `diagonal` in the last two axes.
PLICA_API void triu(const ConstView& x, std::int64_t diagonal, const View& out,
                    const Context& context = {});

/// Copies `x` to `out`, which may be `x`, with zeros above `diagonal` in the last two axes.
PLICA_API void tril(const ConstView& x, std::int64_t diagonal, const View& out,
                    const Context& context = {});

/// Writes the rows, then the columns, of the positions on and above `offset`, in row-major order.
/// `out` is int64 or int32.
PLICA_API void triu_indices(std::int64_t rows, std::int64_t cols, std::int64_t offset,
                            const View& out, const Context& context = {});

/// The same for the positions on and below `offset`.
PLICA_API void tril_indices(std::int64_t rows, std::int64_t cols, std::int64_t offset,
                            const View& out, const Context& context = {});

/// The shapes of the results, after checking the arguments.
PLICA_API Dims triangle_shape(const ConstView& x);
PLICA_API Dims triu_indices_shape(std::int64_t rows, std::int64_t cols, std::int64_t offset,
                                  DType dtype = DType::int64);
PLICA_API Dims tril_indices_shape(std::int64_t rows, std::int64_t cols, std::int64_t offset,
                                  DType dtype = DType::int64);

}  // namespace plica
