// What a function of the catalogue is made of. Each is a struct, derived from
// Elementwise or AlongAxis, and named in plica/catalogue.h.
//
// An element goes through up to three tiers, and stops at the first that keeps the error bound:
//   1. `value` in float, if the work is in float and each argument is of moderate size;
//   2. `value` in double, if each argument is well inside its domain;
//   3. `fallback`, on one double at a time: boundaries, limits, and what cancels even in double.
// `gradients` has the first two, and in double takes the whole domain. It uses only the lane
// vocabulary, so dual numbers can differentiate it for every higher derivative.
#pragma once

#include "plica/math/catalogue/description.h"
#include "plica/math/differences/precise_differences.h"

namespace plica::math {

// A value whose terms may have cancelled: its error is a few ULP of `size`.
template <class F>
struct Estimate {
  F value;
  F size;
};

// A size that counts only against max(|value|, 1).
template <class F>
PLICA_FN F absolute(F size) {
  return select(size > F(kMostCancellation), size, F(0));
}

// The size of a log probability whose error is a few ULP of 1.
inline constexpr double kDiscreteSize = 0.75;

// What rounding to float took from argument i, if that is a number. See kTakesPairs.
template <class F>
PLICA_FN F low_part(const F* in, int i) {
  if constexpr (kWide<F>) return F(0);
  return in[kMostArguments + i];
}

// sum + factor low, where the sum is a difference that has cancelled.
template <class F>
PLICA_FN F plus_low(F sum, F factor, F low) {
  if constexpr (kWide<F>) return sum;
  return fma(factor, low, sum);
}

struct Entry {
  static constexpr Bound kBound = {32, 32, true};
  static constexpr bool kValueInDouble = false;  // it has no tier 1
  static constexpr bool kGradientsInDouble = false;
  // A bit for each argument that tier 1 takes as a number that no float holds. It sees the nearest
  // float, and adds `low_part` wherever the bound needs that.
  static constexpr unsigned kTakesPairs = 0;
  static constexpr bool kIterates = false;
  // A bit for each argument whose gradient needs no loop, and so has derivatives of any order.
  static constexpr unsigned kClosedForms = ~0U;
  static constexpr bool kTakesTail = false;  // as in[kTailArgument]
  static constexpr bool kHasAxis = false;
  static constexpr bool kReduces = false;
  static constexpr bool kIsDiscrete = false;  // if not, a row's error is in ULP of at least 1
  static constexpr bool kIsPolygamma = false;
  static constexpr bool kTakesOrder = false;  // from the caller, in place of kOrder
  static constexpr int kOrder = 0;
};

// It has kDomains, kExample, and
//   value(const F* in)                                an F, or an Estimate<F>
//   gradients(const F* in, F* out, unsigned wanted)   bit i asks for out[i], the one by in[i]
// It may hide the defaults below, and may have a struct Shortcut for elements that are common and
// cheap: `applies(in)`, `value(in)`, and `gradients` for the bits of its kGradients. `value` is
// then never asked about those.
//
// If it kIterates, both routines end with a tolerance. Its `group(in)`, from 0 to kGroups - 1, is
// alike for elements that take the same way, and may be asked in float. An engine runs those
// together. It names the Family of its tails. Its second
// derivatives come from `gradients` on dual numbers, on the CPU. For the bits of its kClosedForms
// it has `closed_forms(in, out)`, which gives those gradients unless a logarithm is asked for.
struct Elementwise : Entry {
  template <class D>
  static PLICA_FN D fallback(const D* /*in*/) {
    return not_a_number<double>();
  }

  // Whether tiers 1 and 2 take arguments that each lie in their intervals.
  template <class F>
  static PLICA_FN auto is_usual(const F* /*in*/) {
    return F(0) == F(0);
  }

  // Elsewhere the function is -inf, and its gradients are 0.
  template <class F>
  static PLICA_FN auto in_support(const F* /*in*/) {
    return F(0) == F(0);
  }

  // Whether an infinite parameter drives the distribution to a point, or off to infinity. The
  // function is then `limit`, which is NaN where there is none, and its gradients are 0.
  template <class F>
  static PLICA_FN auto is_degenerate(const F* /*in*/) {
    return F(0) != F(0);
  }

  template <class F>
  static PLICA_FN F limit(const F* /*in*/) {
    return -infinity<F>();
  }
};

struct Iterating : Elementwise {
  static constexpr bool kValueInDouble = true;
  static constexpr bool kGradientsInDouble = true;
  static constexpr unsigned kTakesPairs = ~0U;
  static constexpr bool kIterates = true;
  static constexpr unsigned kClosedForms = 0;
  static constexpr bool kSolves = false;  // for a point, with a tail in each step
  static constexpr bool kGivesCounts = false;
};

// lgamma or one of its derivatives. These have kernels of their own, with tables for 16-bit floats
// and with negative numbers set aside, and each one's derivative is the next. kOrder is -1 for
// lgamma.
struct PolygammaOfOrder : Entry {
  static constexpr Bound kBound = {1, 2, false};
  static constexpr Domain kDomains[] = {kAny};
  static constexpr bool kIsPolygamma = true;
};

template <class F>
struct Row {
  Split<F> sums[2];  // of the first two inputs
  F shared[2];       // what `prepare` leaves for the elements

  [[nodiscard]] PLICA_FN F total(int input) const { return sums[input].high; }

  // The sum without one of its terms.
  [[nodiscard]] PLICA_FN F others(int input, F term) const {
    return (sums[input].high - term) + sums[input].low;
  }
};

// A function of whole rows. An engine sums a row of each of the first two inputs, calls `prepare`
// once, and then visits each element. There are two structs for that:
//   Value       prepare(Row<F>&) and at(row, in), an Estimate<F>. If kReduces, the result is their
//               sum plus the Estimate in `shared`. If not, the Jacobian must be symmetric.
//   Gradients   prepare(Row<F>&) and at(row, in, out, wanted). If not kReduces, the result's
//               gradient is the last input, and `out` has been multiplied by it.
// A whole row takes one tier. `fallback` gets a WholeRow (tiers.h).
struct AlongAxis : Entry {
  static constexpr bool kHasAxis = true;
  static constexpr bool kReduces = true;
  static constexpr bool kTermsCancel = false;  // if not, the terms' sizes are 0
};

template <class Function, bool Gradients>
inline constexpr bool kInDouble =
    Gradients ? Function::kGradientsInDouble : Function::kValueInDouble;

template <class Function>
inline constexpr int kArity = sizeof(Function::kDomains) / sizeof(Domain);

}  // namespace plica::math
