// Division by a number that is fixed for a launch, as a multiplication and a shift
// (Granlund and Montgomery, 1994). The dividend must not be negative.
#pragma once

#include "runtime/grid/lane.h"

namespace plica {
namespace grid {

template <class Index>
struct Unsigned;

template <>
struct Unsigned<I32> {
  using Type = U32;
};

template <>
struct Unsigned<I64> {
  using Type = U64;
};

// 0 <= value < size, in one comparison.
template <class Index>
PLICA_FN bool is_below(Index value, Index size) {
  using Word = typename Unsigned<Index>::Type;
  return static_cast<Word>(value) < static_cast<Word>(size);
}

template <class Index>
struct Divider {
  using Word = typename Unsigned<Index>::Type;

  Index value;
  Word multiplier;
  int shift;

  PLICA_FN Index divide(Index dividend) const {
    const auto word = static_cast<Word>(dividend);
    return static_cast<Index>((high_product(word, multiplier) + word) >> shift);
  }
};

// The same interface with no set-up, for the CPU, which divides once a row.
struct PlainDivider {
  I64 value;

  PLICA_FN I64 divide(I64 dividend) const { return value == 1 ? dividend : dividend / value; }
};

}  // namespace grid
}  // namespace plica
