// Lays a GPU's threads over an output. grid/grid.h says how a thread reads the result.
#pragma once

#include <bit>
#include <cstdint>

#include "core/axes.h"
#include "runtime/grid/grid.h"

namespace plica::plan {

// What 32-bit indices serve. It leaves a margin for a last, partly idle block of threads.
inline constexpr int64_t kNarrowLimit = (int64_t{1} << 31) - (1 << 16);

constexpr int64_t piece_size(int64_t element_size) { return grid::kPieceBytes / element_size; }

struct RowAxis {
  int64_t size;
  grid::Position<int64_t> step;
  int64_t in_distance;  // how far one step moves the reads, in elements
};

constexpr RowAxis row_axis(const Axis& axis) {
  return {axis.size, {.in = axis.in_stride, .out = axis.out_stride}, axis.in_stride};
}

// A grid in 64-bit numbers, before its dividers are made.
class Layout {
 public:
  // Rows run along `row`. The pieces hold `piece_size` elements of `element_size` bytes.
  Layout(const void* in, const void* out, int64_t element_size, int64_t piece_size,
         const Axis& row);

  // Adds axes outside those that are there.
  void add(const RowAxis& axis);
  void add(const Axes& axes);

  // Gives neighbouring threads the axis that moves the reads least, if it moves them less than
  // `in_distance`, which is how far one step along a row moves them.
  void interleave(int64_t in_distance, int most_lane_bits = 6);

  // Makes groups of `group` pieces, and an innermost axis whose `x` runs through a group.
  void group_pieces(int64_t group, int lane_bits);

  // Makes the pieces of a row a multiple of `count`.
  void pad_pieces(int64_t count);

  // Has each thread do up to `most` planes of the outermost axis, if enough threads remain. That
  // axis must move no coordinate. Call it last.
  void take_rounds(int64_t most);

  [[nodiscard]] bool is_interleaved() const { return lane_bits_ > 0; }

  // Whether 32-bit indices serve, with room for the kernel to reach `extra` further.
  [[nodiscard]] bool is_narrow(int64_t extra = 0) const;

  // How far from its start the output is written, saturating.
  [[nodiscard]] int64_t out_reach() const;

  template <class Index>
  [[nodiscard]] grid::Grid<Index> grid() const;

 private:
  [[nodiscard]] int64_t pieces() const;
  [[nodiscard]] int64_t threads() const;

  int64_t piece_size_;
  int in_phase_;
  int out_phase_;
  Axis row_;
  int64_t group_ = 1;
  int64_t multiple_ = 1;
  int lane_bits_ = 0;
  grid::Rounds<int64_t> rounds_ = {1, 1, 0, 0};
  detail::InlineVector<RowAxis, kMaxAxes> axes_;  // innermost first
};

// Refuses more axes outside a row than a grid holds.
void check_grid_rank(int64_t outer_axes);

// The sum of the magnitudes of products, saturating far above what 32 bits hold.
int64_t reach(std::initializer_list<std::pair<int64_t, int64_t>> counts_and_steps);

template <class Index>
grid::Divider<Index> divider(int64_t value) {
  using Word = typename grid::Divider<Index>::Word;
  const auto divisor = static_cast<std::uint64_t>(value);
  const auto shift = static_cast<int>(std::bit_width(divisor - 1));
  const __uint128_t excess = (__uint128_t{1} << shift) - divisor;
  return {static_cast<Index>(value), static_cast<Word>((excess << 8 * sizeof(Word)) / divisor + 1),
          shift};
}

}  // namespace plica::plan
