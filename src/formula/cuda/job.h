// What the kernels of the catalogue's functions are given.
#pragma once

#include "formula/plan.h"
#include "runtime/backends.h"
#include "runtime/grid/grid.h"

namespace plica::cuda {

using plan::Pass;
using Divider = grid::Divider<int64_t>;

inline constexpr int kMostAxes = grid::kMaxGridAxes + 1;

// A warp keeps each operand of its current elements in a slot of shared memory.
inline constexpr int kSlotBytes = 1024;
inline constexpr int kListBytes = 256;
inline constexpr int kElementBlock = 128;

struct DeviceOperand {
  void* data;
  double number;
  int64_t along;               // the stride along a function's own axis
  int64_t strides[kMostAxes];  // innermost first
  int depth;  // how many of the axes it moves along; 0 if its offset is the number times strides[0]
  int slot;   // in bytes, as is the next
  int totals;
  DType dtype;
  plan::Storage storage;
  bool is_own;     // dense, and of the type that the work is in
  bool is_direct;  // and contiguous as well
  bool is_column;  // or the same all along each run
};

struct FormulaJob {
  DeviceOperand operands[plan::kOperands];
  Divider axes[kMostAxes];
  int rank;
  unsigned wanted;
  unsigned sums;

  // A thread's number has the digits (item, split, lane).
  int64_t threads;
  Divider lanes;
  Divider splits;
  int64_t first_item;
  int64_t summed;
  int64_t inner;
  int64_t length;  // of a function's own axis
  int64_t jump;    // from one of a thread's runs to its next

  // The operands to read. Those past `varying` are the same for all of a thread's runs.
  int reads[plan::kFirstOutput];
  int read_count;
  int varying;
  int warp_bytes;

  double most_cancellation;
  int direction;  // of a second derivative: the argument to differentiate gradient `output` by
  int output;
  bool keeps_masked;
  bool sums_along;
  bool has_partials;

  // For each output that is summed: (split, item, width).
  void* partials[plan::kMostArguments];
  int64_t items;
  Divider width;

  SparseIndex sparse;
  Divider sparse_cols;
};

using FormulaKernel = void (*)(FormulaJob);

// The formulas are dealt out to translation units, which compile side by side. Each instantiates
// kernel_in_shard once.
constexpr int shard_of(Function function) { return static_cast<int>(function) % PLICA_SHARDS; }

template <int Shard>
FormulaKernel kernel_in_shard(Function function, Pass pass, bool wide);

}  // namespace plica::cuda
