// Cuts a filter into the tiles of staged_kernels.cuh.
#include <bit>
#include <optional>

#include "runtime/cuda/launch.cuh"
#include "window/local_filter/launch.h"
#include "window/local_filter/staged_kernels.cuh"

namespace plica::cuda {
namespace {

using plan::Filter;
using plan::WindowAxis;

// Every card has this much for a block.
constexpr int kMostSharedBytes = 64 << 10;

struct Tiling {
  int64_t height;  // in threads
  int64_t width;
  int64_t pieces;
  int64_t pitch;
  int64_t pixels;

  [[nodiscard]] int64_t warps() const { return ceil_div<int64_t>(height * width, kWarp); }
};

// The rows of threads that a column of tiles has, for each first row.
int64_t thread_rows(const Filter& job) {
  return ceil_div<int64_t>(ceil_div(job.extent(1), job.axes[1].dilation), kPositionsEach);
}

int64_t reading_rows(const Filter& job) {
  return job.axes[1].kernel + (job.extent(1) > job.axes[1].dilation ? kPositionsEach - 1 : 0);
}

int64_t pieces_of(const Filter& job) {
  return std::max<int64_t>(ceil_div<int64_t>(job.channels * size_of(job.dtype), grid::kPieceBytes),
                           1);
}

// They share out the channels. For the weights they share out the readings, if the channels do not
// fit at once, and so must be staged anew for each few.
int64_t blocks_of_a_tile(const Filter& job, const Tiling& tiling) {
  const int64_t parts = ceil_div(pieces_of(job), tiling.pieces);
  if (job.finds != Filter::Finds::weights || parts == 1) return parts;
  const int at_once =
      job.dtype == DType::float64 ? kReadingsAtOnce<double> : kReadingsAtOnce<float>;
  return ceil_div<int64_t>(reading_rows(job) * job.axes[2].kernel, at_once);
}

// Roughly, in instructions. The terms are those of the disassembly.
double cost_of(const Filter& job, const Tiling& tiling) {
  const int64_t readings = reading_rows(job) * job.axes[2].kernel;
  const int64_t parts = ceil_div(pieces_of(job), tiling.pieces);
  const bool stages_again = job.finds == Filter::Finds::weights && parts > 1;
  const int64_t stagings = stages_again ? ceil_div<int64_t>(readings, kReadingsAtOnce<float>) : 1;
  const int64_t staged =
      tiling.pixels + (stagings - 1) * tiling.height * kPositionsEach * tiling.pitch;
  const int64_t each = tiling.warps() * (readings * (14 + 9 * tiling.pieces) + 200) +
                       staged * (2 + tiling.pieces) / 2;
  const int64_t tiles =
      ceil_div(thread_rows(job), tiling.height) * ceil_div(job.extent(2), tiling.width);
  // A narrow tile reads parts of sectors, and a small one leaves too few warps to hide any waiting.
  return static_cast<double>(each * parts * tiles) * (1 + 8 / static_cast<double>(tiling.width)) *
         (1 + 3 / static_cast<double>(tiling.warps()));
}

// The tallest tile that fits, if any does.
std::optional<Tiling> tiling_of(const Filter& job, int64_t width, int64_t pieces) {
  const auto& [depth, rows, cols] = job.axes;
  const int64_t pitch = width + (cols.kernel - 1) * cols.dilation;
  const int64_t pixel_rows = kMostSharedBytes / grid::kPieceBytes / pieces / pitch;
  const int64_t most =
      std::min((pixel_rows - (rows.kernel - 1)) / kPositionsEach, kStagedThreads / width);
  if (most < 1) return {};
  const int64_t height = even_block(thread_rows(job), most);
  return Tiling{height, width, pieces, pitch, (height * kPositionsEach + rows.kernel - 1) * pitch};
}

std::optional<Tiling> best_tiling(const Filter& job) {
  // The filter has a total in a register for each channel that is staged.
  const int64_t in_registers = size_of(job.dtype) == 2 ? 2 : 4;
  const int64_t most_pieces =
      std::min(pieces_of(job), job.finds == Filter::Finds::weights ? 16 : in_registers);
  std::optional<Tiling> best;
  for (int64_t pieces = std::bit_ceil<std::uint64_t>(most_pieces); pieces > 0; pieces /= 2) {
    for (const int64_t widest : {kStagedThreads, 136, 68, 34, 17, 8}) {
      const std::optional<Tiling> tiling =
          tiling_of(job, even_block(job.extent(2), widest), pieces);
      if (tiling && (!best || cost_of(job, *tiling) < cost_of(job, *best))) best = tiling;
    }
  }
  return best;
}

// In the order of the taps. The adjoint takes those of a row backwards.
void list_readings(const Filter& job, const Tiling& tiling, StagedFilter& staged) {
  const auto& [depth, rows, cols] = job.axes;
  const auto [deep, down, across] = job.weights.strides;
  std::ranges::fill(staged.table, Reading{0, {}, {kNoTap, kNoTap}});
  for (int64_t turn = 0; turn < reading_rows(job); ++turn) {
    const int64_t row = staged.is_adjoint ? reading_rows(job) - 1 - turn : turn;
    for (int64_t col = 0; col < cols.kernel; ++col) {
      Reading& reading = staged.table[staged.readings++];
      reading.pixel =
          static_cast<int>((row * tiling.pitch + col * cols.dilation) * grid::kPieceBytes);
      for (int i = 0; i + rows.kernel <= reading_rows(job); ++i) {
        if (row < i || row - i >= rows.kernel) continue;
        const int64_t y = staged.is_adjoint ? rows.kernel - 1 - (row - i) : row - i;
        const int64_t x = staged.is_adjoint ? cols.kernel - 1 - col : col;
        int64_t weight = y * rows.tap_stride + x * cols.tap_stride + i * rows.dilation * down;
        if (staged.is_adjoint)
          weight += (rows.padding - y * rows.dilation) * down +
                    (cols.padding - x * cols.dilation) * across;
        reading.weights[i] = static_cast<int>(weight);
        reading.bits[i] = 1U << y | 1U << (kMostStagedKernel + x);
      }
    }
  }
}

StagedFilter staged_of(const Filter& job, const Tiling& tiling) {
  const bool is_adjoint = job.finds == Filter::Finds::image;
  const auto divider = [](int64_t value) { return plan::divider<int>(value); };
  const auto axis = [&](int i, int64_t tile, int64_t count) {
    const WindowAxis& each = job.axes[i];
    const int64_t origin =
        is_adjoint ? each.padding - (each.kernel - 1) * each.dilation : -each.padding;
    return StagedAxis{static_cast<int>(is_adjoint ? each.windows : each.size),
                      static_cast<int>(job.extent(i)),
                      static_cast<int>(origin),
                      static_cast<int>(each.kernel),
                      static_cast<int>(each.padding),
                      static_cast<int>(each.overhang()),
                      static_cast<int>(each.tap_stride),
                      divider(each.dilation),
                      divider(tile),
                      divider(ceil_div(count, tile))};
  };
  const plan::FilterArray& in = is_adjoint ? job.filtered : job.image;
  const int64_t size = size_of(job.dtype);
  const int64_t spacing = job.axes[1].dilation;
  const int64_t offsets = (in.batch_stride | in.strides[1] | in.strides[2] | job.channels) * size |
                          reinterpret_cast<std::intptr_t>(in.data);
  StagedFilter staged = {
      .rows = axis(1, tiling.height, thread_rows(job)),
      .cols = axis(2, tiling.width, job.extent(2)),
      .mode = is_adjoint ? grid::kZeros : static_cast<grid::Padding>(job.mode),
      .folded = is_adjoint ? static_cast<grid::Padding>(job.mode) : grid::kZeros,
      .is_adjoint = is_adjoint,
      .staged = plan::strides_of<int>(in, job),
      .weights = plan::strides_of<int>(job.weights, job),
      .others = plan::strides_of<int>(is_adjoint ? job.image : job.filtered, job),
      .channels = static_cast<int>(job.channels),
      .pieces = static_cast<int>(tiling.pieces),
      .pixels = static_cast<int>(tiling.pixels),
      .pitch = divider(tiling.pitch),
      .has_whole_pieces = in.channel_stride == 1 && offsets % grid::kPieceBytes == 0,
      .parts = divider(blocks_of_a_tile(job, tiling)),
      .first_rows = divider(std::min(spacing, job.extent(1))),
      .groups = divider(job.groups)};
  list_readings(job, tiling, staged);
  return staged;
}

template <class T, int Pieces>
void launch_staged(const Filter& job, const Tiling& tiling, Queue queue) {
  const StagedFilter staged = staged_of(job, tiling);
  using Border = StagedBorder<typename grid::Sum<T>::Total, Pieces * grid::Piece<T>::kSize>;
  const Shape shape = {job.batch * job.groups * staged.rows.tiles.value * staged.first_rows.value *
                           staged.cols.tiles.value * staged.parts.value,
                       static_cast<int>(tiling.warps() * kWarp),
                       std::max<std::size_t>(tiling.pieces * tiling.pixels * grid::kPieceBytes,
                                             staged.folded == grid::kZeros ? 0 : sizeof(Border))};
  const auto kernel = job.finds == Filter::Finds::weights ? staged_weights_kernel<T, Pieces>
                                                          : staged_filter_kernel<T, Pieces>;
  const DeviceScope scope(queue.device);
  check(
      cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, kMostSharedBytes));
  const auto [in, out, by] = job.arrays<T>();
  launch(kernel, shape, queue, staged, in, out, by);
}

}  // namespace

bool run_if_staged(const Filter& job, Queue queue) {
  const auto& [depth, rows, cols] = job.axes;
  if (!job.has_unit_strides() || !depth.is_unit() ||
      reading_rows(job) * cols.kernel > kMostReadings ||
      std::max(rows.kernel, cols.kernel) > kMostStagedKernel || !plan::is_narrow(job)) {
    return false;
  }
  const std::optional<Tiling> tiling = best_tiling(job);
  if (!tiling) return false;
  plan::with_summed_float(job.dtype, [&]<class T>(T) {
    if (tiling->pieces == 1) return launch_staged<T, 1>(job, *tiling, queue);
    if (tiling->pieces == 2) return launch_staged<T, 2>(job, *tiling, queue);
    launch_staged<T, sizeof(T) == 2 ? 2 : 4>(job, *tiling, queue);
  });
  return true;
}

}  // namespace plica::cuda
