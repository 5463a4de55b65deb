// Works on a block of positions at a time. For each row of taps it copies the pixels and the
// weights to buffers of one pitch, which settles padding, strides and dtypes. A tap is then a
// shift.
#include <algorithm>
#include <array>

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

constexpr int64_t kBlockBytes = 2560;
constexpr int64_t kMostAtOnce = 16;  // channels, and taps
constexpr int64_t kMostMargin = 64;

struct Blocking {
  int64_t taps;  // of a row, at once
  int64_t width;
  int64_t pitch;
  int64_t height;
  int64_t channels;
};

Blocking blocking_of(const Filter& job, int64_t capacity) {
  Blocking blocking{};
  const WindowAxis& cols = job.axes[2];
  const int64_t most_taps = std::min(kMostAtOnce, 1 + kMostMargin / cols.dilation);
  blocking.taps = cols.stride == 1 ? even_block(cols.kernel, most_taps) : 1;
  const int64_t margin = (blocking.taps - 1) * cols.dilation;
  blocking.width = even_block(job.extent(2), capacity - margin);
  blocking.pitch = blocking.width + margin;
  blocking.height = even_block(job.extent(1), capacity / blocking.pitch);
  // One thread adds up all channels of a weight's gradient.
  blocking.channels =
      job.finds == Filter::Finds::weights ? job.channels : even_block(job.channels, kMostAtOnce);
  return blocking;
}

struct Block {
  int64_t batch;
  int64_t group;
  Range channels;
  int64_t z;
  Range rows;
  Range cols;
};

// Element (i, j) of a buffer is position (z, y + i y_step, x + j x_step) of an array.
struct Places {
  int64_t z;
  int64_t y;
  int64_t x;
  int64_t y_step = 1;
  int64_t x_step = 1;
};

template <class T>
class BlockFilter {
 public:
  static constexpr int64_t kCapacity = kBlockBytes / sizeof(T);

  BlockFilter(const Filter& job, const Blocking& blocking)
      : job_(job),
        blocking_(blocking),
        cols_(job.axes[2]),
        read_(reader_of<T>(job.dtype)),
        write_(writer_of<T>(job.dtype)) {}

  void run(const Block& block) {
    block_ = block;
    length_ = ceil_div(block.rows.size() * blocking_.pitch, Products<T>::kMultiple) *
              Products<T>::kMultiple;
    job_.finds == Filter::Finds::weights ? find_weights() : filter();
  }

 private:
  // A row of a buffer, with room for the last tap's shift.
  static constexpr int64_t kStep = kCapacity + kMostMargin + kCacheLine / sizeof(T);
  using Buffers = std::array<T, kMostAtOnce * kStep>;

  // Calls visit(taps of the row, the first one's offset in the weights, its places in the image).
  template <class Visit>
  void for_each_taps(const Visit& visit) const {
    const auto& [depth, rows, cols] = job_.axes;
    const bool adjoint = job_.finds == Filter::Finds::image;
    const auto place = [adjoint](const WindowAxis& axis, int64_t position, int64_t tap) {
      const int64_t offset = tap * axis.dilation - axis.padding;
      return adjoint ? position - offset : position * axis.stride + offset;
    };
    for (int64_t z = 0; z < depth.kernel; ++z) {
      for (int64_t y = 0; y < rows.kernel; ++y) {
        for (int64_t done = 0; done < cols.kernel; done += blocking_.taps) {
          const int64_t x = adjoint ? cols.kernel - 1 - done : done;
          visit(std::min(blocking_.taps, cols.kernel - done),
                z * depth.tap_stride + y * rows.tap_stride + x * cols.tap_stride,
                Places{place(depth, block_.z, z), place(rows, block_.rows.begin, y),
                       place(cols, block_.cols.begin, x), rows.stride, cols.stride});
        }
      }
    }
  }

  // The filter itself, or its adjoint, which takes the taps of a row backwards.
  void filter() {
    const bool adjoint = job_.finds == Filter::Finds::image;
    const int64_t channels = block_.channels.size();
    for (int64_t c = 0; c < channels; ++c) std::fill_n(&totals_[c * kStep], length_, 0);
    for_each_taps([&](int64_t taps, int64_t offset, const Places& places) {
      for (int64_t t = 0; t < taps; ++t) {
        Places at = own_places();
        if (adjoint) at = {places.z, places.y, places.x + t * cols_.dilation};
        stage(&first_[t * kStep], job_.weights, block_.group,
              offset + (adjoint ? -t : t) * cols_.tap_stride, at, 1);
      }
      for (int64_t c = 0; c < channels; ++c) {
        stage(second_.data(), adjoint ? job_.filtered : job_.image, channel(c), 0, places, taps);
        add({&totals_[c * kStep], first_.data(), second_.data(), kStep, cols_.dilation, taps,
             length_});
      }
    });
    for (int64_t c = 0; c < channels; ++c)
      write(&totals_[c * kStep], adjoint ? job_.image : job_.filtered, channel(c), 0);
  }

  void find_weights() {
    bool has_grads = false;
    for_each_taps([&](int64_t taps, int64_t offset, const Places& places) {
      for (int64_t t = 0; t < taps; ++t) std::fill_n(&totals_[t * kStep], length_, 0);
      for (int64_t done = 0; done < job_.channels; done += kMostAtOnce) {
        const int64_t channels = std::min(kMostAtOnce, job_.channels - done);
        for (int64_t c = 0; c < channels; ++c) {
          if (!has_grads)
            stage(&first_[c * kStep], job_.filtered, channel(done + c), 0, own_places(), 1);
          stage(&second_[c * kStep], job_.image, channel(done + c), 0, places, taps);
        }
        for (int64_t t = 0; t < taps; ++t) {
          add({&totals_[t * kStep], first_.data(), &second_[t * cols_.dilation], kStep, kStep,
               channels, length_});
        }
      }
      has_grads = job_.channels <= kMostAtOnce;
      for (int64_t t = 0; t < taps; ++t)
        write(&totals_[t * kStep], job_.weights, block_.group, offset + t * cols_.tap_stride);
    });
  }

  [[nodiscard]] int64_t channel(int64_t c) const {
    return block_.group * job_.channels + block_.channels.begin + c;
  }

  [[nodiscard]] Places own_places() const {
    return {block_.z, block_.rows.begin, block_.cols.begin};
  }

  static void add(const Products<T>& products) {
    if constexpr (sizeof(T) == 4) {
      kernels().add_products_f32(products);
    } else {
      kernels().add_products_f64(products);
    }
  }

  // Copies as much of each row as `taps` taps read.
  void stage(T* to, const FilterArray& array, int64_t plane, int64_t offset, const Places& at,
             int64_t taps) const {
    const bool is_image = &array == &job_.image;
    const auto size = [&](int i) { return is_image ? job_.axes[i].size : job_.axes[i].windows; };
    const auto mode = is_image ? static_cast<grid::Padding>(job_.mode) : grid::kZeros;
    const int64_t count = block_.cols.size() + (taps - 1) * cols_.dilation;
    const Range inside =
        Range{ceil_div(-at.x, at.x_step), ceil_div(size(2) - at.x, at.x_step)}.within({0, count});
    const int64_t step = array.strides[2];
    const int64_t z = grid::mirrored_once(at.z, size(0), mode);
    offset += block_.batch * array.batch_stride + plane * array.channel_stride;
    for (int64_t i = 0; i < block_.rows.size(); ++i, to += blocking_.pitch) {
      const int64_t y = grid::mirrored_once(at.y + i * at.y_step, size(1), mode);
      if (!grid::is_below(z, size(0)) || !grid::is_below(y, size(1))) {
        std::fill_n(to, count, 0);
        continue;
      }
      const int64_t row = offset + z * array.strides[0] + y * array.strides[1];
      if (!inside.empty()) {
        read_(array.data, row + (at.x + inside.begin * at.x_step) * step,
              inside.size() > 1 ? at.x_step * step : 0, to + inside.begin, inside.size());
      }
      for (const Range side : {Range{0, inside.begin}, Range{inside.end, count}}) {
        for (int64_t j = side.begin; j < side.end; ++j) {
          to[j] = 0;
          if (mode == grid::kZeros) continue;
          const int64_t x = grid::mirrored_once(at.x + j * at.x_step, size(2), mode);
          read_(array.data, row + x * step, 0, to + j, 1);
        }
      }
    }
  }

  void write(const T* from, const FilterArray& array, int64_t plane, int64_t offset) const {
    offset += block_.batch * array.batch_stride + plane * array.channel_stride +
              block_.z * array.strides[0] + block_.cols.begin * array.strides[2];
    for (int64_t y = block_.rows.begin; y < block_.rows.end; ++y, from += blocking_.pitch)
      write_(from, array.data, offset + y * array.strides[1], array.strides[2], block_.cols.size());
  }

  const Filter& job_;
  const Blocking& blocking_;
  const WindowAxis& cols_;
  Reader<T> read_;
  Writer<T> write_;
  Block block_{};
  int64_t length_ = 0;
  // Cleared, so that what lies between the rows is never slow to multiply.
  alignas(64) Buffers totals_{};
  alignas(64) Buffers first_{};
  alignas(64) Buffers second_{};
};

template <class T>
void run_blocks(const Filter& job, ParallelFor parallel_for) {
  const Blocking blocking = blocking_of(job, BlockFilter<T>::kCapacity);
  const int64_t across = ceil_div(job.extent(2), blocking.width);
  const int64_t down = ceil_div(job.extent(1), blocking.height);
  // Without channels, the weights' gradient is still written.
  const int64_t parts = job.channels == 0 ? 1 : ceil_div(job.channels, blocking.channels);
  const int64_t taps = job.axes[0].kernel * job.axes[1].kernel * job.axes[2].kernel;
  const int64_t work = blocking.width * blocking.height * std::min<int64_t>(taps, 1 << 20) *
                       std::clamp<int64_t>(blocking.channels, 1, 1 << 20);
  const int64_t blocks = job.batch * job.groups * job.extent(0) * down * across * parts;
  kernels();  // refuses a bad PLICA_CPU before anything is written
  in_parallel(parallel_for, blocks, work, [&](Range range) {
    const plan::DefaultFloatMode mode;
    BlockFilter<T> filter(job, blocking);
    for (int64_t i = range.begin; i < range.end; ++i) {
      int64_t number = i;
      Block block{};
      block.channels = block_range(take_digit(number, parts), blocking.channels, job.channels);
      block.cols = block_range(take_digit(number, across), blocking.width, job.extent(2));
      block.rows = block_range(take_digit(number, down), blocking.height, job.extent(1));
      block.z = take_digit(number, job.extent(0));
      block.group = take_digit(number, job.groups);
      block.batch = number;
      filter.run(block);
    }
  });
}

}  // namespace

void run(const Filter& filter, ParallelFor parallel_for) {
  const bool adjoint = filter.finds == Filter::Finds::image;
  if (!adjoint || filter.has_unit_strides()) {
    plan::with_total_type(filter.dtype, [&]<class T>(T) { run_blocks<T>(filter, parallel_for); });
  }
  if (!adjoint) return;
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
