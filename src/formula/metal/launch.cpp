#include "runtime/metal/launch.h"
#include "formula/layout.h"
#include "formula/metal/kernel_name.h"
#include "formula/metal/threads.h"

namespace plica::metal {
namespace {

static_assert(grid::kWeightArray == plan::kWeight && grid::kMaskArray == plan::kMask &&
              grid::kOutputArray == plan::kFirstOutput && grid::kPartialsArray == plan::kOperands);

grid::FormulaArguments arguments_of(const plan::Formula& formula, const plan::FormulaGrid& layout) {
  plan::check_grid_rank(std::ssize(formula.axes) - 1);
  grid::FormulaArguments job{};
  for (std::size_t axis = formula.axes.size(); axis-- > 0; ++job.rank) {
    job.axes[job.rank] = plan::divider<int64_t>(formula.axes[axis].size);
    for (int i = 0; i < plan::kOperands; ++i)
      job.operands[i].strides[job.rank] = formula.axes[axis].strides[i];
  }
  for (int i = 0; i < plan::kOperands; ++i) {
    const plan::Operand& given = formula.operands[i];
    grid::FormulaOperand& operand = job.operands[i];
    operand.along = formula.along.strides[i];
    operand.number = {math::to_bits(given.number)};
    operand.low = given.low();
    operand.type = static_cast<grid::Stored>(given.dtype);
    operand.is_present = formula.has(i);
    operand.is_number = given.storage == plan::Storage::number;
  }
  const plan::FunctionFacts& facts = plan::facts(formula.function);
  job.inner = plan::divider<int64_t>(formula.inner);
  job.splits = plan::divider<int64_t>(layout.splits);
  job.width = plan::divider<int64_t>(layout.width);
  job.summed = formula.summed;
  job.length = formula.along.size;
  job.wanted = formula.wanted;
  job.sums = formula.sums;
  job.wide = formula.wide;
  job.tail = {math::to_bits(static_cast<double>(formula.tail))};
  job.weighs = facts.reduces || !facts.has_axis;
  job.keeps_masked = formula.keeps_masked;
  job.sums_along = formula.sums_along;
  job.has_partials = layout.has_partials;
  return job;
}

}  // namespace

void run(const plan::Formula& formula, Launches& launches) {
  const plan::FormulaGrid layout =
      formula.sums == 0 ? plan::FormulaGrid{1, 1, formula.batch, 1, false} : plan::grid_of(formula);
  grid::FormulaArguments job = arguments_of(formula, layout);
  std::array<const void*, grid::kMostArrays> arrays{};
  for (int i = 0; i < plan::kOperands; ++i) {
    if (formula.operands[i].storage == plan::Storage::dense) arrays[i] = formula.operands[i].data;
  }
  arrays.back() = formula.workspace;
  const double terms =
      std::ceil(static_cast<double>(formula.summed) / static_cast<double>(layout.splits)) *
      static_cast<double>(formula.along.size);
  const plan::FunctionFacts& facts = plan::facts(formula.function);
  const double each =
      facts.iterates ? 0x1p16 : (formula.wide || facts.value_in_double ? 0x1p13 : 0x1p9);
  for (; job.first_item < formula.batch; job.first_item += layout.batch) {
    job.items = std::min(layout.batch, formula.batch - job.first_item);
    job.grid.threads = job.items * layout.splits * formula.inner;
    list_with(launches, kernel_name(formula.function, formula.pass), job, terms * each, arrays);
    job.grid.threads = job.items * layout.width;
    if (layout.has_partials)
      list_with(launches, "sum_over", job, kStepsOfCopy * static_cast<double>(layout.splits),
                arrays);
  }
}

}  // namespace plica::metal
