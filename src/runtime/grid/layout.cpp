#include "runtime/grid/layout.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <string>

#include "plica/error.h"

namespace plica::plan {
namespace {

constexpr int64_t kSaturated = int64_t{1} << 40;

// Twice as many as an H100 runs at once.
constexpr int64_t kEnoughThreads = 1 << 19;

int phase(const void* address, int64_t element_size, int64_t piece_size) {
  const auto bytes = reinterpret_cast<std::uintptr_t>(address) % (element_size * piece_size);
  return static_cast<int>(static_cast<int64_t>(bytes) / element_size);
}

// The most lanes that leave at most a quarter of the threads idle.
int lane_bits_for(int64_t size, int most_bits) {
  int bits = most_bits;
  while (3 * (ceil_div(size, int64_t{1} << bits) << bits) > 4 * size) --bits;
  return bits;
}

}  // namespace

int64_t reach(std::initializer_list<std::pair<int64_t, int64_t>> counts_and_steps) {
  int64_t sum = 0;
  for (const auto& [count, step] : counts_and_steps) {
    const __int128_t product = __int128_t{count} * step;
    sum += static_cast<int64_t>(std::min<__int128_t>(std::max(product, -product), kSaturated));
  }
  return sum;
}

void check_grid_rank(int64_t outer_axes) {
  if (outer_axes > grid::kMaxGridAxes) {
    throw ArgumentError("the arrays have " + std::to_string(outer_axes + 1) +
                        " axes that cannot be merged; expected at most " +
                        std::to_string(grid::kMaxGridAxes) + " on a GPU");
  }
}

Layout::Layout(const void* in, const void* out, int64_t element_size, int64_t piece_size,
               const Axis& row)
    : piece_size_(piece_size),
      in_phase_(phase(in, element_size, piece_size)),
      out_phase_(phase(out, element_size, piece_size)),
      row_(row) {}

void Layout::add(const RowAxis& axis) {
  if (axis.size > 1) axes_.push_back(axis);
}

void Layout::add(const Axes& axes) {
  for (std::size_t i = axes.size(); i-- > 0;) add(row_axis(axes[i]));
}

void Layout::interleave(int64_t in_distance, int most_lane_bits) {
  RowAxis* finest = nullptr;
  int64_t least = std::abs(in_distance);
  for (RowAxis& axis : axes_) {
    if (axis.in_distance == 0 || std::abs(axis.in_distance) >= least) continue;
    finest = &axis;
    least = std::abs(axis.in_distance);
  }
  if (finest == nullptr) return;
  std::rotate(axes_.begin(), finest, finest + 1);
  lane_bits_ = lane_bits_for(std::min(axes_[0].size, kSaturated), most_lane_bits);
}

void Layout::group_pieces(int64_t group, int lane_bits) {
  group_ = group;
  lane_bits_ = lane_bits_for(group, lane_bits);
  axes_.push_back({group, {.x = 1}, 0});
  std::rotate(axes_.begin(), axes_.end() - 1, axes_.end());
}

void Layout::pad_pieces(int64_t count) { multiple_ = count; }

void Layout::take_rounds(int64_t most) {
  if (axes_.empty()) return;
  RowAxis& planes = axes_.back();
  const int64_t rounds = std::min(most, threads() / kEnoughThreads);
  if (rounds < 2 || (planes.step.x | planes.step.y | planes.step.z) != 0) return;
  // A thread's pieces must all lie alike between 16-byte boundaries.
  const int64_t multiple = piece_size_ / std::gcd(planes.step.out, piece_size_);
  const int64_t gap = ceil_div(planes.size, rounds * multiple) * multiple;
  if (gap >= planes.size) return;
  rounds_ = {planes.size, gap, gap * planes.step.in, gap * planes.step.out};
  planes.size = gap;
  planes.step.plane = 1;
}

int64_t Layout::pieces() const {
  const bool same_phase = std::ranges::all_of(
      axes_, [this](const RowAxis& axis) { return axis.step.out % piece_size_ == 0; });
  const int64_t lead = same_phase ? out_phase_ : piece_size_ - 1;
  return ceil_div(row_.size + lead, piece_size_ * group_ * multiple_) * multiple_;
}

int64_t Layout::threads() const {
  int64_t count = pieces();
  for (const RowAxis& axis : axes_) {
    count *= &axis == axes_.data() ? ceil_div(axis.size, int64_t{1} << lane_bits_) : axis.size;
  }
  // With more than 8 lanes, threads take pieces four at a time.
  return (lane_bits_ > 3 ? ceil_div<int64_t>(count, 4) * 4 : count) << lane_bits_;
}

int64_t Layout::out_reach() const {
  int64_t sum = reach({{row_.size, row_.out_stride}});
  for (const RowAxis& axis : axes_) sum += reach({{axis.size - 1, axis.step.out}});
  return sum;
}

bool Layout::is_narrow(int64_t extra) const {
  const int64_t length = row_.size + piece_size_ * group_ * multiple_;
  const int64_t later_rounds = (rounds_.planes - 1) / rounds_.gap;
  int64_t in = extra + reach({{length, row_.in_stride}, {later_rounds, rounds_.in_step}});
  int64_t out = reach({{length, row_.out_stride}, {later_rounds, rounds_.out_step}});
  for (const RowAxis& axis : axes_) {
    const int64_t size = axis.size + (&axis == axes_.data() ? (1 << lane_bits_) - 1 : 0);
    in += reach({{size - 1, axis.step.in}});
    out += reach({{size - 1, axis.step.out}});
  }
  return std::max({in, out, length, threads(), 4 * rounds_.planes}) < kNarrowLimit;
}

template <class Index>
grid::Grid<Index> Layout::grid() const {
  check_grid_rank(std::ssize(axes_));
  const auto index = [](int64_t value) { return static_cast<Index>(value); };
  grid::Grid<Index> grid{};
  grid.threads = index(threads());
  grid.length = index(row_.size);
  grid.in_step = index(row_.in_stride);
  grid.out_step = index(row_.out_stride);
  grid.in_phase = in_phase_;
  grid.out_phase = out_phase_;
  grid.lane_bits = lane_bits_;
  grid.lane_extent = index(axes_.empty() ? 1 : axes_[0].size);
  grid.pieces = divider<Index>(pieces());
  grid.rounds = {index(rounds_.planes), index(rounds_.gap), index(rounds_.in_step),
                 index(rounds_.out_step)};
  grid.rank = static_cast<int>(axes_.size());
  grid.axes[0].extent = divider<Index>(1);
  for (int i = 0; i < grid.rank; ++i) {
    const auto& [size, step, in_distance] = axes_[i];
    grid.axes[i] = {divider<Index>(i == 0 ? ceil_div(size, int64_t{1} << lane_bits_) : size),
                    {index(step.in), index(step.out), index(step.y), index(step.x), index(step.z),
                     index(step.plane)}};
  }
  return grid;
}

template grid::Grid<std::int32_t> Layout::grid() const;
template grid::Grid<int64_t> Layout::grid() const;

bool& prefers_wide_indices() {
  thread_local bool prefers = false;
  return prefers;
}

}  // namespace plica::plan
