#include <algorithm>
#include <bit>
#include <tuple>

#include "formula/cuda/stage.cuh"
#include "plica/math/catalogue/tiers.h"
#include "runtime/cuda/launch.cuh"

namespace plica::cuda {
namespace {

constexpr int kFinishBlock = 1024;
constexpr int kSharedBytes = 48 << 10;  // what a block gets without asking

template <int... Shards>
FormulaKernel kernel_of(const plan::Formula& formula, std::integer_sequence<int, Shards...>) {
  FormulaKernel found = {};
  ((found = kernel_in_shard<Shards>(formula.function, formula.pass, formula.wide)).start || ...);
  return found;
}

// Adds up `terms` partial sums, of which every `count`th belongs to the same sum. The block's rows
// take those in turn, and `columns` threads of each row take neighbouring sums. blockIdx.y counts
// the summed outputs. Unless it is the last step, the sums replace the first partial sums.
template <class T, class Partial>
__global__ void __launch_bounds__(kFinishBlock)
    finish_kernel(const __grid_constant__ FormulaJob job, int64_t terms, int64_t count, int columns,
                  bool is_last) {
  __shared__ math::PairSum<T> parts[kFinishBlock];
  const int output = static_cast<int>(__fns(job.sums, 0, static_cast<int>(blockIdx.y) + 1));
  auto* partials = static_cast<Partial*>(job.partials[output]);
  const int thread = static_cast<int>(threadIdx.x);
  const int rows = static_cast<int>(blockDim.x) / columns;
  int64_t index = int64_t{blockIdx.x} * columns + thread % columns;
  math::PairSum<T> sum = {};
#pragma unroll 4
  for (int64_t i = thread / columns * count + index; index < count && i < terms; i += rows * count)
    sum.add(partials[i]);
  for (int half = rows / 2 * columns; half >= columns; half /= 2) {
    parts[thread] = sum;
    __syncthreads();
    if (thread < half) sum.add(parts[thread + half]);
    __syncthreads();
  }
  if (thread >= columns || index >= count) return;
  if (!is_last) {
    partials[index] = reinterpret_cast<const Partial&>(sum);
    return;
  }
  const DeviceOperand& to = job.operands[kFirstOutput + output];
  const int64_t column = grid::take_digit(index, job.width);
  const int64_t number =
      (job.first_item + index) * job.summed * job.inner + (job.inner > 1 ? column : 0);
  write(to, locate(job, to, number) + column * to.along, sum.high);
}

Access access_of(const plan::Formula& formula, int index) {
  const plan::Operand& given = formula.operands[index];
  if (given.storage != Storage::dense) return Access::number;
  if (given.dtype == (formula.wide ? DType::float64 : DType::float32)) return Access::own;
  if (given.dtype == DType::float32) return Access::float32;
  if (given.dtype == DType::float16) return Access::float16;
  if (given.dtype == DType::bfloat16) return Access::bfloat16;
  return index == kWeight ? Access::other : Access::integer;
}

// The least bits, as an unsigned number, that are not the integer's value in float.
unsigned limit_of(DType dtype) {
  const auto type = static_cast<grid::Stored>(dtype);
  if (type == grid::kBool) return 2;
  const bool is_signed = type <= grid::kI64;
  return size_of(dtype) >= 4 ? math::kLeastRounded : 1U << (8 * size_of(dtype) - is_signed);
}

DeviceOperand operand_of(const plan::Formula& formula, int index) {
  const plan::Operand& given = formula.operands[index];
  DeviceOperand operand = {given.data, given.number, formula.along.strides[index]};
  if (given.storage == Storage::dense) operand.size = static_cast<int>(size_of(given.dtype));
  operand.low = given.low();
  operand.dtype = given.dtype;
  operand.storage = given.storage;
  operand.access = access_of(formula, index);
  if (index != kWeight && plan::is_whole(given.dtype)) operand.limit = limit_of(given.dtype);
  bool is_linear = true;
  __int128_t next = 0;
  for (int i = 0; i < std::ssize(formula.axes); ++i) {
    const plan::SharedAxis& axis = formula.axes[formula.axes.size() - 1 - i];
    const int64_t stride = operand.strides[i] = axis.strides[index];
    is_linear &= i == 0 || stride == next;
    next = __int128_t{stride} * axis.size;
    if (stride != 0) operand.depth = i + 1;
  }
  if (is_linear) operand.depth = 0;
  return operand;
}

FormulaJob job_of(const plan::Formula& formula, const plan::FormulaGrid& grid) {
  plan::check_grid_rank(std::ssize(formula.axes) - 1);
  FormulaJob job{};
  for (int i = 0; i < plan::kOperands; ++i) {
    if (formula.has(i)) job.operands[i] = operand_of(formula, i);
  }
  for (std::size_t i = formula.axes.size(); i-- > 0;)
    job.axes[job.rank++] = plan::divider<int64_t>(formula.axes[i].size);
  job.function = formula.function;
  job.arity = plan::facts(formula.function).arity;
  job.wanted = formula.wanted;
  job.sums = formula.sums;
  job.lanes = plan::divider<int64_t>(grid.lanes);
  job.splits = plan::divider<int64_t>(grid.splits);
  job.width = plan::divider<int64_t>(grid.width);
  job.summed = formula.summed;
  job.inner = formula.inner;
  job.length = formula.along.size;
  job.most_cancellation = formula.most_cancellation;
  job.tail = formula.tail;
  job.keeps_masked = formula.keeps_masked;
  job.sums_along = formula.sums_along;
  job.has_partials = grid.has_partials;
  job.sparse = formula.sparse;
  job.sparse_cols = plan::divider<int64_t>(formula.sparse_cols);
  auto* partials = static_cast<std::byte*>(formula.workspace);
  for (int i = 0; i < plan::kMostArguments; ++i) {
    if ((formula.sums >> i & 1U) == 0) continue;
    job.partials[i] = partials;
    partials += plan::workspace_of(formula) / std::popcount(formula.sums);
  }
  return job;
}

// Whether all the elements of a thread have the same element of an operand.
bool is_steady(const FormulaJob& job, const DeviceOperand& operand) {
  int64_t inside = 1;
  for (int axis = 0; axis < job.rank && inside < job.summed * job.inner; ++axis) {
    inside *= job.axes[axis].value;
    if (operand.strides[axis] != 0 && job.band.value % inside != 0) return false;
  }
  return true;
}

// From one band to the next, only one axis moves on, until it comes to its end.
void plan_steps(FormulaJob& job) {
  int axis = 0;
  int64_t inside = 1;
  for (; axis + 1 < job.rank && job.band.value / inside % job.axes[axis].value == 0; ++axis)
    inside *= job.axes[axis].value;
  const int64_t span = inside * job.axes[axis].value;
  if (span < job.summed * job.inner && axis + 1 < job.rank) job.span = plan::divider<int64_t>(span);
  job.is_near = job.rank <= kNearAxes && job.items * job.summed * job.inner <= INT32_MAX;
  for (int i = 0; i < kNearAxes - 1; ++i)
    job.near_axes[i] = plan::divider<int>(job.is_near && i < job.rank ? job.axes[i].value : 1);
  for (DeviceOperand& operand : job.operands) {
    for (int i = 0; i < kNearAxes; ++i) {
      operand.near_strides[i] = static_cast<int>(operand.strides[i] * operand.size);
      job.is_near &= operand.near_strides[i] == operand.strides[i] * operand.size;
    }
    // It overflows only where no second band exists.
    operand.step = static_cast<int64_t>(__int128_t{job.band.value / inside} *
                                        operand.strides[axis] * operand.size);
    if (operand.access == Access::other) job.span = plan::divider<int64_t>(1);
  }
}

// Gives each operand its place in a warp's shared memory, and its turn to be read.
void plan_stage(const plan::Formula& formula, FormulaJob& job) {
  job.warp_bytes = kListBytes + kFirstsBytes;
  const auto take = [&](int bytes) {
    return std::exchange(job.warp_bytes, job.warp_bytes + bytes);
  };
  for (int i = 0; i < plan::kOperands; ++i) {
    const unsigned output = i < kFirstOutput ? 0 : 1U << (i - kFirstOutput);
    DeviceOperand& operand = job.operands[i];
    if (!formula.has(i) || (output & ~formula.wanted) != 0) continue;
    const bool varies = !is_steady(job, operand);
    if ((i == kWeight || i == kMask) && !varies) continue;
    if (i != kMask) operand.slot = take(kSlotLength * (formula.wide ? 8 : 4));
    if ((output & formula.sums) != 0) operand.totals = take(kWarp * (formula.wide ? 16 : 8));
    if (output != 0) continue;
    job.reads |= 1U << i;
    if (varies) job.varying |= 1U << i;
    if (operand.storage == Storage::sparse) job.sparse_operands |= 1U << i;
    if (i < kWeight && (operand.limit != 0 || (operand.low != 0 && !formula.wide)))
      job.rereads |= 1U << i;
  }
  for (int i = plan::kMostArguments; i-- > 0 && job.is_near;) {
    const Access access = job.operands[i].access;
    const bool may_be_alike = access == Access::own || (formula.wide ? access == Access::float32
                                                                     : access <= Access::bfloat16);
    if ((job.varying >> i & 1U) == 0 || !may_be_alike) continue;
    if (job.alike == 0) job.alike_access = access;
    if (access == job.alike_access) job.alike |= 1U << i;
  }
  // The mask has served before a result is there.
  job.operands[kMask].slot = job.operands[kFirstOutput + std::countr_zero(formula.wanted)].slot;
}

void launch_elements(const plan::Formula& formula, const plan::FormulaGrid& grid,
                     FormulaKernel kernel, FormulaJob& job, Queue queue) {
  if (formula.sums == 0) job.summed = formula.batch;
  job.band = plan::divider<int64_t>(grid.band);
  job.groups = grid.groups;
  job.reach = (kDepth - 1) * grid.band;
  job.leap = kDepth * grid.band * grid.groups;
  job.summing = grid.summing;
  const int64_t each =
      grid.summing == plan::Summing::by_warp ? grid.splits * kWarp : grid.groups * grid.lanes;
  job.threads = job.items * each;
  job.outer = plan::divider<int64_t>(grid.summing == plan::Summing::by_team ? job.items : each);
  plan_steps(job);
  plan_stage(formula, job);
  if (formula.pass == Pass::higher)
    std::tie(job.output, job.direction) =
        plan::two_arguments(formula.orders, formula.closed_form());
  int block = kernel.block;
  while (block > kElementBlock && job.threads < block * multiprocessors(queue.device)) block /= 2;
  if (job.warp_bytes * block / kWarp > kSharedBytes) {
    const int most = allow_most_shared_bytes(kernel.start, queue.device);
    while (job.warp_bytes * block / kWarp > most) block /= 2;
  }
  launch(kernel.start,
         {ceil_div<int64_t>(job.threads, block), block,
          static_cast<std::size_t>(job.warp_bytes * block / kWarp)},
         queue, job);
}

void launch_finish(const plan::Formula& formula, const FormulaJob& job, Queue queue) {
  const auto kernel = plan::with_total_type(
      formula.wide ? DType::float64 : DType::float32, [&]<class T>(T /*element*/) {
        return plan::facts(formula.function).has_axis ? finish_kernel<T, math::PairSum<T>>
                                                      : finish_kernel<T, T>;
      });
  const auto power = [](int64_t value, int most) {
    return static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::min<int64_t>(value, most))));
  };
  const auto add_up = [&](int64_t terms, int64_t count, bool is_last) {
    const int rows = power(ceil_div(terms, 4 * count), kFinishBlock / power(count, 8));
    const int columns = std::max(power(count, 8), kBlock / rows);
    launch(kernel,
           {ceil_div<int64_t>(count, columns), rows * columns, 0, std::popcount(formula.sums)},
           queue, job, terms, count, columns, is_last);
  };
  const int64_t count = job.items * job.width.value;
  int64_t splits = job.splits.value;
  // A few long sums would keep only a few blocks busy.
  if (splits * power(count, 8) > 16 * kFinishBlock) {
    add_up(splits * count, splits / 64 * count, false);
    splits /= 64;
  }
  add_up(splits * count, count, true);
}

// Through a float, a 16-bit CDF would be rounded twice, and its quantile could miss the count.
bool takes_pairs(const plan::Formula& formula, int device) {
  const bool is_short =
      formula.pass == Pass::value && size_of(formula.operands[kFirstOutput].dtype) == 2;
  return !is_short && has_slow_doubles(device);
}

}  // namespace

void run(const plan::Formula& given, Queue queue) {
  const DeviceScope scope(queue.device);
  plan::Formula formula = given;
  formula.wide |= plan::facts(formula.function).iterates && !takes_pairs(formula, queue.device);
  const FormulaKernel kernel = kernel_of(formula, std::make_integer_sequence<int, PLICA_SHARDS>());
  const plan::FormulaGrid grid = plan::grid_of(formula);
  const bool has_axis = plan::facts(formula.function).has_axis;
  FormulaJob job = job_of(formula, grid);
  const int64_t batch = has_axis ? formula.batch : grid.batch;
  for (; job.first_item < batch; job.first_item += grid.batch) {
    job.items = std::min(grid.batch, batch - job.first_item);
    if (has_axis) {
      job.threads = job.items * grid.splits * grid.lanes;
      const int block = grid.lanes > kWarp ? static_cast<int>(grid.lanes) : kBlock;
      launch(kernel.start, {ceil_div<int64_t>(job.threads, block), block}, queue, job);
    } else {
      launch_elements(formula, grid, kernel, job, queue);
    }
    if (grid.has_partials) launch_finish(formula, job, queue);
  }
}

}  // namespace plica::cuda
