// Works on a block of positions at a time. It copies the pixels and the weights to buffers, which
// settles padding, strides and dtypes. A tap is then a shift.
#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "core/float_mode.h"
#include "runtime/cpu/convert.h"
#include "runtime/cpu/parallel.h"
#include "window/local_filter/launch.h"
#include "window/local_filter/plan.h"

namespace plica::cpu {
namespace {

using plan::Filter;
using plan::FilterArray;
using plan::WindowAxis;
using Finds = Filter::Finds;

// So that a block's buffers stay in the second-level cache.
constexpr int64_t kBlockBytes = 256 << 10;
constexpr int64_t kMostChannels = 16;
constexpr int64_t kMostTaps = 128;
constexpr int64_t kMostMargin = 32;
constexpr int64_t kMostWidth = 512;

// Along the depth, the rows and the columns.
template <class T>
using Triple = std::array<T, 3>;

// Positions at even steps.
struct Line {
  int64_t first;
  int64_t step;
  int64_t count;
};

// Some of a line's positions, and the pixels that they stand for.
struct Stretch {
  Range places;
  int64_t first;
  int64_t step;
  bool is_zero;
};

// Those before the image, in it, and after it.
std::array<Stretch, 3> stretches_of(const Line& line, int64_t size, grid::Padding mode) {
  const auto before = [&](int64_t position) {
    return std::clamp<int64_t>(ceil_div(position - line.first, line.step), 0, line.count);
  };
  const auto stretch = [&](Range places, bool is_padding) {
    const auto pixel = [&](int64_t i) {
      return grid::mirrored_once(line.first + (places.begin + i) * line.step, size, mode);
    };
    return Stretch{places, places.empty() ? 0 : pixel(0),
                   places.size() > 1 ? pixel(1) - pixel(0) : 0, is_padding && mode == grid::kZeros};
  };
  const int64_t begin = before(0);
  const int64_t end = before(size);
  return {stretch({0, begin}, true), stretch({begin, end}, false),
          stretch({end, line.count}, true)};
}

// How the work is cut. A block reads the pixels for `taps` taps at once.
struct Blocking {
  Triple<int64_t> taps;
  Triple<int64_t> positions;
  int64_t channels;
  int64_t pitch;
  int64_t plane;  // of a tap's weights, or of a channel's totals
  int64_t pixel_pitch;
  int64_t pixel_plane;
};

// Whether the image's gradient is also found in the padding, which stands for pixels. Where that
// would be most of the work, the border's terms are gathered one by one instead.
bool folds(const Filter& job) {
  constexpr double kMostGrowth = 8;
  double growth = 1;
  for (const WindowAxis& axis : job.axes)
    growth *= 1 + static_cast<double>(axis.padding + std::max<int64_t>(axis.overhang(), 0)) /
                      static_cast<double>(axis.size);
  return job.finds == Finds::image && job.mode != PaddingMode::zeros && job.has_unit_strides() &&
         growth <= kMostGrowth;
}

Blocking blocking_of(const Filter& job, int64_t size, int64_t multiple) {
  Blocking blocking{};
  blocking.taps = blocking.positions = {1, 1, 1};
  Triple<int64_t> margin{};
  for (const int i : {2, 1}) {
    const WindowAxis& axis = job.axes[i];
    // A sum takes its taps in order.
    if (axis.stride > 1 || (i == 1 && blocking.taps[2] < job.axes[2].kernel)) continue;
    const int64_t most = std::min(kMostTaps / blocking.taps[2], 1 + kMostMargin / axis.dilation);
    blocking.taps[i] = even_block(axis.kernel, most);
    margin[i] = (blocking.taps[i] - 1) * axis.dilation;
  }
  const auto padding = [&](int i) {
    return folds(job) ? std::min(2 * job.axes[i].padding, kMostMargin) : 0;
  };
  blocking.channels = even_block(std::max<int64_t>(job.channels, 1), kMostChannels);
  blocking.positions[2] = even_block(job.extent(2), kMostWidth);
  blocking.pitch = ceil_div(blocking.positions[2] + padding(2), multiple) * multiple;
  blocking.pixel_pitch = blocking.pitch + margin[2];
  const int64_t row =
      size * (blocking.pitch * (blocking.taps[1] * blocking.taps[2] + blocking.channels) +
              blocking.pixel_pitch * blocking.channels);
  // In a shorter block, the margin would be most of what is copied.
  blocking.positions[1] = even_block(job.extent(1), std::max(kBlockBytes / row, margin[1] / 2));
  // An odd number of cache lines apart, planes do not compete for the same places in the cache.
  const auto apart = [&](int64_t count) { return (ceil_div(count, multiple) | 1) * multiple; };
  blocking.plane = apart(blocking.positions[1] * blocking.pitch);
  blocking.pixel_plane = apart((blocking.positions[1] + margin[1]) * blocking.pixel_pitch);
  return blocking;
}

struct Block {
  int64_t batch;
  int64_t group;
  Range channels;
  Triple<Range> positions;
};

template <class T>
class BlockFilter {
 public:
  BlockFilter(const Filter& job, const Blocking& blocking)
      : job_(job),
        blocking_(blocking),
        is_adjoint_(job.finds == Finds::image),
        read_(reader_of<T>(job.dtype)),
        write_(writer_of<T>(job.dtype)),
        by_tap_(blocking.taps[1] * blocking.taps[2] * blocking.plane),
        by_channel_(blocking.channels * blocking.plane),
        pixels_(blocking.channels * blocking.pixel_plane),
        folded_(folds(job) ? by_channel_.size() : 0) {
    for (int64_t c = 0; c < blocking.channels; ++c) channel_offsets_[c] = c * blocking.pixel_plane;
  }

  void run(const Block& block) {
    block_ = block;
    if (job_.finds == Finds::weights) return find_weights();
    folded_.empty() ? filter(block.positions) : filter_and_fold();
    const T* totals = folded_.empty() ? by_channel_.data() : folded_.data();
    for (int64_t c = 0; c < block.channels.size(); ++c)
      write(totals + c * blocking_.plane, is_adjoint_ ? job_.image : job_.filtered, channel(c), 0);
  }

 private:
  // Taps whose pixels are copied together.
  struct Taps {
    Triple<Line> pixels;
    int64_t count = 0;
    std::array<Triple<int64_t>, kMostTaps> each;
    std::array<int64_t, kMostTaps> shifts;  // in the copy
  };

  // The adjoint takes the taps of a row backwards.
  template <class Visit>
  void for_each_taps(const Triple<Range>& positions, const Visit& visit) const {
    Triple<int64_t> counts{};
    for (int i = 0; i < 3; ++i) counts[i] = ceil_div(job_.axes[i].kernel, blocking_.taps[i]);
    for (int64_t turn = 0; turn < counts[0] * counts[1] * counts[2]; ++turn) {
      Taps taps;
      Triple<Range> ranges{};
      int64_t number = turn;
      for (const int i : {2, 1, 0}) {
        const WindowAxis& axis = job_.axes[i];
        const int64_t digit = take_digit(number, counts[i]);
        ranges[i] = block_range(is_adjoint_ && i == 2 ? counts[i] - 1 - digit : digit,
                                blocking_.taps[i], axis.kernel);
        const int64_t first =
            is_adjoint_
                ? positions[i].begin + axis.padding - (ranges[i].end - 1) * axis.dilation
                : positions[i].begin * axis.stride - axis.padding + ranges[i].begin * axis.dilation;
        taps.pixels[i] = {first, axis.stride,
                          positions[i].size() + (ranges[i].size() - 1) * axis.dilation};
      }
      for (int64_t y = ranges[1].begin; y < ranges[1].end; ++y) {
        const int64_t row = is_adjoint_ ? ranges[1].end - 1 - y : y - ranges[1].begin;
        for (int64_t col = 0; col < ranges[2].size(); ++col, ++taps.count) {
          taps.each[taps.count] = {ranges[0].begin, y,
                                   is_adjoint_ ? ranges[2].end - 1 - col : ranges[2].begin + col};
          taps.shifts[taps.count] =
              row * job_.axes[1].dilation * blocking_.pixel_pitch + col * job_.axes[2].dilation;
        }
      }
      visit(taps, turn == 0);
    }
  }

  // The filter itself, or its adjoint, into by_channel_.
  void filter(const Triple<Range>& positions) {
    const int64_t channels = block_.channels.size();
    for_each_taps(positions, [&](const Taps& taps, bool is_first) {
      for (int64_t t = 0; t < taps.count; ++t) {
        Triple<Line> windows = lines_of(positions);
        for (int i = 0; i < 3 && is_adjoint_; ++i)
          windows[i].first += job_.axes[i].padding - taps.each[t][i] * job_.axes[i].dilation;
        stage(&by_tap_[t * blocking_.plane], blocking_.pitch, job_.weights, block_.group,
              offset_of(taps.each[t]), windows);
      }
      stage_pixels(is_adjoint_ ? job_.filtered : job_.image, {0, channels}, taps);
      add(positions, by_channel_.data(), {channel_offsets_.data(), channels}, by_tap_.data(),
          {taps.shifts.data(), taps.count}, !is_first);
    });
  }

  // The positions of the padded axis that stand for a block's. Neighbours are joined.
  [[nodiscard]] std::array<Range, 3> aliases_of(int i) const {
    const WindowAxis& axis = job_.axes[i];
    const auto [begin, end] = block_.positions[i];
    const int64_t last = axis.size - 1;
    const Range padded = {-axis.padding, axis.size + std::max<int64_t>(axis.overhang(), 0)};
    Range before = {begin - axis.size, end - axis.size};
    Range after = {begin + axis.size, end + axis.size};
    if (job_.mode == PaddingMode::reflect) {
      before = {1 - end, 1 - begin};
      after = {2 * last + 1 - end, 2 * last + 1 - begin};
    } else if (job_.mode == PaddingMode::replicate) {
      before = {begin == 0 ? padded.begin : 0, 0};
      after = {axis.size, end == axis.size ? padded.end : axis.size};
    }
    std::array<Range, 3> all = {before.within({padded.begin, 0}), block_.positions[i],
                                after.within({axis.size, padded.end})};
    if (!all[0].empty() && all[0].end == begin) all[1].begin = std::exchange(all[0], {}).begin;
    if (!all[2].empty() && all[2].begin == end) all[1].end = std::exchange(all[2], {}).end;
    return all;
  }

  // Calls visit(positions) on blocks that cover the aliases, along the axes from `Axis` on.
  template <int Axis, class Visit>
  void for_each_alias(Triple<Range> positions, const Visit& visit) const {
    if constexpr (Axis == 3) {
      visit(positions);
    } else {
      const int64_t most = Axis == 2 ? blocking_.pitch : blocking_.positions[Axis];
      for (const Range all : aliases_of(Axis)) {
        for (int64_t begin = all.begin; begin < all.end; begin += most) {
          positions[Axis] = {begin, std::min(begin + most, all.end)};
          for_each_alias<Axis + 1>(positions, visit);
        }
      }
    }
  }

  void filter_and_fold() {
    const auto mode = static_cast<grid::Padding>(job_.mode);
    std::ranges::fill(folded_, 0);
    for_each_alias<0>({}, [&](const Triple<Range>& positions) {
      filter(positions);
      const auto cols = stretches_of(lines_of(positions)[2], job_.axes[2].size, mode);
      for (int64_t c = 0; c < block_.channels.size(); ++c) {
        for (int64_t i = 0; i < positions[1].size(); ++i) {
          const int64_t y = grid::mirrored_once(positions[1].begin + i, job_.axes[1].size, mode);
          const T* from = &by_channel_[c * blocking_.plane + i * blocking_.pitch];
          T* row =
              &folded_[c * blocking_.plane + (y - block_.positions[1].begin) * blocking_.pitch];
          for (const auto& [places, first, step, is_zero] : cols) {
            const int64_t x = first - block_.positions[2].begin;
            for (int64_t j = 0; j < places.size(); ++j) row[x + j * step] += from[places.begin + j];
          }
        }
      }
    });
  }

  void find_weights() {
    for_each_taps(block_.positions, [&](const Taps& taps, bool is_first) {
      // Without channels, the gradient is still written.
      for (int64_t done = 0; done == 0 || done < job_.channels; done += blocking_.channels) {
        const Range channels = {done, std::min(done + blocking_.channels, job_.channels)};
        for (int64_t c = 0; c < channels.size() && (is_first || channels.size() < job_.channels);
             ++c) {
          stage(&by_channel_[c * blocking_.plane], blocking_.pitch, job_.filtered,
                channel(done + c), 0, lines_of(block_.positions));
        }
        stage_pixels(job_.image, channels, taps);
        add(block_.positions, by_tap_.data(), {taps.shifts.data(), taps.count}, by_channel_.data(),
            {channel_offsets_.data(), channels.size()}, done > 0);
      }
      for (int64_t t = 0; t < taps.count; ++t)
        write(&by_tap_[t * blocking_.plane], job_.weights, block_.group, offset_of(taps.each[t]));
    });
  }

  [[nodiscard]] int64_t channel(int64_t c) const {
    return block_.group * job_.channels + block_.channels.begin + c;
  }

  [[nodiscard]] int64_t offset_of(const Triple<int64_t>& tap) const {
    return tap[0] * job_.axes[0].tap_stride + tap[1] * job_.axes[1].tap_stride +
           tap[2] * job_.axes[2].tap_stride;
  }

  static Triple<Line> lines_of(const Triple<Range>& positions) {
    const auto line = [&](int i) { return Line{positions[i].begin, 1, positions[i].size()}; };
    return {line(0), line(1), line(2)};
  }

  // In pixels_.
  struct Offsets {
    const int64_t* each;
    int64_t count;
  };

  void add(const Triple<Range>& positions, T* totals, Offsets sums, const T* shared, Offsets terms,
           bool continues) const {
    const int64_t at_once = even_block(sums.count, Products<T>::kMostSums);
    for (int64_t done = 0; done < sums.count; done += at_once) {
      const Products<T> products = {totals + done * blocking_.plane,
                                    shared,
                                    pixels_.data(),
                                    terms.each,
                                    sums.each + done,
                                    blocking_.plane,
                                    terms.count,
                                    std::min(at_once, sums.count - done),
                                    positions[1].size(),
                                    positions[2].size(),
                                    blocking_.pitch,
                                    blocking_.pixel_pitch,
                                    continues};
      if constexpr (sizeof(T) == 4) {
        kernels().add_products_f32(products);
      } else {
        kernels().add_products_f64(products);
      }
    }
  }

  void stage_pixels(const FilterArray& array, Range channels, const Taps& taps) {
    for (int64_t c = 0; c < channels.size(); ++c)
      stage(&pixels_[channel_offsets_[c]], blocking_.pixel_pitch, array,
            channel(channels.begin + c), 0, taps.pixels);
  }

  void stage(T* to, int64_t pitch, const FilterArray& array, int64_t plane, int64_t offset,
             const Triple<Line>& lines) const {
    const bool is_image = &array == &job_.image;
    const auto size = [&](int i) { return is_image ? job_.axes[i].size : job_.axes[i].windows; };
    const auto mode = is_image ? static_cast<grid::Padding>(job_.mode) : grid::kZeros;
    const auto [deep, down, across] = array.strides;
    const int64_t z = grid::mirrored_once(lines[0].first, size(0), mode);
    const bool has_plane = grid::is_below(z, size(0));
    offset += block_.batch * array.batch_stride + plane * array.channel_stride +
              (has_plane ? z * deep : 0);
    const auto all_rows = stretches_of(lines[1], size(1), mode);
    const auto all_cols = stretches_of(lines[2], size(2), mode);
    if (!has_plane ||
        (mode == grid::kZeros &&
         all_rows[1].places.size() * all_cols[1].places.size() < lines[1].count * lines[2].count))
      std::fill_n(to, lines[1].count * pitch, 0);
    for (const Stretch& rows : all_rows) {
      for (const Stretch& cols : all_cols) {
        if (!has_plane || rows.is_zero || cols.is_zero || rows.places.empty() ||
            cols.places.empty())
          continue;
        read_.runs(array.data,
                   {offset + rows.first * down + cols.first * across, cols.step * across,
                    cols.places.size(), rows.places.size(), rows.step * down, pitch},
                   to + rows.places.begin * pitch + cols.places.begin);
      }
    }
  }

  void write(const T* from, const FilterArray& array, int64_t plane, int64_t offset) const {
    offset += block_.batch * array.batch_stride + plane * array.channel_stride;
    for (int i = 0; i < 3; ++i) offset += block_.positions[i].begin * array.strides[i];
    write_.runs(array.data,
                {offset, array.strides[2], block_.positions[2].size(), block_.positions[1].size(),
                 array.strides[1], blocking_.pitch},
                from);
  }

  const Filter& job_;
  const Blocking& blocking_;
  bool is_adjoint_;
  Reader<T> read_;
  Writer<T> write_;
  Block block_{};
  std::array<int64_t, kMostChannels> channel_offsets_{};
  std::vector<T> by_tap_;
  std::vector<T> by_channel_;
  std::vector<T> pixels_;
  std::vector<T> folded_;
};

template <class T>
void run_blocks(const Filter& job, ParallelFor parallel_for) {
  const Blocking blocking = blocking_of(job, sizeof(T), Products<T>::kMultiple);
  // One thread adds up all channels of a weight's gradient.
  const int64_t parts = job.finds == Finds::weights ? 1 : ceil_div(job.channels, blocking.channels);
  Triple<int64_t> counts{};
  for (int i = 0; i < 3; ++i) counts[i] = ceil_div(job.extent(i), blocking.positions[i]);
  const int64_t taps = job.axes[0].kernel * job.axes[1].kernel * job.axes[2].kernel;
  const int64_t work = blocking.positions[1] * blocking.positions[2] *
                       std::min<int64_t>(taps, 1 << 20) *
                       std::clamp<int64_t>(job.channels / parts, 1, 1 << 20);
  const int64_t blocks = job.batch * job.groups * counts[0] * counts[1] * counts[2] * parts;
  in_parallel(parallel_for, blocks, work, [&](Range range) {
    const plan::DefaultFloatMode mode;
    BlockFilter<T> filter(job, blocking);
    for (int64_t i = range.begin; i < range.end; ++i) {
      int64_t number = i;
      Block block{};
      block.channels = block_range(take_digit(number, parts), blocking.channels, job.channels);
      for (const int axis : {2, 1, 0})
        block.positions[axis] = block_range(take_digit(number, counts[axis]),
                                            blocking.positions[axis], job.extent(axis));
      block.group = take_digit(number, job.groups);
      block.batch = number;
      filter.run(block);
    }
  });
}

}  // namespace

void run(const Filter& filter, ParallelFor parallel_for) {
  const bool is_adjoint = filter.finds == Finds::image;
  if (!is_adjoint || filter.has_unit_strides())
    plan::with_total_type(filter.dtype, [&]<class T>(T) { run_blocks<T>(filter, parallel_for); });
  if (!is_adjoint || folds(filter)) return;
  plan::launch_on_grid(
      plan::FilterRest{filter}, [&]<class Thread>(Thread, const auto& arguments, auto... arrays) {
        constexpr int64_t kWorkPerThread = 1024;
        in_parallel(parallel_for, arguments.grid.threads, kWorkPerThread, [&](Range range) {
          const plan::DefaultFloatMode mode;
          for (int64_t i = range.begin; i < range.end; ++i)
            Thread::run(arguments, arrays..., static_cast<decltype(arguments.grid.threads)>(i));
        });
      });
}

}  // namespace plica::cpu
