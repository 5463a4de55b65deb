// From a likelihood's plan to its portable routine.
#pragma once

#include "plan/likelihood.h"
#include "plica/math/beta.h"
#include "plica/math/dirichlet.h"
#include "plica/math/negative_binomial.h"

namespace plica::plan {

template <class Function>
struct Forward {
  static constexpr int kInputs = Function::kArguments;
  static constexpr int kOutputs = 1;

  template <class F>
  static PLICA_FN void at(const F* in, F* out, unsigned /*wanted*/) {
    out[0] = Function::value(in);
  }
};

template <class Function>
struct Backward {
  static constexpr int kInputs = Function::kArguments + 1;
  static constexpr int kOutputs = Function::kArguments;

  template <class F>
  static PLICA_FN void at(const F* in, F* out, unsigned wanted) {
    Function::slopes(in, out, wanted);
    PLICA_UNROLL
    for (int i = 0; i < kOutputs; ++i) {
      if ((wanted >> i & 1U) != 0) out[i] = out[i] * in[kOutputs];
    }
  }
};

template <class Visit>
auto with_elementwise_routine(Formula formula, bool backward, const Visit& visit) {
  const auto pick = [&]<class Function>(Function) {
    return backward ? visit(Backward<Function>{}) : visit(Forward<Function>{});
  };
  switch (formula) {
    case Formula::lbeta:
      return pick(math::Lbeta{});
    case Formula::log_rising:
      return pick(math::LogRising{});
    case Formula::log_binomial:
      return pick(math::LogBinomial{});
    case Formula::nb_log_prob:
      return pick(math::NbLogProb{});
    default:
      return pick(math::ZinbLogProb{});
  }
}

template <class Visit>
auto with_row_routine(Formula formula, bool backward, const Visit& visit) {
  if (formula == Formula::dirichlet_kl) {
    return backward ? visit(math::DirichletKlSlopes{}) : visit(math::DirichletKl{});
  }
  return backward ? visit(math::DirichletExpectationSlopes{}) : visit(math::DirichletExpectation{});
}

}  // namespace plica::plan
