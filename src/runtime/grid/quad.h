// Four neighbouring elements of a row, for routines that work on as many whatever their size.
#pragma once

#include "runtime/grid/piece.h"

namespace plica {
namespace grid {

template <class T>
struct Quad {
  T at[4];
};

// Moves Bytes that are aligned to their size, or to 16, with the fewest accesses.
template <int Bytes>
struct Block;

template <class Word>
struct WordBlock {
  template <class T>
  static PLICA_FN Quad<T> load(PLICA_DEVICE const T* from) {
    return reinterpret<Quad<T>>(Word{*reinterpret_cast<PLICA_DEVICE const Word*>(from)});
  }
  template <class T>
  static PLICA_FN void store(PLICA_DEVICE T* to, Quad<T> four) {
    *reinterpret_cast<PLICA_DEVICE Word*>(to) = reinterpret<Word>(four);
  }
};

template <int Count>
struct PiecesBlock {
  template <class T>
  static PLICA_FN Quad<T> load(PLICA_DEVICE const T* from) {
    Quad<T> four;
    PLICA_UNROLL
    for (int p = 0; p < Count; ++p) {
      const Piece<T> piece = load_sixteen<Piece<T>>(from + p * 4 / Count);
      PLICA_UNROLL
      for (int i = 0; i < 4 / Count; ++i) four.at[p * 4 / Count + i] = piece.at[i];
    }
    return four;
  }
  template <class T>
  static PLICA_FN void store(PLICA_DEVICE T* to, Quad<T> four) {
    PLICA_UNROLL
    for (int p = 0; p < Count; ++p) {
      Piece<T> piece;
      PLICA_UNROLL
      for (int i = 0; i < 4 / Count; ++i) piece.at[i] = four.at[p * 4 / Count + i];
      store_sixteen(to + p * 4 / Count, piece);
    }
  }
};

// clang-format off
template <> struct Block<4> { using Moves = WordBlock<U32>; };
template <> struct Block<8> { using Moves = WordBlock<U64>; };
template <> struct Block<16> { using Moves = PiecesBlock<1>; };
template <> struct Block<32> { using Moves = PiecesBlock<2>; };
// clang-format on

template <class T>
PLICA_FN Quad<T> load_four(PLICA_DEVICE const T* aligned) {
  return Block<4 * sizeof(T)>::Moves::load(aligned);
}

template <class T, class Index>
PLICA_FN void store(PLICA_DEVICE T* data, Run<Index> run, Quad<T> four) {
  PLICA_DEVICE T* first = data + run.offset;
  if (run.whole) return Block<4 * sizeof(T)>::Moves::store(first, four);
  PLICA_UNROLL
  for (int i = 0; i < 4; ++i) {
    if (i < run.count) first[i * run.step] = four.at[i];
  }
}

}  // namespace grid
}  // namespace plica
