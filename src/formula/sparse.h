// Reads a matrix of compressed sparse rows as if it were dense. Whatever the index arrays hold, it
// stays inside them.
#pragma once

#include "plica/functions.h"
#include "runtime/grid/lane.h"

namespace plica::grid {

PLICA_FN I64 index_at(const void* indices, DType dtype, I64 i) {
  return dtype == DType::int32 ? static_cast<const I32*>(indices)[i]
                               : static_cast<const I64*>(indices)[i];
}

// Calls visit(j, position) for each value that is stored in column first + j of a row, for j below
// `count`.
template <class Visit>
PLICA_FN void for_each_stored(const SparseIndex& index, I64 row, I64 first, I64 count,
                              const Visit& visit) {
  const I64 end = min(index_at(index.row_starts, index.row_start_type, row + 1), index.stored);
  I64 position = max<I64>(index_at(index.row_starts, index.row_start_type, row), 0);
  for (I64 beyond = end; position < beyond;) {
    const I64 middle = position + (beyond - position) / 2;
    const bool before = index_at(index.columns, index.column_type, middle) < first;
    position = before ? middle + 1 : position;
    beyond = before ? beyond : middle;
  }
  for (; position < end; ++position) {
    const I64 column = index_at(index.columns, index.column_type, position);
    if (column < first || column - first >= count) return;
    visit(column - first, position);
  }
}

}  // namespace plica::grid
