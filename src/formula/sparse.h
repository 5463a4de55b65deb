// Reads a matrix of compressed sparse rows as if it were dense. Whatever the index arrays hold, it
// stays inside them.
#pragma once

#include "plica/functions.h"
#include "runtime/grid/lane.h"

namespace plica::grid {

// Calls visit(j, position) for each value that is stored in column first + j of a row, for j below
// `count`.
template <class Visit>
PLICA_FN void for_each_stored(const SparseIndex& index, I64 row, I64 first, I64 count,
                              const Visit& visit) {
  const auto start_of = [&](I64 i) {
    return index.row_start_type == DType::int32 ? static_cast<const I32*>(index.row_starts)[i]
                                                : static_cast<const I64*>(index.row_starts)[i];
  };
  const I64 begin = max<I64>(start_of(row), 0);
  const I64 end = min(start_of(row + 1), index.stored);
  const auto search = [&](const auto* columns) {
    I64 position = begin;
    // Without repeats, at most `first` values lie before that column.
    for (I64 left = min(end - begin, first); left > 0;) {
      const I64 half = left >> 1;
      position += columns[position + half] < first ? left - half : 0;
      left = half;
    }
    for (; position < end; ++position) {
      const I64 column = columns[position];
      if (column < first || column - first >= count) return;
      visit(column - first, position);
    }
  };
  index.column_type == DType::int32 ? search(static_cast<const I32*>(index.columns))
                                    : search(static_cast<const I64*>(index.columns));
}

}  // namespace plica::grid
