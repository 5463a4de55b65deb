// Takes an element of a catalogue function through the tiers that entry.h describes. A tier that
// cannot keep the error bound gives NaN.
#pragma once

#include "plica/math/catalogue/entry.h"

namespace plica::math {

// As functions they work out both sides, which on a GPU costs less than the branch.
template <class Test>
PLICA_FN Test both(Test a, Test b) {
  return a && b;
}

template <class Test>
PLICA_FN Test either(Test a, Test b) {
  return a || b;
}

template <class F>
PLICA_FN auto is_between(F x, double least, double most) {
  return both(x >= F(static_cast<ScalarOf<F>>(least)), x <= F(static_cast<ScalarOf<F>>(most)));
}

template <class Function, int Index, class F>
PLICA_FN auto tier_takes_argument(F x) {
  constexpr Domain kDomain = Function::kDomains[Index];
  constexpr Interval kInterval = kWide<F> ? kDomain.in_double : kDomain.in_float;
  const auto inside = is_between(x, kInterval.least, kInterval.most);
  if constexpr (kDomain.takes_zero) return either(inside, x == F(0));
  return inside;
}

template <class Function, class F, int Index = 0>
PLICA_FN auto tier_takes(const F* in) {
  if constexpr (Index == kArity<Function>) {
    return both(Function::is_usual(in), Function::in_support(in));
  } else {
    return both(tier_takes_argument<Function, Index>(in[Index]),
                tier_takes<Function, F, Index + 1>(in));
  }
}

// Whether all parameters, or else all outcomes, lie in their domains.
template <class Function, bool Outcomes, class F, int Index = 0>
PLICA_FN auto in_domains(const F* in) {
  constexpr Domain kDomain = Function::kDomains[Index];
  constexpr Interval kInterval = kDomain.is_outcome == Outcomes ? kDomain.valid : kWholeLine;
  const auto inside =
      is_between(kDomain.takes_nan ? F(0) : in[Index], kInterval.least, kInterval.most);
  if constexpr (Index + 1 < kArity<Function>) {
    return inside && in_domains<Function, Outcomes, F, Index + 1>(in);
  }
  return inside;
}

template <class F>
PLICA_FN F unless_cancelled(Estimate<F> estimate, F most_cancellation) {
  return nan_unless(estimate.size <= most_cancellation * abs(estimate.value), estimate.value);
}

template <class F>
PLICA_FN F unless_cancelled(F value, F /*most_cancellation*/) {
  return value;
}

// The outputs that a function's shortcut gives, if it has one.
template <class Function, bool Gradients, class = void>
inline constexpr unsigned kShortcutGives = 0;

template <class Function, bool Gradients>
inline constexpr unsigned
    kShortcutGives<Function, Gradients, decltype(void(Function::Shortcut::kGradients))> =
        Gradients ? Function::Shortcut::kGradients : 1;

template <class Function, class F>
PLICA_FN auto takes_shortcut(const F* in) {
  // A shortcut's own test settles its first argument.
  return both(Function::Shortcut::applies(in), tier_takes<Function, F, 1>(in));
}

// For an element that takes no shortcut.
template <class Function, class F>
PLICA_FN F tier_value(const F* in, F most_cancellation) {
  if constexpr (Function::kIterates) {
    return nan_unless(tier_takes<Function>(in),
                      Function::value(in, most_cancellation * F(kTolerance)));
  } else {
    return nan_unless(tier_takes<Function>(in),
                      unless_cancelled(Function::value(in), most_cancellation));
  }
}

// Gives the gradients in double their values outside the domain, outside the support and at a
// limit.
template <class Function, class F>
PLICA_FN void confine_gradients(const F* in, F* out, unsigned wanted) {
  const auto is_degenerate = Function::is_degenerate(in);
  const auto valid =
      in_domains<Function, false>(in) && !(is_degenerate && isnan(Function::limit(in)));
  const auto varies = in_domains<Function, true>(in) && Function::in_support(in) && !is_degenerate;
  PLICA_UNROLL
  for (int i = 0; i < kArity<Function>; ++i) {
    if ((wanted >> i & 1U) != 0) out[i] = nan_unless(valid, select(varies, out[i], F(0)));
  }
}

// In double, NaN is final.
template <class Function, class F>
PLICA_FN void tier_gradients(const F* in, F* out, unsigned wanted,
                             [[maybe_unused]] F most_cancellation = F(0)) {
  if constexpr (Function::kIterates) {
    Function::gradients(in, out, wanted, most_cancellation * F(kTolerance));
  } else {
    Function::gradients(in, out, wanted);
  }
  if constexpr (kWide<F>) {
    confine_gradients<Function>(in, out, wanted);
  } else {
    const auto taken = tier_takes<Function>(in);
    PLICA_UNROLL
    for (int i = 0; i < kArity<Function>; ++i) {
      if ((wanted >> i & 1U) != 0) out[i] = nan_unless(taken, out[i]);
    }
  }
}

template <class Function>
inline constexpr bool kHasHigherDerivatives = !Function::kHasAxis && Function::kClosedForms != 0;

// The gradients without loops, which dual numbers can differentiate.
template <class Function, class F>
PLICA_FN void closed_form_gradients(const F* in, F* out, unsigned wanted) {
  if constexpr (Function::kIterates) {
    Function::closed_forms(in, out);
  } else {
    Function::gradients(in, out, wanted);
  }
  confine_gradients<Function>(in, out, wanted);
}

// By value, so that a GPU keeps them in registers. In float, their low parts follow them.
template <class T>
struct Arguments {
  T at[kWide<T> ? kTailArgument + 1 : 2 * kMostArguments];
};

template <class Function, class D>
PLICA_RARE D fallback_value(Arguments<D> arguments) {
  const D* in = arguments.at;
  if (!in_domains<Function, false>(in)) return not_a_number<double>();
  if (!in_domains<Function, true>(in) || !Function::in_support(in)) return -infinite<double>();
  if (Function::is_degenerate(in)) return Function::limit(in);
  return Function::fallback(in);
}

// The shortcut, or else T's tier.
template <class Function, class T>
PLICA_FN T tried_value(const Arguments<T>& in, T most_cancellation) {
  if constexpr (kShortcutGives<Function, false> != 0) {
    if (takes_shortcut<Function>(in.at)) return Function::Shortcut::value(in.at);
  }
  return tier_value<Function>(in.at, most_cancellation);
}

// The ladder, for one number at a time: after double comes the fallback. The engines of the CPU and
// CUDA take the same steps, each for many elements together.
template <class Function, class T>
PLICA_FN T value_in(const Arguments<T>& in, T most_cancellation) {
  const T value = tried_value<Function>(in, most_cancellation);
  if constexpr (kWide<T>) {
    if (isnan(value)) return fallback_value<Function>(in);
  }
  return value;
}

// All tiers.
template <class Function, class T>
PLICA_FN T value_of_one(const Arguments<T>& in) {
  if constexpr (!kWide<T> && !Function::kValueInDouble) {
    if (const T value = value_in<Function>(in, T(kMostCancellation)); !isnan(value)) return value;
  }
  const Arguments<double> wide = {
      {in.at[0], in.at[1], in.at[2], in.at[3], kWide<T> ? 0.0 : double{kTailFormat}}};
  return static_cast<T>(
      value_in<Function>(wide, kWide<T> ? kMostCancellation : kMostCancellationForFloat));
}

// A row in tier 3. `read(input, index)` gives an element.
template <class Read>
struct WholeRow {
  using Number = double;

  I64 length;
  const Read& read;

  // Calls visit(in) on each element. `state` is all that it changes, which Metal needs to know.
  template <class State, class Visit>
  PLICA_FN void each(State& /*state*/, const Visit& visit) const {
    for (I64 i = 0; i < length; ++i) {
      const double in[2] = {read(0, i), read(1, i)};
      visit(in);
    }
  }
};

// NaN for a row with a parameter outside its domain, else -inf for such an outcome, else 0.
template <class Function, class Whole, class D = typename Whole::Number>
PLICA_FN D outside_value(const Whole& row) {
  D value = 0;
  row.each(value, [&](const D* in) {
    value = nan_unless(in_domains<Function, false>(in),
                       select(in_domains<Function, true>(in), value, value - kInfinity));
  });
  return value;
}

template <class Function, class Whole, class D = typename Whole::Number>
PLICA_RARE D fallback_row(const Whole& row) {
  const D outside = outside_value<Function>(row);
  if (outside != 0) return outside;
  return Function::fallback(row);
}

// Whether a tier has kept the error bound for the value of a row.
template <class F>
PLICA_FN auto is_trusted(F value, F size, F most_cancellation, bool is_discrete) {
  return size <= most_cancellation * (is_discrete ? abs(value) : max(F(1), abs(value))) &&
         !isnan(value);
}

// In tier 1 a row's sum has twice the bits of a float, and loses the others beside so large a
// share.
inline constexpr float kDominantShare = 1 - 0x1p-20F;

}  // namespace plica::math
