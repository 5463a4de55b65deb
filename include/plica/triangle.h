/// Triangles of matrices. Diagonal 0 is the main one, and positive ones lie above it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>

#include "plica/context.h"
#include "plica/view.h"

namespace plica {

/// What goes where an element is not kept. It has the array's dtype.
struct Fill {
  std::optional<DType> dtype;
  std::array<std::byte, 16> bytes{};

  /// All bits zero, for any dtype.
  Fill() = default;

  Fill(const void* element, DType type) : dtype(type) {
    std::memcpy(bytes.data(), element, size_of(type));
  }

  template <class T>
  explicit Fill(T element) : Fill(&element, dtype_of<T>()) {}
};

/// Copies `x` to `out`, which may be `x`, with zeros below `diagonal` in the last two axes.
PLICA_API void triu(const ConstView& x, std::int64_t diagonal, const View& out,
                    const Context& context = {});

/// Copies `x` to `out`, which may be `x`, with zeros above `diagonal` in the last two axes.
PLICA_API void tril(const ConstView& x, std::int64_t diagonal, const View& out,
                    const Context& context = {});

/// The same two, with `fill` for the zeros.
PLICA_API void triu(const ConstView& x, std::int64_t diagonal, const Fill& fill, const View& out,
                    const Context& context = {});
PLICA_API void tril(const ConstView& x, std::int64_t diagonal, const Fill& fill, const View& out,
                    const Context& context = {});

/// Keeps element (i, j) where i - j <= lower and j - i <= upper. `out` may be `x`.
PLICA_API void band(const ConstView& x, std::int64_t lower, std::int64_t upper, const Fill& fill,
                    const View& out, const Context& context = {});

/// Lists the elements that triu or tril keeps in row-major order, on one axis in place of two.
PLICA_API void triu_pack(const ConstView& x, std::int64_t diagonal, const View& out,
                         const Context& context = {});
PLICA_API void tril_pack(const ConstView& x, std::int64_t diagonal, const View& out,
                         const Context& context = {});

/// Puts such a list back into matrices of `rows` and `cols`.
PLICA_API void triu_unpack(const ConstView& v, std::int64_t rows, std::int64_t cols,
                           std::int64_t diagonal, const Fill& fill, const View& out,
                           const Context& context = {});
PLICA_API void tril_unpack(const ConstView& v, std::int64_t rows, std::int64_t cols,
                           std::int64_t diagonal, const Fill& fill, const View& out,
                           const Context& context = {});

/// The same into square matrices, with each element at its mirror image too. The triangle must not
/// reach across the main diagonal.
PLICA_API void triu_unpack_symmetric(const ConstView& v, std::int64_t side, std::int64_t diagonal,
                                     const Fill& fill, const View& out,
                                     const Context& context = {});
PLICA_API void tril_unpack_symmetric(const ConstView& v, std::int64_t side, std::int64_t diagonal,
                                     const Fill& fill, const View& out,
                                     const Context& context = {});

/// From floating (..., T) to (..., T, T): x[j + 1] + ... + x[i] where i >= j, and -inf above. A sum
/// is within 2 ULP of the sum of its terms' magnitudes.
PLICA_API void segsum(const ConstView& x, const View& out, const Context& context = {});

/// The gradient of x, from that of the result. What lies on and above the diagonal has no effect.
/// On a GPU, the context needs a workspace of segsum_backward_workspace() bytes.
PLICA_API void segsum_backward(const ConstView& grad, const View& out, const Context& context = {});
PLICA_API std::size_t segsum_backward_workspace(const ConstView& grad);

/// Writes the rows, then the columns, of the positions on and above `offset`, in row-major order.
/// `out` is int64 or int32.
PLICA_API void triu_indices(std::int64_t rows, std::int64_t cols, std::int64_t offset,
                            const View& out, const Context& context = {});

/// The same for the positions on and below `offset`.
PLICA_API void tril_indices(std::int64_t rows, std::int64_t cols, std::int64_t offset,
                            const View& out, const Context& context = {});

/// The shapes of the results, after checking the arguments.
PLICA_API Dims triangle_shape(const ConstView& x);
PLICA_API Dims triu_pack_shape(const ConstView& x, std::int64_t diagonal);
PLICA_API Dims tril_pack_shape(const ConstView& x, std::int64_t diagonal);
PLICA_API Dims triu_unpack_shape(const ConstView& v, std::int64_t rows, std::int64_t cols,
                                 std::int64_t diagonal);
PLICA_API Dims tril_unpack_shape(const ConstView& v, std::int64_t rows, std::int64_t cols,
                                 std::int64_t diagonal);
PLICA_API Dims segsum_shape(const ConstView& x);
PLICA_API Dims segsum_backward_shape(const ConstView& grad);
PLICA_API Dims triu_indices_shape(std::int64_t rows, std::int64_t cols, std::int64_t offset,
                                  DType dtype = DType::int64);
PLICA_API Dims tril_indices_shape(std::int64_t rows, std::int64_t cols, std::int64_t offset,
                                  DType dtype = DType::int64);

}  // namespace plica
