#include <algorithm>
#include <bit>

#include "formula/cuda/operands.cuh"
#include "plica/math/catalogue/tiers.h"
#include "runtime/cuda/launch.cuh"

namespace plica::cuda {
namespace {

constexpr int kFinishBlock = 1024;
constexpr int kSharedBytes = 48 << 10;  // what a block gets without asking

#define PLICA_FINDER(name, ...) kernel_in_shard<shard_of(Function::name)>,
constexpr std::array kKernelFinders = {PLICA_FORMULAS(PLICA_FINDER)};

// Adds up the splits' partial sums. The block's rows take the splits in turn, and `columns` threads
// of each row take neighbouring sums. blockIdx.y counts the summed outputs.
template <class T, class Partial>
__global__ void __launch_bounds__(kFinishBlock)
    finish_kernel(const __grid_constant__ FormulaJob job, int columns) {
  __shared__ math::PairSum<T> parts[kFinishBlock];
  const int output = static_cast<int>(__fns(job.sums, 0, static_cast<int>(blockIdx.y) + 1));
  const int thread = static_cast<int>(threadIdx.x);
  const int rows = static_cast<int>(blockDim.x) / columns;
  const int64_t count = job.items * job.width.value;
  int64_t index = int64_t{blockIdx.x} * columns + thread % columns;
  math::PairSum<T> sum = {};
#pragma unroll 4
  for (int64_t split = thread / columns; index < count && split < job.splits.value; split += rows)
    sum.add(static_cast<const Partial*>(job.partials[output])[split * count + index]);
  for (int half = rows / 2 * columns; half >= columns; half /= 2) {
    parts[thread] = sum;
    __syncthreads();
    if (thread < half) sum.add(parts[thread + half]);
    __syncthreads();
  }
  if (thread >= columns || index >= count) return;
  const DeviceOperand& to = job.operands[kFirstOutput + output];
  const int64_t column = grid::take_digit(index, job.width);
  const int64_t number =
      (job.first_item + index) * job.summed * job.inner + (job.inner > 1 ? column : 0);
  write(to, locate(job, to, number).offset + column * to.along, sum.high);
}

DeviceOperand operand_of(const plan::Formula& formula, int index) {
  const plan::Operand& given = formula.operands[index];
  DeviceOperand operand = {given.data, given.number, formula.along.strides[index]};
  operand.dtype = given.dtype;
  operand.storage = given.storage;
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
  operand.is_own = given.storage != Storage::number &&
                   given.dtype == (formula.wide ? DType::float64 : DType::float32);
  operand.is_direct =
      operand.is_own && given.storage == Storage::dense && is_linear && operand.strides[0] == 1;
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
  job.wanted = formula.wanted;
  job.sums = formula.sums;
  job.lanes = plan::divider<int64_t>(grid.lanes);
  job.splits = plan::divider<int64_t>(grid.splits);
  job.width = plan::divider<int64_t>(grid.width);
  job.summed = formula.summed;
  job.inner = formula.inner;
  job.length = formula.along.size;
  job.most_cancellation = formula.most_cancellation;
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

// Whether all the runs of a thread read the same elements of an operand.
bool is_steady(const FormulaJob& job, const DeviceOperand& operand) {
  int64_t inside = 1;
  for (int axis = 0; axis < job.rank && inside < job.summed * job.inner; ++axis) {
    inside *= job.axes[axis].value;
    if (operand.strides[axis] != 0 && job.jump % inside != 0) return false;
  }
  return true;
}

// Gives each operand its place in a warp's shared memory, and its turn to be read.
void plan_stage(const plan::Formula& formula, FormulaJob& job) {
  job.warp_bytes = kListBytes;
  const auto take = [&](int bytes) {
    return std::exchange(job.warp_bytes, job.warp_bytes + bytes);
  };
  for (int i = 0; i < plan::kOperands; ++i) {
    const unsigned bit = i < kFirstOutput ? 0 : 1U << (i - kFirstOutput);
    if (!formula.has(i) || (bit & ~formula.wanted) != 0) continue;
    DeviceOperand& operand = job.operands[i];
    operand.slot = take(kSlotBytes);
    operand.is_direct &= job.jump % (formula.wide ? 2 : kRun) == 0;
    operand.is_column = operand.is_own && operand.storage == Storage::dense &&
                        operand.strides[0] == 0 && job.axes[0].value % kRun == 0;
    if ((bit & formula.sums) != 0) operand.totals = take(kWarp * kRun * (formula.wide ? 16 : 8));
    if (i < kFirstOutput) job.reads[job.read_count++] = i;
  }
  // The copies that run in the background start first.
  int* const end = job.reads + job.read_count;
  int* const steady =
      std::partition(job.reads, end, [&](int i) { return !is_steady(job, job.operands[i]); });
  std::partition(job.reads, steady, [&](int i) { return job.operands[i].is_direct; });
  job.varying = static_cast<int>(steady - job.reads);
}

void launch_elements(const plan::Formula& formula, FormulaKernel kernel, FormulaJob& job,
                     Queue queue) {
  if (formula.sums == 0) job.summed = formula.batch;
  job.jump = job.splits.value * (job.inner > 1 ? job.inner : job.lanes.value * kRun);
  plan_stage(formula, job);
  const auto is_taken = [](int order) { return order > 0; };
  const plan::Orders& orders = formula.orders;
  job.direction = static_cast<int>(std::ranges::find_if(orders, is_taken) - orders.begin());
  job.output =
      static_cast<int>(orders.rend() - std::find_if(orders.rbegin(), orders.rend(), is_taken)) - 1;
  const int block = kElementBlock / (job.warp_bytes * kElementBlock / kWarp > kSharedBytes ? 2 : 1);
  launch(kernel,
         {ceil_div<int64_t>(job.threads, block), block,
          static_cast<std::size_t>(job.warp_bytes * block / kWarp)},
         queue, job);
}

void launch_finish(const plan::Formula& formula, const FormulaJob& job, Queue queue) {
  const int64_t count = job.items * job.width.value;
  const auto power = [](int64_t value, int most) {
    return static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::min<int64_t>(value, most))));
  };
  const int rows = power(ceil_div<int64_t>(job.splits.value, 4), kFinishBlock / power(count, 8));
  const int columns = std::max(power(count, 8), kBlock / rows);
  const auto kernel = plan::with_total_type(
      formula.wide ? DType::float64 : DType::float32, [&]<class T>(T /*element*/) {
        return plan::facts(formula.function).has_axis ? finish_kernel<T, math::PairSum<T>>
                                                      : finish_kernel<T, T>;
      });
  launch(kernel,
         {ceil_div<int64_t>(count, columns), rows * columns, 0, std::popcount(formula.sums)}, queue,
         job, columns);
}

}  // namespace

void run(const plan::Formula& formula, Queue queue) {
  const DeviceScope scope(queue.device);
  const FormulaKernel kernel = kKernelFinders[static_cast<std::size_t>(formula.function)](
      formula.function, formula.pass, formula.wide);
  const plan::FormulaGrid grid = plan::grid_of(formula);
  const bool has_axis = plan::facts(formula.function).has_axis;
  FormulaJob job = job_of(formula, grid);
  const int64_t batch = has_axis ? formula.batch : grid.batch;
  for (; job.first_item < batch; job.first_item += grid.batch) {
    job.items = std::min(grid.batch, batch - job.first_item);
    job.threads = job.items * grid.splits * grid.lanes;
    if (has_axis) {
      const int block = grid.lanes > kWarp ? static_cast<int>(grid.lanes) : kBlock;
      launch(kernel, {ceil_div<int64_t>(job.threads, block), block}, queue, job);
    } else {
      launch_elements(formula, kernel, job, queue);
    }
    if (grid.has_partials) launch_finish(formula, job, queue);
  }
}

}  // namespace plica::cuda
