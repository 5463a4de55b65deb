// A derivative of any order, as a list of steps that any lane can replay.
//
// The steps of a function's `gradients` are recorded once. Replaying them on dual numbers, and
// recording that, differentiates them. So no order needs code of its own.
#pragma once

#include <cstdint>
#include <vector>

#include "formula/plan.h"
#include "plica/math/core/exp_log.h"

namespace plica::plan {

// A test gives 1 or 0.
enum class Operation : std::uint8_t {
  argument,
  constant,
  negate,
  add,
  multiply,
  divide,
  fma,
  less,
  less_or_equal,
  equal,
  select,
  rint,
  sqrt,
  log,
  log1p,
  log1p_nonlinear,
  exp,
  expm1,
};

struct Instruction {
  Operation operation;
  int a = 0;  // earlier steps, or the argument's index
  int b = 0;
  int c = 0;
  double constant = 0;
};

// The last step is the result.
using Tape = std::vector<Instruction>;

// For an elementwise function, from the closed form of argument `first`. Each thread keeps its
// tapes.
const Tape& tape_of(Function function, const Orders& orders, int first);

template <class F>
F take_step(const Instruction& step, const F* arguments, const F* earlier) {
  using namespace math;
  if (step.operation == Operation::argument) return arguments[step.a];
  if (step.operation == Operation::constant) return F(step.constant);
  const F& a = earlier[step.a];
  const F& b = earlier[step.b];
  const F& c = earlier[step.c];
  switch (step.operation) {
    case Operation::negate:
      return -a;
    case Operation::add:
      return a + b;
    case Operation::multiply:
      return a * b;
    case Operation::divide:
      return a / b;
    case Operation::fma:
      return fma(a, b, c);
    case Operation::less:
      return select(a < b, F(1), F(0));
    case Operation::less_or_equal:
      return select(a <= b, F(1), F(0));
    case Operation::equal:
      return select(a == b, F(1), F(0));
    case Operation::select:
      return select(a == F(0), c, b);
    case Operation::rint:
      return rint(a);
    case Operation::sqrt:
      return sqrt(a);
    case Operation::log:
      return log(a);
    case Operation::log1p:
      return log1p(a, b).value;
    case Operation::log1p_nonlinear:
      return log1p(a, b).nonlinear;
    case Operation::exp:
      return exponential(a).value;
    default:
      return exponential(a).less_one;
  }
}

}  // namespace plica::plan
