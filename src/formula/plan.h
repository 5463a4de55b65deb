// What an engine needs to run one pass of a catalogue function.
//
// The elements are numbered along `axes`, as (batch, summed, inner). An output in `sums` has stride
// 0 along the summed axes, and gets the sum along them. The order of that sum depends on the three
// counts and on `period`, and so on the arrays' shapes alone.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <utility>

#include "core/axes.h"
#include "formula/catalogue.h"
#include "runtime/backends.h"

namespace plica::plan {

// The operands: the arguments, these two, and an output for each argument.
inline constexpr int kWeight = kMostArguments;  // multiplies the results; 0 wins over NaN
inline constexpr int kMask = kWeight + 1;
inline constexpr int kFirstOutput = kMask + 1;
inline constexpr int kOperands = kFirstOutput + kMostArguments;

enum class Storage : std::uint8_t { absent, dense, number, sparse };

// The strides of a sparse operand are those of the dense matrix that it stands for.
struct Operand {
  Storage storage = Storage::absent;
  DType dtype = DType::float64;
  void* data = nullptr;
  double number = 0;

  // Whether a float holds the number, or else with its low part.
  [[nodiscard]] bool fits_floats(bool as_pair) const {
    if (static_cast<float>(number) == number || std::isnan(number)) return true;
    return as_pair && std::abs(number) > 0x1p-64 && std::abs(number) < 0x1p64;
  }

  // What a float lacks of the number.
  [[nodiscard]] float low() const {
    return std::abs(number) < 0x1p127 ? static_cast<float>(number - static_cast<float>(number)) : 0;
  }
};

struct SharedAxis {
  int64_t size;
  std::array<int64_t, kOperands> strides;
};

using SharedAxes = detail::InlineVector<SharedAxis, kMaxAxes>;

enum class Pass : std::uint8_t {
  value,
  gradients,
  higher,  // one derivative of order 2 or more, to the first output
};

// How often to differentiate by each argument.
using Orders = std::array<int, kMostArguments>;

// Those of a second derivative, with `first` in front unless it is -1.
std::pair<int, int> two_arguments(Orders orders, int first);

// The arrays of a pass, and the order of its elements.
struct Operands {
  std::array<Operand, kOperands> operands{};
  SparseIndex sparse{};
  int64_t sparse_cols = 1;
  SharedAxes axes{};        // merged, outermost first
  SharedAxis along{1, {}};  // a function's own axis. An element of `axes` is then a row.

  [[nodiscard]] bool has(int operand) const { return operands[operand].storage != Storage::absent; }

  // Appends the axes that `chosen` has a bit for, merged among themselves. Returns their count.
  int64_t append(const SharedAxes& all, std::uint64_t chosen);
};

struct Formula : Operands {
  Function function;
  Pass pass;
  Orders orders{};
  int tail = 0;                  // a sum of math::TailCode
  bool wide = false;             // worked in double, else in float
  double most_cancellation = 0;  // for the tier in double
  bool keeps_masked = false;     // a masked element of the output stays as it is
  unsigned wanted = 0;           // one bit for each output
  unsigned sums = 0;

  int64_t batch = 1;
  int64_t summed = 1;
  int64_t inner = 1;
  int64_t period = 1;  // the length of the arrays' last axis, or of a few short ones

  // For a function along an axis, `inner` is 1.
  bool sums_along = false;  // each output has one number for a row

  void* workspace = nullptr;

  [[nodiscard]] int64_t count() const { return batch * summed * inner; }

  // The argument whose closed form a higher derivative starts from, or -1 if it has none.
  [[nodiscard]] int closed_form() const;

  // Takes the arrays' axes, of which `summed_axes` has a bit for each that is summed.
  void arrange(const SharedAxes& all, std::uint64_t summed_axes);
};

}  // namespace plica::plan

PLICA_DECLARE_RUNS(Formula)
