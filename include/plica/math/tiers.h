// Takes an element of a catalogue function through the tiers that entry.h describes. A tier that
// does not vouch for a result gives NaN.
#pragma once

#include "plica/math/entry.h"

namespace plica::math {

template <class F>
PLICA_FN auto is_between(F x, double least, double most) {
  return x >= F(static_cast<ScalarOf<F>>(least)) && x <= F(static_cast<ScalarOf<F>>(most));
}

template <class Function, int Index, class F>
PLICA_FN auto tier_takes_argument(F x) {
  constexpr Domain kDomain = Function::kDomains[Index];
  constexpr Interval kInterval = kWide<F> ? kDomain.in_double : kDomain.in_float;
  const auto inside = is_between(x, kInterval.least, kInterval.most);
  if constexpr (kDomain.takes_zero) return inside || x == F(0);
  return inside;
}

template <class Function, class F, int Index = 0>
PLICA_FN auto tier_takes(const F* in) {
  if constexpr (Index == kArity<Function>) {
    return Function::is_usual(in) && Function::in_support(in);
  } else {
    return tier_takes_argument<Function, Index>(in[Index]) &&
           tier_takes<Function, F, Index + 1>(in);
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
PLICA_FN F vouched(Estimate<F> estimate, F slack) {
  return nan_unless(estimate.size <= slack * abs(estimate.value), estimate.value);
}

template <class F>
PLICA_FN F vouched(F value, F /*slack*/) {
  return value;
}

// The outputs that a function's shortcut gives, if it has one.
template <class Function, bool Slopes>
inline constexpr unsigned kShortcutGives = 0;

template <class Function, bool Slopes>
  requires requires { typename Function::Shortcut; }
inline constexpr unsigned kShortcutGives<Function, Slopes> =
    Slopes ? Function::Shortcut::kSlopes : 1;

template <class Function, class F>
PLICA_FN auto takes_shortcut(const F* in) {
  // A shortcut's own test settles its first argument.
  return Function::Shortcut::applies(in) && tier_takes<Function, F, 1>(in);
}

// For an element that takes no shortcut.
template <class Function, class F>
PLICA_FN F tier_value(const F* in, F slack) {
  return nan_unless(tier_takes<Function>(in), vouched(Function::value(in), slack));
}

// In double, NaN is final.
template <class Function, class F>
PLICA_FN void tier_slopes(const F* in, F* out, unsigned wanted) {
  Function::slopes(in, out, wanted);
  if constexpr (kWide<F>) {
    const auto valid = in_domains<Function, false>(in);
    const auto supported = in_domains<Function, true>(in) && Function::in_support(in);
    PLICA_UNROLL
    for (int i = 0; i < kArity<Function>; ++i) {
      if ((wanted >> i & 1U) != 0) out[i] = nan_unless(valid, select(supported, out[i], F(0)));
    }
  } else {
    const auto taken = tier_takes<Function>(in);
    PLICA_UNROLL
    for (int i = 0; i < kArity<Function>; ++i) {
      if ((wanted >> i & 1U) != 0) out[i] = nan_unless(taken, out[i]);
    }
  }
}

template <class Function>
PLICA_RARE double careful_value(const double* in) {
  if (!in_domains<Function, false>(in)) return not_a_number<double>();
  if (!in_domains<Function, true>(in) || !Function::in_support(in)) return -infinite<double>();
  return Function::careful(in);
}

// The row's value in tier 3. `read(input, index)` gives an element.
template <class Function, class Read>
PLICA_RARE double careful_row(I64 length, const Read& read) {
  bool supported = true;
  for (I64 i = 0; i < length; ++i) {
    const double in[2] = {read(0, i), read(1, i)};
    if (!in_domains<Function, false>(in)) return not_a_number<double>();
    supported &= in_domains<Function, true>(in);
  }
  return supported ? Function::careful(length, read) : -infinite<double>();
}

// Whether a tier vouches for the value of a row.
PLICA_FN bool is_trusted(double value, double size, double slack, bool is_discrete) {
  return size <= slack * (is_discrete ? abs(value) : max(1.0, abs(value))) && !isnan(value);
}

// In tier 1 a row is summed in plain doubles, which lose the others beside so large a share.
inline constexpr float kDominantShare = 1 - 0x1p-20F;

// A sum with about twice the bits of T.
template <class T>
struct WideSum {
  double high = 0;
  double low = 0;

  PLICA_FN void add(double term) {
    if constexpr (sizeof(T) == 8) {
      const Split<double> sum = two_sum(high, term);
      high = sum.high;
      low += sum.low;
    } else {
      high += term;
    }
  }

  PLICA_FN void add(WideSum other) {
    add(other.high);
    if constexpr (sizeof(T) == 8) low += other.low;
  }

  // An infinite term leaves NaN in `low`.
  [[nodiscard]] PLICA_FN double value() const {
    return sizeof(T) == 8 && abs(high) < infinite<double>() ? high + low : high;
  }

  [[nodiscard]] PLICA_FN Split<T> split() const {
    const auto rounded = static_cast<T>(value());
    return {rounded, static_cast<T>((high - rounded) + low)};
  }
};

}  // namespace plica::math
