// The launches of a GPU's draws. `launch(step, arguments)` must start that step's thread routine.
#pragma once

#include "runtime/grid/layout.h"
#include "sampler/plan.h"
#include "sampler/threads.h"

namespace plica::plan {

static_assert(grid::kDrawIndex == kIndex && grid::kDrawWeight == kWeight &&
              grid::kDrawKey == kKey && grid::kDrawOutput == kFirstOutput &&
              grid::kDrawTotals == kOperands && grid::kPartsOfTotal == math::kTotalParts);

// Only shares take more than the first.
enum class DrawStep : std::uint8_t { draw, merge, finish };

inline std::array<void*, kOperands + 1> arrays_of(const Draws& draws) {
  std::array<void*, kOperands + 1> arrays{};
  for (int i = 0; i < kOperands; ++i) {
    if (draws.operands[i].storage == Storage::dense) arrays[i] = draws.operands[i].data;
  }
  arrays.back() = draws.workspace;
  return arrays;
}

inline bool is_narrow(const Draws& draws) {
  int64_t most = std::max(draws.count, draws.along.size);
  for (int i = 0; i < grid::kDrawOperands; ++i) {
    int64_t sum = reach({{draws.along.size, draws.along.strides[i]}});
    for (const SharedAxis& axis : draws.axes) sum += reach({{axis.size, axis.strides[i]}});
    most = std::max(most, sum);
  }
  return most < kNarrowLimit;
}

inline grid::DrawArguments arguments_of(const Draws& draws) {
  check_grid_rank(std::ssize(draws.axes) - 1);
  grid::DrawArguments job{};
  job.is_narrow = is_narrow(draws);
  job.has_one_key = std::ranges::all_of(
      draws.axes, [](const SharedAxis& axis) { return axis.strides[kKey] == 0; });
  for (std::size_t axis = draws.axes.size(); axis-- > 1; ++job.inner_axes) {
    job.axes[job.inner_axes] = divider<int64_t>(draws.axes[axis].size);
    if (job.is_narrow) job.narrow_axes[job.inner_axes] = divider<int>(draws.axes[axis].size);
    for (int i = 0; i < grid::kDrawOperands; ++i)
      job.operands[i].strides[job.inner_axes] = draws.axes[axis].strides[i];
  }
  for (int i = 0; i < grid::kDrawOperands; ++i) {
    const Operand& given = draws.operands[i];
    grid::DrawOperand& operand = job.operands[i];
    if (!draws.axes.empty()) operand.outermost = draws.axes[0].strides[i];
    operand.along = draws.along.strides[i];
    operand.number = std::bit_cast<std::uint64_t>(given.number);
    operand.high = static_cast<float>(given.number);
    operand.low = given.low();
    operand.type = static_cast<grid::Stored>(given.dtype);
    operand.is_number = given.storage == Storage::number;
  }
  std::ranges::copy(draws.key, job.key);
  job.key_words = draws.key_words;
  job.key_stride = draws.key_stride;
  job.length = draws.along.size;
  job.wanted = draws.wanted;
  job.wide = draws.wide;
  job.grid.threads = draws.count;
  return job;
}

template <class Launch>
void launch_draws(const Draws& draws, const Launch& launch) {
  grid::DrawArguments job = arguments_of(draws);
  if (facts(draws.sampler).along != Along::shares) return launch(DrawStep::draw, job);
  const int64_t length = draws.along.size;
  const int64_t most = rows_at_once(draws.count, length);
  job.pitch = (length - 1) / kFanIn + 1;
  for (; job.first_row < draws.count; job.first_row += most) {
    const auto start = [&](DrawStep step, int64_t entries, int64_t lanes) {
      job.length = entries;
      job.lanes = divider<int64_t>(lanes);
      job.grid.threads = std::min(most, draws.count - job.first_row) * lanes;
      launch(step, job);
    };
    start(DrawStep::draw, length, job.pitch);
    while (job.lanes.value > 1)
      start(DrawStep::merge, job.lanes.value, (job.lanes.value - 1) / kFanIn + 1);
    start(DrawStep::finish, length, length);
  }
}

}  // namespace plica::plan
