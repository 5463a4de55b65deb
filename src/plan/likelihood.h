// What a back end needs to run a fused likelihood, or its backward pass.
#pragma once

#include <array>
#include <cstdint>

#include "plan/axes.h"

namespace plica::plan {

enum class Formula : std::uint8_t {
  lbeta,
  log_rising,
  log_binomial,
  nb_log_prob,
  zinb_log_prob,
  dirichlet_expectation,
  dirichlet_kl,
};

constexpr bool has_axis(Formula formula) { return formula >= Formula::dirichlet_expectation; }

// The operands are the inputs and then, from kFirstOutput on, the outputs.
inline constexpr int kFirstOutput = 5;
inline constexpr int kOperands = 9;

struct Operand {
  void* data;  // null if there is none
  DType dtype;
};

struct SharedAxis {
  int64_t size;
  std::array<int64_t, kOperands> strides;
};

using SharedAxes = detail::InlineVector<SharedAxis, kMaxAxes>;

struct Likelihood {
  Formula formula;
  // The last input is then the result's gradient, and there is an output for each other input.
  bool backward;
  bool wide;  // worked in double, else in float
  std::array<Operand, kOperands> operands;
  SharedAxes axes;   // merged, outermost first
  SharedAxis along;  // for a Dirichlet formula, its axis, which is not among the others

  // One bit for each output that is there.
  [[nodiscard]] unsigned wanted() const;
  [[nodiscard]] int64_t count() const;  // of the positions on `axes`
};

// The same elements on the fewest axes, ordered as operand `lead` lies in memory.
SharedAxes merged(const SharedAxes& axes, int lead);

}  // namespace plica::plan
