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

inline grid::DrawArguments arguments_of(const Draws& draws) {
  check_grid_rank(std::ssize(draws.axes) - 1);
  grid::DrawArguments job{};
  for (std::size_t axis = draws.axes.size(); axis-- > 0; ++job.rank) {
    job.axes[job.rank] = divider<int64_t>(draws.axes[axis].size);
    for (int i = 0; i < grid::kDrawOperands; ++i)
      job.operands[i].strides[job.rank] = draws.axes[axis].strides[i];
  }
  for (int i = 0; i < grid::kDrawOperands; ++i) {
    const Operand& given = draws.operands[i];
    grid::DrawOperand& operand = job.operands[i];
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
