// Polynomials, whole and in pieces. The coefficients_*.h files specialise the templates here.
#pragma once

#include "plica/math/core/lane.h"

namespace plica {
namespace math {

// c0 + t (c1 + t (...))
template <class F, class T>
PLICA_FN F horner(F /*t*/, T last) {
  return F(last);
}

template <class F, class T, class... Rest>
PLICA_FN F horner(F t, T first, T second, Rest... rest) {
  return fma(horner(t, second, rest...), t, F(first));
}

template <class T>
struct Elementary;

template <class T>
struct LikelihoodSeries;

template <class T>
struct DrawSeries;

// Piece 0 serves x < 1/16, pieces 1 to 30 a quarter of a binade each, and piece 31 x >= 12.
// Column 0 holds the centres; the coefficients follow, highest first. A float's piece ends with the
// slope and the height of a line, which is added exactly. With 32 pieces a column is
// two AVX-512 registers, or one GPU cache line.
constexpr PLICA_CONSTANT int kPieceCount = 32;

struct Lgamma;
struct Digamma;
struct Trigamma;

template <class Function, class T>
struct Pieces;

template <class F>
struct FourColumns {
  F at[4];
};

// Look-up in a table, four columns at a time, which suits a vector transpose.
template <class F>
struct PieceReader {
  template <class Table>
  static PLICA_FN FourColumns<F> read(typename Lane<F>::Bits piece, int first_column) {
    const auto row = static_cast<U32>(piece);
    FourColumns<F> columns = {};
    PLICA_UNROLL
    for (int i = 0; i < 4; ++i) {
      if (first_column + i < Table::kColumns) columns.at[i] = Table::column(first_column + i)[row];
    }
    return columns;
  }
};

template <class F>
PLICA_FN auto is_near_zero(F x) {
  return x < F(0.0625F);
}

template <class F>
PLICA_FN auto is_large(F x) {
  return x >= F(12);
}

template <class F>
PLICA_FN typename Lane<F>::Bits piece_of(F x) {
  constexpr int kShift = Format<ScalarOf<F>>::kFractionBits - 2;
  const F before_first = F(0.0546875F);
  return (to_bits(min(max(x, before_first), F(12))) - to_bits(before_first)) >> kShift;
}

// The polynomial of x's piece: in 1 / x where x is large, else in x less the centre.
// `excess` is by how much a rounded x exceeds the true argument. Function's error bound covers it.
template <class Function, class F>
PLICA_FN F piecewise(typename Lane<F>::Bits piece, F x, F excess, F reciprocal) {
  using Table = Pieces<Function, ScalarOf<F>>;
  F columns[(Table::kColumns + 3) / 4 * 4];
  PLICA_UNROLL
  for (int first = 0; first < Table::kColumns; first += 4) {
    const FourColumns<F> four = PieceReader<F>::template read<Table>(piece, first);
    PLICA_UNROLL
    for (int i = 0; i < 4; ++i) columns[first + i] = four.at[i];
  }
  const F t = select(is_large(x), reciprocal, (x - columns[0]) - excess);
  F sum = columns[1];
  PLICA_UNROLL
  for (int i = 2; i < Table::kTerms; ++i) sum = fma(sum, t, columns[i]);
  const F last = columns[Table::kTerms];
  if (Table::kColumns == Table::kTerms + 1) return fma(sum, t, last);
  const F slope = columns[Table::kColumns - 2];
  const F height = columns[Table::kColumns - 1];
  const F line = fma(slope, t, height);
  return line + fma(sum, t, fma(slope, t, height - line) + last);
}

}  // namespace math
}  // namespace plica
