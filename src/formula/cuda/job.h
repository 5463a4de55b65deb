// What the kernels of the catalogue's functions are given.
#pragma once

#include "formula/layout.h"
#include "runtime/backends.h"
#include "runtime/grid/grid.h"

namespace plica::cuda {

using plan::Pass;
using Divider = grid::Divider<int64_t>;

inline constexpr int kMostAxes = grid::kMaxGridAxes + 1;

// A warp keeps each operand of its current tile in a slot of shared memory.
inline constexpr int kSlotLength = 32 * plan::kTileDepth;
inline constexpr int kListBytes = 256;
inline constexpr int kFirstsBytes = 256;
inline constexpr int kElementBlock = 128;
inline constexpr int kLargeBlock = 512;

// How a tile of an operand is read or written. A sparse one starts as the number 0.
enum class Access : int { own, float16, bfloat16, float32, integer, number, other };

// A job is near if it has no more axes than this, and its numbers and strides fit in 32 bits.
inline constexpr int kNearAxes = 3;

struct DeviceOperand {
  void* data;
  double number;
  int64_t along;               // the stride along a function's own axis
  int64_t strides[kMostAxes];  // innermost first
  int64_t step;                // from band to band. In bytes, as are the next four
  int near_strides[kNearAxes];
  int size;  // of an element, if it is dense
  int slot;
  int totals;
  int depth;  // how many of the axes it moves along; 0 if its offset is the number times strides[0]
  unsigned limit;  // an integer is read as NaN unless its bits are below this
  float low;       // of a number
  DType dtype;
  plan::Storage storage;
  Access access;
};

struct FormulaJob {
  DeviceOperand operands[plan::kOperands];
  Divider axes[kMostAxes];
  int rank;
  Function function;
  int arity;
  unsigned wanted;
  unsigned sums;

  // Along an axis, a thread's number has the digits (item, split, lane). ThreadPlace has the
  // others.
  int64_t threads;
  Divider lanes;
  Divider splits;
  int64_t first_item;
  int64_t summed;
  int64_t inner;
  int64_t length;  // of a function's own axis

  // As in plan::FormulaGrid.
  Divider band;
  int64_t groups;
  plan::Summing summing;
  Divider outer;  // the items, for teams; else the threads of an item
  Divider span;   // the steps are even within each such stretch. Its value is 0 if they always are,
                  // and 1 if the elements go one by one.

  int64_t reach;  // from a tile's first element to its last
  int64_t leap;   // and to the thread's next tile
  bool is_near;
  grid::Divider<int> near_axes[kNearAxes - 1];

  // Sets of operands, with a bit for each.
  unsigned reads;
  unsigned varying;  // those of them that differ between a thread's elements
  unsigned alike;    // varying arguments of one floating dtype, which is read by `alike_access`
  Access alike_access;
  unsigned sparse_operands;
  unsigned rereads;  // the arguments that a slot may not hold exactly
  int warp_bytes;

  double most_cancellation;
  int tail;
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

struct FormulaKernel {
  void (*start)(FormulaJob);
  int block;  // at most, for an elementwise function
};

// The kernels are dealt out to translation units, which compile side by side. Each instantiates
// this once. It is null for another one's kernel.
template <int Shard>
FormulaKernel kernel_in_shard(Function function, Pass pass, bool wide);

}  // namespace plica::cuda
