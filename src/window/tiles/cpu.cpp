// threads.h, for a run of pixels at a time that the same windows cover.
#include <algorithm>
#include <array>

#include "core/float_mode.h"
#include "runtime/cpu/convert.h"
#include "runtime/cpu/parallel.h"
#include "runtime/type_dispatch.h"
#include "window/tiles/plan.h"

namespace plica::cpu {
namespace {

using Axis = grid::BlendAxis<int64_t, grid::PlainDivider>;
using Covering = grid::Covering<int64_t>;

constexpr int64_t kLongestRun = 1024;
constexpr int64_t kPixelsAtOnce = 1 << 14;  // of a row, for one thread

template <class T>
class Blender {
 public:
  explicit Blender(const plan::Blend& job)
      : job_(job),
        depth_(job.axes[0].on_grid<int64_t>(plan::plain_divider)),
        rows_(job.axes[1].on_grid<int64_t>(plan::plain_divider)),
        cols_(job.axes[2].on_grid<int64_t>(plan::plain_divider)),
        read_tile_(reader_of<T>(job.tile_dtype)),
        read_sums_(reader_of<T>(job.total)),
        write_sums_(writer_of<T>(job.total)),
        write_out_(writer_of<T>(job.out_dtype)) {
    // Channels that lie between the pixels everywhere join their runs.
    const int64_t channels = job.channels.size;
    if (job.channels.in_stride == 1 && job.channels.out_stride == 1 && job.sums_channel == 1 &&
        cols_.tile_stride == channels && cols_.out_stride == channels &&
        cols_.sums_stride == channels && channels <= kLongestRun) {
      joined_ = channels;
    }
    ones_.fill(1);
  }

  void add_row(int64_t z, int64_t y, Range pixels) {
    z_ = z;
    y_ = y;
    deep_ = depth_.covering(z);
    down_ = rows_.covering(y);
    for (int64_t x = pixels.begin; x < pixels.end;) {
      const Covering across = cols_.covering(x);
      int64_t end = std::min(pixels.end, x + kLongestRun / joined_);
      end = std::min(end, (cols_.ring.divide(x) + 1) * cols_.ring.value);
      if (across.first <= across.last) end = std::min(end, cols_.start(across.first) + cols_.taps);
      if (across.last < cols_.last_window) end = std::min(end, cols_.start(across.last + 1));
      add_run(x, end - x, across);
      x = end;
    }
  }

 private:
  using Buffer = std::array<T, kLongestRun>;

  [[nodiscard]] int64_t step(int64_t stride) const { return joined_ > 1 ? 1 : stride; }

  // Of the window (i, j, k), from pixel x on.
  const T* weights(int64_t i, int64_t j, int64_t k, int64_t x, int64_t pixels) {
    if (job_.weight == nullptr) return ones_.data();
    const T* first =
        static_cast<const T*>(job_.weight) + (z_ - depth_.start(i)) * depth_.weight_stride +
        (y_ - rows_.start(j)) * rows_.weight_stride + (x - cols_.start(k)) * cols_.weight_stride;
    if (cols_.weight_stride == 1 && joined_ == 1) return first;
    for (int64_t c = 0; c < joined_; ++c) {
      for (int64_t p = 0; p < pixels; ++p)
        weights_[p * joined_ + c] = first[p * cols_.weight_stride];
    }
    return weights_.data();
  }

  void find_divisors(int64_t x, int64_t pixels, Covering across) {
    const int64_t count = pixels * joined_;
    std::fill_n(divisors_.begin(), count, job_.reduce == Reduce::sum ? 1 : 0);
    for (int64_t i = deep_.first; i <= deep_.last && job_.reduce != Reduce::sum; ++i) {
      for (int64_t j = down_.first; j <= down_.last; ++j) {
        for (int64_t k = across.first; k <= across.last; ++k) {
          const T* __restrict each = weights(i, j, k, x, pixels);
          const auto reduce = static_cast<grid::Reducing>(job_.reduce);
          for (int64_t p = 0; p < count; ++p) divisors_[p] += grid::counted(reduce, each[p]);
        }
      }
    }
  }

  // Adds the strip's tiles to `totals`, or sets those.
  void add_tiles(T* __restrict totals, bool sets, int64_t channel, int64_t x, int64_t pixels,
                 Covering across) {
    const int64_t count = pixels * joined_;
    const int64_t row = channel * job_.channels.in_stride +
                        (z_ - depth_.start(depth_.begin)) * depth_.tile_stride +
                        (y_ - rows_.start(rows_.begin)) * rows_.tile_stride;
    const int64_t last = std::min(across.last, cols_.end - 1);
    for (int64_t k = std::max(across.first, cols_.begin); k <= last; ++k, sets = false) {
      const int64_t at =
          row + (k - cols_.begin) * job_.tile_step + (x - cols_.start(k)) * cols_.tile_stride;
      const T* terms = terms_.data();
      if (job_.tile_dtype == job_.total && step(cols_.tile_stride) == 1) {
        terms = static_cast<const T*>(job_.tiles) + at;
      } else {
        read_tile_(job_.tiles, at, step(cols_.tile_stride), terms_.data(), count);
      }
      const T* by = weights(depth_.begin, rows_.begin, k, x, pixels);
      // Rows are short, and too far apart for the processor to see the next ones coming.
      for (int64_t p = 0; p < count; p += kCacheLine / sizeof(T))
        prefetch(totals + p, stepped(0, 4, rows_.sums_stride, sizeof(T)));
      if (sets) {
        for (int64_t p = 0; p < count; ++p) totals[p] = 0 + terms[p] * by[p];
      } else {
        for (int64_t p = 0; p < count; ++p) totals[p] += terms[p] * by[p];
      }
    }
  }

  void add_run(int64_t x, int64_t pixels, Covering across) {
    const int64_t count = pixels * joined_;
    const bool covered =
        deep_.first <= deep_.last && down_.first <= down_.last && across.first <= across.last;
    const bool starts =
        deep_.first >= depth_.begin && down_.first >= rows_.begin && across.first >= cols_.begin;
    const bool ends =
        !covered || (deep_.last < depth_.end && down_.last < rows_.end && across.last < cols_.end);
    if (ends) find_divisors(x, pixels, across);
    const int64_t sums_step = step(cols_.sums_stride);
    const bool in_place = covered && sums_step == 1;
    int64_t in_sums = depth_.in_sums(z_) + rows_.in_sums(y_) + cols_.in_sums(x);
    int64_t in_out = z_ * depth_.out_stride + y_ * rows_.out_stride + x * cols_.out_stride;
    for (int64_t channel = 0; channel < job_.channels.size; channel += joined_) {
      T* totals = in_place ? static_cast<T*>(job_.sums) + in_sums : totals_.data();
      if (!covered) {
        std::fill_n(totals, count, 0);
      } else {
        if (!starts && !in_place) read_sums_(job_.sums, in_sums, sums_step, totals, count);
        add_tiles(totals, starts, channel, x, pixels, across);
      }
      if (ends) {
        for (int64_t p = 0; p < count; ++p) totals[p] = grid::mean_of(totals[p], divisors_[p]);
        if (!in_place || job_.sums != job_.out)
          write_out_(totals, job_.out, in_out, step(cols_.out_stride), count);
      } else if (!in_place) {
        write_sums_(totals, job_.sums, in_sums, sums_step, count);
      }
      in_sums += job_.sums_channel;
      in_out += job_.channels.out_stride;
    }
  }

  const plan::Blend& job_;
  Axis depth_;
  Axis rows_;
  Axis cols_;
  Reader<T> read_tile_;
  Reader<T> read_sums_;
  Writer<T> write_sums_;
  Writer<T> write_out_;
  int64_t joined_ = 1;
  int64_t z_ = 0;
  int64_t y_ = 0;
  Covering deep_{};
  Covering down_{};
  Buffer ones_;
  Buffer weights_;
  Buffer divisors_;
  Buffer terms_;
  Buffer totals_;
};

}  // namespace

void run(const plan::Blend& blend, ParallelFor parallel_for) {
  const Range deep = blend.axes[0].pixels();
  const Range down = blend.axes[1].pixels();
  const Range across = blend.axes[2].pixels();
  const int64_t width = even_block(across.size(), kPixelsAtOnce);
  const int64_t parts = ceil_div(across.size(), width);
  const int64_t work = 12 * width * std::min<int64_t>(blend.channels.size, 1 << 20);
  plan::with_total_type(blend.total, [&]<class T>(T) {
    in_parallel(parallel_for, deep.size() * down.size() * parts, work, [&](Range range) {
      const plan::DefaultFloatMode mode;
      Blender<T> blender(blend);
      for (int64_t i = range.begin; i < range.end; ++i) {
        int64_t number = i;
        const Range part = block_range(take_digit(number, parts), width, across.size());
        const int64_t y = down.begin + take_digit(number, down.size());
        blender.add_row(deep.begin + number, y,
                        {across.begin + part.begin, across.begin + part.end});
      }
    });
  });
}

}  // namespace plica::cpu
