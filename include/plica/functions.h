/// The functions of plica/catalogue.h: by name, with sums and masks, and their gradients.
///
/// The arguments are floating, integer or boolean, and broadcast against each other. `out` is
/// floating, and may be one of them. The work is done in float64 if any of these is float64, or if
/// float32 would round a number; else in float32. Outside the domain the result is NaN.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "plica/catalogue.h"
#include "plica/context.h"
#include "plica/view.h"

namespace plica {

enum class Function : std::uint8_t {
#define PLICA_MEMBER(name, ...) name,
  PLICA_WHOLE_CATALOGUE(PLICA_MEMBER)
#undef PLICA_MEMBER
};

/// Which elements of a matrix are stored, as compressed sparse rows. Both arrays are contiguous, of
/// int32 or int64. The columns of each row rise strictly.
struct SparseIndex {
  const void* row_starts;  ///< one more than there are rows
  const void* columns;
  DType row_start_type;
  DType column_type;
  std::int64_t stored;  ///< how many columns and values there are
};

struct Argument {
  enum class Kind : std::uint8_t { array, number, sparse };

  Kind kind;
  ConstView view;
  double number = 0;
  SparseIndex sparse{};

  /// A 0-d array on the CPU goes with arrays on any device.
  template <class Void>
  Argument(const BasicView<Void>& array) : kind(Kind::array), view(array) {}

  /// It keeps its double precision, and has no say in the result's dtype.
  Argument(double value = 0)
      : kind(Kind::number), view(nullptr, DType::float64, Dims(), Dims()), number(value) {}

  /// A matrix that is 0 where nothing is stored: the first argument of an elementwise function.
  Argument(const void* values, DType dtype, std::int64_t rows, std::int64_t cols,
           const SparseIndex& index, Device device = {})
      : kind(Kind::sparse), view(values, dtype, {rows, cols}, device), sparse(index) {}
};

struct Options {
  std::int64_t axis = -1;  ///< of a function along an axis
  std::int64_t order = 0;  ///< of polygamma
  /// The axes of the result to add up. They are then absent from `out`.
  std::optional<Dims> sum_over = std::nullopt;
  /// Boolean, and broadcast. Where it is false, an element adds nothing to a sum or a gradient,
  /// and an unsummed `out` stays as it was.
  std::optional<ConstView> where = std::nullopt;
  bool upper = false;  ///< for a CDF or a quantile: the chance is P(X > x)
  bool log = false;    ///< and it is a logarithm
};

/// The shape of the result, after checking the arguments.
PLICA_API Dims result_shape(Function function, std::span<const Argument> arguments,
                            const Options& options = {});

/// How many bytes Context::workspace needs for `evaluate`, or for `gradients`. It is 0 on the CPU.
PLICA_API std::size_t workspace_size(Function function, std::span<const Argument> arguments,
                                     const Options& options = {});

PLICA_API void evaluate(Function function, std::span<const Argument> arguments,
                        const Options& options, const View& out, const Context& context = {});

/// From `grad`, the gradient of the result, writes the gradient of each argument that has an
/// output. That has the argument's own shape, and overlaps nothing. An element whose `grad` is 0
/// adds nothing, even where its derivative is NaN.
PLICA_API void gradients(Function function, std::span<const Argument> arguments,
                         const Options& options, const ConstView& grad,
                         std::span<const std::optional<View>> outputs, const Context& context = {});

#define PLICA_VIEWS(...) PLICA_PARAMETERS(const ConstView&, __VA_ARGS__)

/// For example lbeta(a, b, out).
#define PLICA_DECLARE(name, Entry, ...) \
  PLICA_API void name(PLICA_VIEWS(__VA_ARGS__), const View& out, const Context& context = {});
PLICA_CATALOGUE(PLICA_DECLARE)
#undef PLICA_DECLARE

/// For example dirichlet_kl(a, b, axis, out).
#define PLICA_DECLARE(name, Entry, ...)                                             \
  PLICA_API void name(PLICA_VIEWS(__VA_ARGS__), std::int64_t axis, const View& out, \
                      const Context& context = {});
PLICA_CATALOGUE_ALONG_AXIS(PLICA_DECLARE)
#undef PLICA_DECLARE

}  // namespace plica
