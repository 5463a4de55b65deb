// Which elements of a function that iterates are left to pairs of floats, on Metal and CUDA alike.
// F takes the double tier's steps in pair_arithmetic.h.
#pragma once

#include "plica/math/distributions/cumulative.h"

namespace plica::math {

// Where doubles keep a sum of two numbers exactly, pairs err by 2^-46 of the shapes.
inline constexpr double kMostPairedShape = 0x1p17;

template <class Entry, class F>
inline constexpr bool kHasPlace = requires(const F* in) { Entry::place(in); };

template <class Entry, class F>
PLICA_FN auto pairs_take(const F* in) {
  auto is_moderate = F(0) == F(0);
  F shape = in[0];
  PLICA_UNROLL
  for (int i = 0; i < kArity<Entry>; ++i) {
    const F x = in[i];
    is_moderate = is_moderate && (is_between(abs(x), 0x1p-40, 0x1p40) || x == 0 || x == -kInfinity);
    if constexpr (!kHasPlace<Entry, F>) shape = max(shape, x);
  }
  if constexpr (kHasPlace<Entry, F>) {
    const Located<F> at = Entry::place(in);
    shape = max(at.shapes[0], at.shapes[Entry::Family::kShapes - 1]);
  }
  return is_moderate && shape <= kMostPairedShape;
}

// A result that is tiny, huge or 0 may have left float's exponents on its way, unless it is a
// limit.
template <class Entry, class F>
PLICA_FN auto is_doubtful(const F* in, F result) {
  if constexpr (Entry::kGivesCounts) {
    return !(result < kMostPairedShape);
  } else {
    auto is_inside = tier_takes<Entry>(in);
    if constexpr (kHasPlace<Entry, F>) is_inside = is_inside && !is_at_end(Entry::place(in).point);
    return !is_between(abs(result), 0x1p-60, 0x1p60) && is_inside;
  }
}

}  // namespace plica::math
