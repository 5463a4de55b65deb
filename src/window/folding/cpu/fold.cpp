// Sums a tile of the image at a time, in a buffer that stays in the cache.
//
// A tile's rows lie one window stride apart, so that they share their taps, and each tap adds whole
// runs of neighbouring windows. For the same reason the buffer may hold a row sorted by position
// modulo the stride, to be interleaved at the end.
#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "core/dtype.h"
#include "core/float_mode.h"
#include "runtime/cpu/parallel.h"
#include "window/folding/cpu/converted_sums.h"
#include "window/folding/cpu/runs_of_terms.h"
#include "window/plan.h"

namespace plica::cpu {
namespace {

using plan::Axis;
using plan::WindowAxis;

constexpr int64_t kBufferBytes = 65536;
constexpr int64_t kPreferredBytes = 16384;  // half of a first-level cache

// Fewer taps are too few to add a window at a time.
constexpr int64_t kShortestWindow = 8;

// The weight of a mean that has none.
constexpr float kFloatOne = 1;
constexpr double kDoubleOne = 1;

// An axis's segments. The usual axis is its own, and allocates nothing.
struct Segments {
  plan::Segment own;
  std::vector<plan::Segment> others;

  Segments(const WindowAxis& axis, PaddingMode mode) : own{axis} {
    if (mode == PaddingMode::zeros && axis.shift == 0) return;
    others = plan::segments_of(axis, mode);
    own = others.front();
    others.erase(others.begin());
  }

  // For positions one stride apart.
  template <class Visit>
  void for_each_run(Range targets, const Visit& visit) const {
    cpu::for_each_run(own, targets, Landing::strides_apart, true, visit);
    for (const plan::Segment& each : others)
      cpu::for_each_run(each, targets, Landing::strides_apart, true, visit);
  }
};

struct Tiling {
  bool by_tap;     // a run is one tap of many windows, else many taps of one window
  int64_t phases;  // by how many the buffer's rows are sorted
  int64_t width;
  int64_t height;
  int64_t layers;
};

Tiling choose_tiling(const plan::Fold& fold, const Axis& planes, int64_t total_size) {
  const WindowAxis& cols = fold.cols;
  const int64_t capacity = kBufferBytes / total_size;
  Tiling tiling{};
  const bool windows_lie_whole =
      cols.kernel > 1 && std::abs(cols.tap_stride) < std::abs(cols.window_stride);
  const bool taps_are_few = cols.kernel < kShortestWindow && cols.kernel < cols.windows;
  const bool windows_are_few = cols.windows < kShortestWindow && cols.kernel >= 4 * cols.windows;
  tiling.by_tap = cols.windows > 1 && !windows_are_few &&
                  cols.stride <= std::min(cols.size, capacity / 8) &&
                  (!windows_lie_whole || taps_are_few);
  tiling.phases = tiling.by_tap ? cols.stride : 1;
  const int64_t depth = ceil_div(cols.size, tiling.phases);
  const int64_t preferred =
      std::max<int64_t>(kPreferredBytes / total_size, std::min(64 * tiling.phases, capacity));
  // Where the rows lie side by side in the image, a tile is tall enough to be written by squares.
  const bool rows_are_finer = std::abs(fold.rows.image_stride) < std::abs(cols.image_stride);
  const int64_t least_height =
      rows_are_finer ? std::min<int64_t>(ceil_div(fold.rows.size, fold.rows.stride), 128) : 1;
  tiling.width = even_block(depth, preferred / tiling.phases / least_height) * tiling.phases;
  tiling.height = even_block(ceil_div(fold.rows.size, fold.rows.stride), preferred / tiling.width);
  tiling.layers = even_block(planes.size, preferred / (tiling.width * tiling.height));
  return tiling;
}

// An axis of the terms, the totals and the weights.
struct Step {
  int64_t size;
  int64_t terms;
  int64_t totals;
  int64_t weights;
};

constexpr Step kOne = {1, 0, 1, 0};

// A tile lies in one slice of the depth.
struct Tile {
  int64_t z;
  const std::byte* columns;
  std::byte* image;
  Axis planes;
  int64_t first_row;
  int64_t height;
  Range cols;
  Ahead anchor;
};

// Exact for a tile that starts a whole number of windows, or less than one, from the last.
void advance(Ahead& anchor, const WindowAxis& axis, int64_t position, int64_t size,
             int64_t out_size) {
  const int64_t window = floor_div(position + axis.padding, axis.stride);
  anchor.in = stepped(anchor.in, window, axis.window_stride, size);
  anchor.in =
      stepped(anchor.in, position + axis.padding - window * axis.stride, axis.tap_stride, size);
  anchor.out = stepped(anchor.out, position, axis.image_stride, out_size);
}

class TileSummer {
 public:
  TileSummer(const plan::Fold& fold, const std::array<Segments, 3>& segments,
             const Summation& summation, const Tiling& tiling)
      : fold_(fold),
        depth_(fold.depth),
        rows_(fold.rows),
        cols_(segments[2].own.axis),
        segments_(segments),
        size_(plan::facts(fold.dtype).size),
        out_size_(plan::facts(fold.result_dtype()).size),
        summation_(summation),
        tiling_(tiling),
        per_phase_(tiling.width / tiling.phases),
        weights_(static_cast<const std::byte*>(fold.weight)) {}

  void run(const Tile& tile, Ahead ahead) {
    if (tile.height <= 0) return;
    ahead_ = ahead;
    const int64_t count = tile.planes.size * tile.height * tiling_.width;
    std::memset(totals_, 0, count * summation_.total_size);
    add_slices(tile, tile.columns, tile.planes, totals_);
    if (fold_.reduce != Reduce::sum && summation_.divide != nullptr) divide(tile);
    if (summation_.totals_are_results) return write(tile, totals_);
    summation_.finish(totals_, results_, count, fold_.result_dtype());
    write(tile, results_);
  }

 private:
  // The rows of a tile that one row of taps reaches. Without terms, the weights are summed.
  struct Rows {
    const std::byte* terms;
    int64_t terms_offset;
    int64_t weights_offset;
    std::byte* totals;
    Step rows;
    Step planes;
  };

  // All planes have the same weights.
  void divide(const Tile& tile) {
    const int64_t count = tile.height * tiling_.width;
    std::memset(results_, 0, count * summation_.total_size);
    add_slices(tile, nullptr, plan::kUnitAxis, results_);
    for (int64_t plane = 0; plane < tile.planes.size; ++plane) {
      summation_.divide(totals_ + plane * count * summation_.total_size, results_, count);
    }
  }

  void add_slices(const Tile& tile, const std::byte* terms, const Axis& planes,
                  std::byte* totals) const {
    segments_[0].for_each_run({tile.z, tile.z + 1}, [&](const RunOfTerms& run) {
      for (int64_t window = run.window; window < run.window + run.count; ++window) {
        add_rows(tile, {terms,
                        run.tap * depth_.tap_stride + window * depth_.window_stride,
                        run.tap * depth_.weight_stride,
                        totals,
                        {},
                        {planes.size, planes.in_stride, tile.height * tiling_.width, 0}});
      }
    });
  }

  void add_rows(const Tile& tile, const Rows& all) const {
    const Range targets = {tile.first_row, tile.first_row + (tile.height - 1) * rows_.stride + 1};
    segments_[1].for_each_run(targets, [&](const RunOfTerms& run) {
      Rows some = all;
      some.terms_offset += run.tap * rows_.tap_stride + run.window * rows_.window_stride;
      some.weights_offset += run.tap * rows_.weight_stride;
      some.totals += summation_.total_size * tiling_.width *
                     quotient(run.position - tile.first_row, rows_.stride);
      // Rows that land on the same one go singly, to keep their order.
      const int64_t at_once = run.direction == 0 ? 1 : run.count;
      some.rows = {at_once, rows_.window_stride, run.direction * tiling_.width, 0};
      for (int64_t done = 0; done < run.count; done += at_once) {
        tiling_.by_tap ? add_by_tap(some, tile.cols) : add_by_window(some, tile.cols);
        for (const plan::Segment& each : segments_[2].others) add_segment(some, each, tile.cols);
        some.terms_offset += rows_.window_stride;
      }
    });
  }

  // The terms of a shifted window, or of padding that mirrors the image.
  void add_segment(const Rows& some, const plan::Segment& segment, Range cols) const {
    if (segment.direction == 0 && segment.axis.windows == 1) {
      // One call takes all taps, where each would take its own below.
      int64_t position = segment.first - cols.begin;
      if (position < 0 || position >= cols.size()) return;
      const int64_t phase = take_digit(position, tiling_.phases);
      const int64_t taps = segment.axis.kernel;
      return add(some, segment.first_tap + taps - 1, segment.first_window,
                 phase * per_phase_ + position, {taps, -cols_.tap_stride, 0, -cols_.weight_stride},
                 kOne);
    }
    if (segment.direction != 0 && (!tiling_.by_tap || segment.axis.windows < segment.axis.kernel)) {
      return for_each_run(segment.transposed(), cols, Landing::anywhere, false,
                          [&](const RunOfTerms& run) { add_taps(some, run, cols); });
    }
    for_each_run(segment, cols, Landing::anywhere, true, [&](const RunOfTerms& run) {
      int64_t position = run.position - cols.begin;
      const int64_t phase = take_digit(position, tiling_.phases);
      const Step windows = {run.count, cols_.window_stride, run.direction, 0};
      const bool is_long = run.direction != 0 && run.count >= 4;
      add(some, run.tap, run.window, phase * per_phase_ + position, is_long ? kOne : windows,
          is_long ? windows : kOne);
    });
  }

  // For a run through the taps of one window. In the buffer it is even until its phase wraps.
  void add_taps(const Rows& some, const RunOfTerms& run, Range cols) const {
    const int64_t step = run.direction * cols_.dilation;
    for (int64_t done = 0; done < run.count;) {
      int64_t position = run.position - cols.begin + done * step;
      const int64_t phase = take_digit(position, tiling_.phases);
      Step taps = {run.count - done, cols_.tap_stride, step, cols_.weight_stride};
      if (tiling_.phases > 1) {
        const int64_t room = step > 0 ? tiling_.phases - 1 - phase : phase;
        taps.size = std::min(taps.size, quotient(room, cols_.dilation) + 1);
        taps.totals = taps.size > 1 ? step * per_phase_ : 0;
      }
      add(some, run.window + done, run.tap, phase * per_phase_ + position,
          tiling_.by_tap ? taps : kOne, tiling_.by_tap ? kOne : taps);
      done += taps.size;
    }
  }

  // `runs` must stay in order where they overlap; the other axes may go in any.
  void add(const Rows& some, int64_t tap, int64_t window, int64_t position, Step runs,
           Step run) const {
    const auto routine = some.terms == nullptr ? summation_.add_weights
                         : weights_ != nullptr ? summation_.add_weighted
                                               : summation_.add;
    Step rows = some.rows;
    Step planes = some.planes;
    if (planes.size > rows.size) std::swap(planes, rows);
    if (run.size < 4 && rows.size > run.size) std::swap(run, rows);
    for (Step* outer : {&runs, &rows}) {
      if (run.terms == 1 && run.totals == 1 && outer->terms == run.size &&
          outer->totals == run.size && outer->weights == run.weights * run.size) {
        run.size *= std::exchange(outer->size, 1);
      }
    }
    if (runs.size == 1) std::swap(runs, planes);
    const int64_t total_size = summation_.total_size;
    const int64_t terms = some.terms_offset + tap * cols_.tap_stride + window * cols_.window_stride;
    const int64_t weights = some.weights_offset + tap * cols_.weight_stride;
    const void* one =
        total_size == sizeof(double) ? static_cast<const void*>(&kDoubleOne) : &kFloatOne;
    for (int64_t i = 0; i < planes.size; ++i) {
      routine({some.terms == nullptr ? nullptr : some.terms + size_ * (terms + i * planes.terms),
               some.totals + total_size * (position + i * planes.totals),
               runs.size,
               rows.size,
               run.size,
               {runs.terms, rows.terms, run.terms},
               {runs.totals, rows.totals, run.totals},
               ahead_.in,
               weights_ == nullptr ? one : weights_ + total_size * (weights + i * planes.weights),
               {runs.weights, rows.weights, run.weights},
               fold_.dtype,
               fold_.reduce == Reduce::least_squares});
    }
  }

  // Falling taps are rising windows.
  void add_by_tap(const Rows& some, Range cols) const {
    const int64_t start = cols.begin + cols_.padding;
    const Range taps = Range{ceil_div(start - (cols_.windows - 1) * cols_.stride, cols_.dilation),
                             ceil_div(start + cols.size(), cols_.dilation)}
                           .within({0, cols_.kernel});
    for (int64_t tap = taps.end - 1; tap >= taps.begin;) {
      const int64_t position =
          tap * cols_.dilation - start;  // of the first window's tap, in the tile
      const int64_t shift = floor_div(position, cols_.stride);
      const int64_t phase = position - shift * cols_.stride;
      const Range windows = Range{-shift, per_phase_ - shift}.within({0, cols_.windows});
      // The taps below this one with the same shift reach the same windows.
      const int64_t alike = std::min(floor_div(phase, cols_.dilation), tap - taps.begin) + 1;
      tap -= alike;
      if (windows.empty()) continue;
      const int64_t first_phase = phase - (alike - 1) * cols_.dilation;
      add(some, tap + 1, windows.begin, first_phase * per_phase_ + windows.begin + shift,
          {alike, cols_.tap_stride, alike > 1 ? cols_.dilation * per_phase_ : 0,
           cols_.weight_stride},
          {windows.size(), cols_.window_stride, 1, 0});
    }
  }

  void add_by_window(const Rows& some, Range cols) const {
    const int64_t start = cols.begin + cols_.padding;
    const int64_t end = start + cols.size();
    const int64_t reach = (cols_.kernel - 1) * cols_.dilation;
    const Range windows =
        Range{ceil_div(start - reach, cols_.stride), ceil_div(end, cols_.stride)}.within(
            {0, cols_.windows});
    const Range whole =
        Range{ceil_div(start, cols_.stride), ceil_div(end - reach, cols_.stride)}.within(windows);
    for (int64_t window = windows.begin; window < windows.end;) {
      const int64_t position = window * cols_.stride - start;
      const Range taps = Range{ceil_div(-position, cols_.dilation),
                               ceil_div(cols.size() - position, cols_.dilation)}
                             .within({0, cols_.kernel});
      const int64_t alike = window == whole.begin && !whole.empty() ? whole.size() : 1;
      if (!taps.empty()) {
        add(some, taps.begin, window, position + taps.begin * cols_.dilation,
            {alike, cols_.window_stride, cols_.stride, 0},
            {taps.size(), cols_.tap_stride, cols_.dilation, cols_.weight_stride});
      }
      window += alike;
    }
  }

  void write(const Tile& tile, const std::byte* results) const {
    const Ahead ahead = {0, ahead_.out};
    const int64_t phases = tiling_.phases;
    const int64_t step = cols_.image_stride;
    const Axis rows = {tile.height, tiling_.width,
                       tile.height > 1 ? rows_.stride * rows_.image_stride : 0};
    const Axis planes = {tile.planes.size, tile.height * tiling_.width, tile.planes.out_stride};
    std::byte* image =
        tile.image + out_size_ * (tile.z * depth_.image_stride +
                                  tile.first_row * rows_.image_stride + tile.cols.begin * step);
    if (phases == 1)
      return copy_kernels().copy_box(results, image, out_size_,
                                     {planes, rows, {tile.cols.size(), 1, step}}, ahead);

    const int64_t whole = tile.cols.size() / phases;
    const int64_t left = tile.cols.size() - whole * phases;
    if (left > 0) {
      copy_kernels().copy_box(results + out_size_ * whole,
                              image + out_size_ * whole * phases * step, out_size_,
                              {planes, rows, {left, per_phase_, step}}, ahead);
    }
    const auto [fewer, more] =
        std::minmax(planes, rows, [](const Axis& a, const Axis& b) { return a.size < b.size; });
    for (int64_t i = 0; i < fewer.size; ++i) {
      copy_kernels().copy_box(results + out_size_ * i * fewer.in_stride,
                              image + out_size_ * i * fewer.out_stride, out_size_,
                              {more, {whole, 1, phases * step}, {phases, per_phase_, step}}, ahead);
    }
  }

  const plan::Fold& fold_;
  const WindowAxis& depth_;
  const WindowAxis& rows_;
  const WindowAxis& cols_;  // without a shifted window
  const std::array<Segments, 3>& segments_;
  int64_t size_;
  int64_t out_size_;
  Summation summation_;
  Tiling tiling_;
  Ahead ahead_;
  int64_t per_phase_;  // the positions of one phase in a row of the buffer
  const std::byte* weights_;
  alignas(64) std::byte totals_[kBufferBytes];
  alignas(64) std::byte results_[kBufferBytes];
};

// Along a middle axis, the plan's columns are the image's finest axis, and stride through the
// terms. Whole windows add faster, and leave the transposing to the tile's far fewer results.
plan::Fold along_taps(plan::Fold fold) {
  const WindowAxis& rows = fold.rows;
  if (fold.cols.is_unwindowed() && fold.cols.window_stride != 1 && rows.tap_stride == 1 &&
      rows.dilation == 1 && rows.kernel >= kShortestWindow) {
    std::swap(fold.rows, fold.cols);
  }
  return fold;
}

}  // namespace

void run(const plan::Fold& planned, ParallelFor parallel_for) {
  const plan::Fold fold = along_taps(planned);
  const WindowAxis& rows = fold.rows;
  const WindowAxis& cols = fold.cols;
  const int64_t size = plan::facts(fold.dtype).size;
  const int64_t out_size = plan::facts(fold.result_dtype()).size;
  const int64_t elements =
      plan::element_count(fold.planes) * fold.depth.size * rows.size * cols.size;
  const Summation summation =
      fold.total ? converted_summation(fold) : kernels_for(elements).summation(fold.dtype);
  const std::array<Segments, 3> segments = {Segments(fold.depth, fold.mode),
                                            Segments(rows, fold.mode), Segments(cols, fold.mode)};
  plan::Axes outer = fold.planes;
  const Axis planes = plan::take_finest_in_input(outer);
  const Tiling tiling = choose_tiling(fold, planes, std::max(summation.total_size, out_size));

  const int64_t row_phases = std::min(rows.stride, rows.size);
  const int64_t tiles_across = ceil_div(cols.size, tiling.width);
  const int64_t tiles_down = ceil_div(ceil_div(rows.size, rows.stride), tiling.height);
  const int64_t tiles_deep = ceil_div(planes.size, tiling.layers);
  const int64_t tiles = plan::element_count(outer) * fold.depth.size * tiles_deep * tiles_down *
                        row_phases * tiles_across;
  const auto overlap = [](const WindowAxis& axis) {
    return std::clamp<int64_t>(std::min(axis.kernel / axis.stride, axis.windows), 1, 1 << 16);
  };
  const int64_t work =
      size * tiling.width * tiling.height * tiling.layers *
      (1 + std::min<int64_t>(overlap(fold.depth) * overlap(rows) * overlap(cols), 1 << 30));

  const auto make_tile = [&](int64_t number) {
    Tile tile{};
    tile.cols = block_range(take_digit(number, tiles_across), tiling.width, cols.size);
    tile.first_row = take_digit(number, row_phases);
    tile.first_row += take_digit(number, tiles_down) * tiling.height * rows.stride;
    tile.height = std::min(tiling.height, ceil_div(rows.size - tile.first_row, rows.stride));
    tile.z = take_digit(number, fold.depth.size);
    const Range layer = block_range(take_digit(number, tiles_deep), tiling.layers, planes.size);
    const plan::Odometer at(outer, number);
    tile.planes = {layer.size(), planes.in_stride, planes.out_stride};
    tile.columns =
        static_cast<const std::byte*>(fold.in) + size * (at.in() + layer.begin * planes.in_stride);
    tile.image =
        static_cast<std::byte*>(fold.out) + out_size * (at.out() + layer.begin * planes.out_stride);
    tile.anchor = addresses(tile.columns, tile.image);
    if (fold.depth.size > 1) advance(tile.anchor, fold.depth, tile.z, size, out_size);
    advance(tile.anchor, rows, std::min(tile.first_row, rows.size - 1), size, out_size);
    advance(tile.anchor, cols, tile.cols.begin, size, out_size);
    return tile;
  };
  in_parallel(parallel_for, tiles, work, [&](Range range) {
    const plan::DefaultFloatMode mode;
    TileSummer summer(fold, segments, summation, tiling);
    for_each_tile(range, make_tile,
                  [&](const Tile& tile, Ahead ahead) { summer.run(tile, ahead); });
  });
}

}  // namespace plica::cpu
