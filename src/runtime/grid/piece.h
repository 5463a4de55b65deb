// Sixteen bytes of a row: what one GPU thread writes.
#pragma once

#include "runtime/grid/lane.h"

namespace plica {
namespace grid {

struct alignas(16) U128 {
  U64 low;
  U64 high;
};

constexpr PLICA_CONSTANT int kPieceBytes = 16;

template <class T>
struct alignas(kPieceBytes) Piece {
  static constexpr PLICA_CONSTANT int kSize = kPieceBytes / sizeof(T);

  T at[kSize];
};

// A run of at most one piece in memory. `whole` says that one aligned access covers it.
template <class Index>
struct Run {
  Index offset;
  Index step;
  int count;
  bool whole;
};

// data[i], or zero without touching memory.
template <class T, class Index>
PLICA_FN T read_if(bool wanted, PLICA_DEVICE const T* data, Index i) {
  T value = {};
  if (wanted) value = data[i];
  return value;
}

// Elements past the run's count are zero.
template <class T, class Index>
PLICA_FN Piece<T> load(PLICA_DEVICE const T* data, Run<Index> run) {
  PLICA_DEVICE const T* first = data + run.offset;
  if (run.whole) return load_sixteen<Piece<T>>(first);
  Piece<T> piece;
  PLICA_UNROLL
  for (int i = 0; i < Piece<T>::kSize; ++i)
    piece.at[i] = read_if(i < run.count, first, i * run.step);
  return piece;
}

template <class T, class Index>
PLICA_FN void store(PLICA_DEVICE T* data, Run<Index> run, Piece<T> piece) {
  PLICA_DEVICE T* first = data + run.offset;
  if (run.whole) {
    store_sixteen(first, piece);
    return;
  }
  PLICA_UNROLL
  for (int i = 0; i < Piece<T>::kSize; ++i) {
    if (i < run.count) first[i * run.step] = piece.at[i];
  }
}

}  // namespace grid
}  // namespace plica
