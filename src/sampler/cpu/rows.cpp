// The engine for the samplers along an axis. It takes a batch of rows, a power of two of them, and
// holds them transposed. So a vector has neighbouring rows, and a level of a sum is contiguous.
#include <bit>
#include <vector>

#include "core/float_mode.h"
#include "runtime/cpu/parallel.h"
#include "sampler/cpu/tiers.h"

namespace plica::cpu {
namespace {

using plan::kFanIn;
using plan::kFirstOutput;

constexpr int64_t kBatchElements = 4096;

// `visit(done, count)` for tiles that cover so many elements.
template <class Visit>
void for_each_part(int64_t elements, const Visit& visit) {
  for (int64_t done = 0; done < elements; done += kTileLength)
    visit(done, static_cast<int>(std::min<int64_t>(elements - done, kTileLength)));
}

// The arrays of one batch.
class Batch {
 public:
  explicit Batch(const plan::Draws& draws) : draws_(draws), length_(draws.along.size) {}

  void move_to(int64_t first_row, int rows) {
    first_ = first_row * length_;
    shift_ = std::countr_zero(static_cast<unsigned>(rows));
  }

  [[nodiscard]] int rows() const { return 1 << shift_; }
  [[nodiscard]] int64_t elements() const { return length_ << shift_; }

  // With room for a last level of a sum, and for whole vectors.
  template <class T>
  T* room(std::vector<T>& buffer) const {
    buffer.resize(elements() + (kFanIn << shift_) + 2 * kTileGrain);
    return buffer.data();
  }

  template <class T>
  T* read(int operand, std::vector<T>& buffer) const {
    Stream stream;
    stream.open(draws_, operand);
    T* to = room(buffer);
    for_each_part(elements(), [&](int64_t done, int count) {
      Column<T> column;
      const T* from = stream.read(first_ + done, count, column.at);
      for_each_place(done, count, [&](int i, int64_t place) { to[place] = from[i]; });
    });
    std::fill_n(to + elements(), kTileGrain, to[0]);
    return to;
  }

  template <class T>
  void write(const T* from) const {
    Stream stream;
    stream.open(draws_, kFirstOutput);
    for_each_part(elements(), [&](int64_t done, int count) {
      Column<T> column;
      for_each_place(done, count, [&](int i, int64_t place) { column.at[i] = from[place]; });
      write_draws(stream, draws_.operands[kFirstOutput].dtype, first_ + done, count, column.at);
    });
  }

 private:
  template <class Visit>
  void for_each_place(int64_t done, int count, const Visit& visit) const {
    int64_t row = done / length_;
    for (int64_t i = 0, k = done % length_; i < count; ++row, k = 0) {
      const int64_t end = std::min<int64_t>(count, i + length_ - k);
      for (int64_t place = (k << shift_) + row; i < end; ++i, place += rows())
        visit(static_cast<int>(i), place);
    }
  }

  const plan::Draws& draws_;
  int64_t length_;
  int64_t first_ = 0;
  int shift_ = 0;
};

template <class T>
class Shares {
 public:
  static constexpr int kLeastRows = 1;

  explicit Shares(const plan::Draws& draws) : draws_(draws), kernels_(kernels_of<T>(draws)) {}

  void run(const Batch& batch, CounterColumns& counters) {
    Parts<T> parts = {
        batch.room(parts_[0]), batch.room(parts_[1]), batch.room(parts_[2]),
        draws_.wanted == 0 ? batch.room(parts_[3]) : batch.read(plan::kWeight, parts_[3])};
    draw(batch, counters, parts);
    const Totals<T> totals = add_up(batch, parts);
    Column<T> spread[math::kTotalParts];
    Totals<T> repeated;
    for (int j = 0; j < math::kTotalParts; ++j) {
      repeated[j] = spread[j].at;
      if (j >= math::total_parts(draws_.wanted != 0)) continue;
      std::copy_n(totals[j], batch.rows(), repeated[j]);
      for (int i = batch.rows(); i < kTileLength; i *= 2)
        std::copy_n(repeated[j], i, repeated[j] + i);
    }
    for_each_part(batch.elements(), [&](int64_t done, int count) {
      kernels_.finish({parts[0] + done, parts[1] + done, parts[2] + done, parts[3] + done},
                      repeated, count, parts[0] + done);
    });
    batch.write(parts[0]);
  }

 private:
  void draw(const Batch& batch, CounterColumns& counters, const Parts<T>& parts) {
    const T* alpha = batch.read(0, alpha_);
    const double* exact = nullptr;
    counters.spread_along(batch.rows(),
                          static_cast<int>(std::min<int64_t>(batch.elements(), kTileLength)));
    for_each_part(batch.elements(), [&](int64_t done, int count) {
      if (done > 0) counters.move_along(kTileLength, kTileLength / batch.rows());
      const DrawTile<T> tile = {{alpha + done},
                                {parts[0] + done, parts[1] + done, parts[2] + done},
                                counters.columns(),
                                count,
                                draws_.wanted};
      const int outputs = draws_.wanted == 0 ? 2 : 3;
      if (!draw_tier(draws_, tile, outputs)) return;
      if (exact == nullptr) exact = batch.read(0, exact_);
      draw_again<double>(
          draws_, tile, outputs, [&](int, unsigned place) { return exact[done + place]; },
          [&](int i, unsigned place, double value) { tile.out[i][place] = static_cast<T>(value); });
    });
  }

  Totals<T> add_up(const Batch& batch, const Parts<T>& parts) {
    Totals<T> totals = {};
    int64_t entries = draws_.along.size;
    for (int level = 0; level == 0 || entries > 1; ++level) {
      const int64_t fewer = ceil_div(entries, kFanIn);
      const auto steps = static_cast<int>(ceil_div(entries, fewer));
      const int64_t count = fewer * batch.rows();
      // The last step may reach past the entries. It adds zeros there, with the least exponent.
      const auto close = [&](const auto& columns, const T* exponents) {
        for (T* column : columns)
          std::fill(column + entries * batch.rows(), column + steps * count,
                    column == exponents ? -math::infinite<T>() : 0);
      };
      Totals<T> next;
      for (int j = 0; j < math::kTotalParts; ++j) {
        totals_[level % 2][j].resize(count + kFanIn * batch.rows() + 2 * kTileGrain);
        next[j] = totals_[level % 2][j].data();
      }
      level == 0 ? close(parts, parts[1]) : close(totals, totals[0]);
      level == 0 ? kernels_.start(parts, count, steps, next)
                 : kernels_.merge(totals, count, steps, next);
      totals = next;
      entries = fewer;
    }
    return totals;
  }

  const plan::Draws& draws_;
  const DrawKernels<T>& kernels_;
  std::vector<T> alpha_;
  std::vector<double> exact_;
  std::vector<T> parts_[4];
  std::vector<T> totals_[2][math::kTotalParts];
};

template <class T>
class Urns {
 public:
  static constexpr int kLeastRows = kTileGrain;

  explicit Urns(const plan::Draws& draws) : draws_(draws) {}

  void run(const Batch& batch, CounterColumns& counters) {
    const int rows = batch.rows();
    const T* alpha = batch.read(1, alpha_);
    double* counts = batch.read(0, counts_);
    grid::Urn<T> urns[kTileLength];
    double left[kTileLength];
    std::fill_n(urns, rows, grid::Urn<T>{});
    for (int64_t i = 0; i < batch.elements(); ++i) urns[i & (rows - 1)].put(alpha[i]);
    for (int row = 0; row < rows; ++row) {
      const double n = counts[row];
      const bool is_valid =
          urns[row].is_valid() && n >= 0 && n <= grid::kMostTrials && std::rint(n) == n;
      left[row] = is_valid ? n : math::not_a_number<double>();
    }
    for (int64_t k = 1; k < draws_.along.size; ++k, alpha += rows, counts += rows) {
      std::copy_n(left, rows, counts);
      if (std::none_of(left, left + rows, [](double n) { return n > 0; })) continue;
      Column<T> in[plan::kMostParameters];
      Column<T> out;
      for (int row = 0; row < rows; ++row) {
        const bool draws = left[row] > 0;
        in[0].at[row] = draws ? static_cast<T>(left[row]) : 0;
        in[1].at[row] = draws ? alpha[row] : 1;
        in[2].at[row] = draws ? urns[row].take(alpha[row]) : 1;
      }
      for (Column<T>& column : in) pad(column.at, rows);
      const DrawTile<T> tile = {
          {in[0].at, in[1].at, in[2].at}, {out.at}, counters.columns(), rows, 0};
      const bool failed = draw_tier(draws_, tile, 1);
      for (int row = 0; row < rows; ++row) counts[row] = left[row] > 0 ? out.at[row] : left[row];
      if (failed) {
        draw_again<double>(
            draws_, tile, 1,
            [&](int i, unsigned row) { return i == 0 ? left[row] : double{in[i].at[row]}; },
            [&](int, unsigned row, double count) { counts[row] = count; });
      }
      for (int row = 0; row < rows; ++row) left[row] -= counts[row];
      counters.move_along(rows, 1);
    }
    std::copy_n(left, rows, counts);
    batch.write(counts_.data());
  }

 private:
  const plan::Draws& draws_;
  std::vector<T> alpha_;
  std::vector<double> counts_;
};

template <class Engine>
void run_batches(const plan::Draws& draws, ParallelFor parallel_for) {
  const int64_t most =
      std::clamp<int64_t>(kBatchElements / draws.along.size, Engine::kLeastRows, kTileLength);
  const int64_t work = kDrawWork * std::min(draws.along.size, kLeastWorkPerThread);
  in_parallel(parallel_for, draws.count, work, [&](Range rows) {
    const plan::DefaultFloatMode mode;
    Engine engine(draws);
    Batch batch(draws);
    CounterColumns counters(draws, Stream::Walk::rows);
    for (int64_t row = rows.begin; row < rows.end; row += batch.rows()) {
      batch.move_to(
          row,
          static_cast<int>(std::bit_floor(static_cast<unsigned>(std::min(most, rows.end - row)))));
      counters.read(row, batch.rows());
      engine.run(batch, counters);
    }
  });
}

}  // namespace

void run_rows(const plan::Draws& draws, ParallelFor parallel_for) {
  if (plan::facts(draws.sampler).along == plan::Along::shares) {
    (draws.wide ? run_batches<Shares<double>> : run_batches<Shares<float>>)(draws, parallel_for);
  } else {
    (draws.wide ? run_batches<Urns<double>> : run_batches<Urns<float>>)(draws, parallel_for);
  }
}

}  // namespace plica::cpu
