// The engine for the elementwise functions.
#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

#include "core/float_mode.h"
#include "formula/cpu/fallback.h"
#include "formula/cpu/rows.h"
#include "formula/cpu/tape.h"
#include "formula/cpu/totals.h"
#include "formula/plan.h"
#include "runtime/cpu/parallel.h"

namespace plica::cpu {
namespace {

using plan::kFirstOutput;
using plan::kMask;
using plan::kMostArguments;
using plan::kWeight;

// Their totals stay in the second-level cache.
constexpr int64_t kMostColumns = 4096;

Chosen all_of(int count) {
  Chosen all{};
  for (int i = 0; i < count; i += 64)
    all.words[i / 64] = ~std::uint64_t{0} >> std::max(i + 64 - count, 0);
  return all;
}

int count_of(const Chosen& chosen) {
  int count = 0;
  for (const std::uint64_t word : chosen.words) count += word == 0 ? 0 : std::popcount(word);
  return count;
}

// A tile with columns of its own.
template <class T>
struct Packed {
  Column<T> in[kMostArguments];
  Column<T> out[kMostArguments];

  FormulaTile<T> tile(int arity, int count, unsigned wanted, T most_cancellation) {
    FormulaTile<T> result = {{}, {}, count, wanted, most_cancellation};
    for (int i = 0; i < arity; ++i) {
      pad(in[i].at, count);
      result.in[i] = in[i].at;
      result.out[i] = out[i].at;
    }
    return result;
  }
};

// Takes the chosen elements of a tile through the tiers.
class Tiers {
 public:
  Tiers(const plan::Formula& formula, const Kernels& set)
      : formula_(formula), set_(set), arity_(plan::facts(formula.function).arity) {
    if (formula.pass == plan::Pass::higher)
      tape_ = &plan::tape_of(formula.function, formula.orders);
  }

  template <class T>
  void evaluate(const FormulaTile<T>& tile, Chosen left) const {
    const PassKernels<T>& kernels = kernels_of<T>(set_, formula_);
    if (tape_ == nullptr && (tile.wanted & ~kernels.shortcut_gives) == 0)
      kernels.shortcut(tile, left);
    if (kernels.sort == nullptr) return take(tile, left);
    Chosen groups[math::kGroups] = {};
    kernels.sort(tile, groups);
    for (Chosen& group : groups) {
      std::ranges::transform(group.words, left.words, group.words, std::bit_and());
      take(tile, group);
    }
  }

 private:
  template <class T>
  void take(const FormulaTile<T>& tile, const Chosen& chosen) const {
    const int count = count_of(chosen);
    if (count == tile.count) return general(tile);
    if (count > 0) count > tile.count / 4 ? set_aside(tile, chosen, count) : pick_out(tile, chosen);
  }

  // The elements that are left run together, so that they fill whole vectors.
  template <class T>
  [[gnu::noinline]] void set_aside(const FormulaTile<T>& tile, const Chosen& left,
                                   int count) const {
    const TileRoutines<T>& routines = routines_of<T>(set_);
    Packed<T> packed;
    for (int i = 0; i < arity_; ++i)
      routines.compress(tile.in[i], tile.count, left, packed.in[i].at);
    general(packed.tile(arity_, count, tile.wanted, tile.most_cancellation));
    for_each_bit(tile.wanted,
                 [&](int i) { routines.expand(packed.out[i].at, tile.count, left, tile.out[i]); });
  }

  // The same for a few, one by one.
  template <class T>
  [[gnu::noinline]] void pick_out(const FormulaTile<T>& tile, const Chosen& left) const {
    int places[kTileLength];
    int count = 0;
    for (int i = 0; i < tile.count; i += 64)
      for_each_bit(left.words[i / 64], [&](int bit) { places[count++] = i + bit; });
    work_on<T>(tile, places, count, tile.most_cancellation,
               [&](const FormulaTile<T>& packed) { general(packed); });
  }

  template <class Wider, class T, class Work>
  void work_on(const FormulaTile<T>& tile, const int* places, int count, Wider most_cancellation,
               const Work& work) const {
    Packed<Wider> packed;
    for (int i = 0; i < arity_; ++i) {
      for (int j = 0; j < count; ++j) packed.in[i].at[j] = tile.in[i][places[j]];
    }
    work(packed.tile(arity_, count, tile.wanted, most_cancellation));
    for_each_bit(tile.wanted, [&](int i) {
      for (int j = 0; j < count; ++j) tile.out[i][places[j]] = static_cast<T>(packed.out[i].at[j]);
    });
  }

  void general(const FormulaTile<float>& tile) const {
    if (kernels_of<float>(set_, formula_).general(tile)) again_in_double(tile);
  }

  [[gnu::noinline]] void again_in_double(const FormulaTile<float>& tile) const {
    int places[kTileLength];
    int count = 0;
    for (int place = 0; place < tile.count; ++place) {
      bool failed = false;
      for_each_bit(tile.wanted, [&](int i) { failed |= std::isnan(tile.out[i][place]); });
      if (failed) places[count++] = place;
    }
    work_on(tile, places, count, formula_.most_cancellation,
            [&](const FormulaTile<double>& packed) { evaluate(packed, all_of(count)); });
  }

  void general(const FormulaTile<double>& tile) const {
    if (tape_ != nullptr) {
      struct alignas(64) Room {
        Room() {}  // NOLINT(modernize-use-equals-default): not to be cleared
        double at[kReplayRoom];
      };
      std::vector<Room> room(tape_->size());
      return set_.replay(tape_->data(), static_cast<int>(tape_->size()), tile, room.data());
    }
    if (!kernels_of<double>(set_, formula_).general(tile) || formula_.pass != plan::Pass::value)
      return;
    for (int place = 0; place < tile.count; ++place) {
      if (!std::isnan(tile.out[0][place])) continue;
      double arguments[kMostArguments];
      for (int i = 0; i < arity_; ++i) arguments[i] = tile.in[i][place];
      tile.out[0][place] = fallback_value(formula_.function, arguments);
    }
  }

  const plan::Formula& formula_;
  const Kernels& set_;
  int arity_;
  const plan::Tape* tape_ = nullptr;
};

// One thread's share of a formula.
template <class T>
class Worker {
 public:
  Worker(const plan::Formula& formula, Sums* sums, int64_t first_unit)
      : formula_(formula),
        set_(kernels_for(formula.count())),
        routines_(routines_of<T>(set_)),
        tiers_(formula, set_) {
    for (int i = 0; i < plan::kOperands; ++i) {
      if (formula.has(i)) streams_[i].open(formula, i);
    }
    for_each_bit(formula.sums, [&](int i) { adders_[i].emplace(*sums, i, first_unit); });
    // A later tier needs the arguments as they were.
    for (int i = 0; i < kFirstOutput; ++i) {
      in_place_ |=
          formula.has(i) && formula.operands[i].data == formula.operands[kFirstOutput].data;
    }
  }

  void run(Range elements) {
    for (int64_t first = elements.begin; first < elements.end; first += kTileLength)
      run_tile(first, static_cast<int>(std::min<int64_t>(elements.end - first, kTileLength)));
  }

  void flush() {
    for_each_bit(formula_.sums, [&](int i) { adders_[i]->flush(); });
  }

 private:
  const T* read(int operand, int64_t first, int count) {
    T* buffer = columns_[operand].at;
    if (!streams_[operand].is_constant()) return streams_[operand].read(first, count, buffer);
    if (count > constants_[operand])
      streams_[operand].read(first, constants_[operand] = count, buffer);
    return buffer;
  }

  // The weights, which are 0 where the mask is. Null if there are neither.
  const T* read_weights(int64_t first, int count) {
    const T* weights = formula_.has(kWeight) ? read(kWeight, first, count) : nullptr;
    // The gradient of a loss is 1.
    if (weights != nullptr && streams_[kWeight].is_constant() && weights[0] == 1) weights = nullptr;
    if (!formula_.has(kMask)) return weights;
    const T* mask = read(kMask, first, count);
    if (weights == nullptr) return mask;
    T* both = masked_weights_.at;
    std::copy_n(weights, count, both);
    routines_.weigh(both, mask, count);
    return both;
  }

  void run_tile(int64_t first, int count) {
    const auto most_cancellation =
        static_cast<T>(sizeof(T) == 4 ? math::kMostCancellation : formula_.most_cancellation);
    FormulaTile<T> tile = {{}, {}, count, formula_.wanted, most_cancellation};
    for (int i = 0; i < kWeight && formula_.has(i); ++i) tile.in[i] = read(i, first, count);
    const unsigned direct = in_place_ || formula_.keeps_masked ? 0 : ~formula_.sums;
    for_each_bit(formula_.wanted, [&](int i) {
      if ((direct >> i & 1U) != 0)
        tile.out[i] = streams_[kFirstOutput + i].template column_at<T>(first, count);
      if (tile.out[i] == nullptr) tile.out[i] = columns_[kFirstOutput + i].at;
    });

    const T* weights = read_weights(first, count);
    Chosen live = all_of(count);
    if (weights != nullptr) routines_.choose_nonzero(weights, count, live);
    tiers_.evaluate(tile, live);

    for_each_bit(formula_.wanted, [&](int i) {
      T* column = tile.out[i];
      if (weights != nullptr) routines_.weigh(column, weights, count);
      if (adders_[i]) {
        adders_[i]->add(routines_, column, count);
      } else if (formula_.keeps_masked) {
        write_live(first, count, column, weights);
      } else if (column == columns_[kFirstOutput + i].at) {
        streams_[kFirstOutput + i].write(first, count, column);
      }
    });
  }

  void write_live(int64_t first, int count, const T* column, const T* mask) const {
    for (int begin = 0; begin < count;) {
      const auto end = static_cast<int>(std::find(mask + begin, mask + count, T{0}) - mask);
      if (end > begin) streams_[kFirstOutput].write(first + begin, end - begin, column + begin);
      begin = end + 1;
    }
  }

  const plan::Formula& formula_;
  const Kernels& set_;
  const TileRoutines<T>& routines_;
  Tiers tiers_;
  bool in_place_ = false;
  Stream streams_[plan::kOperands];
  int constants_[kFirstOutput] = {};  // how much of a constant operand's column is filled
  std::optional<Adder> adders_[kMostArguments];
  Column<T> columns_[plan::kOperands];
  Column<T> masked_weights_;
};

template <class T>
void run_unsummed(const plan::Formula& formula, ParallelFor parallel_for) {
  const int64_t count = formula.count();
  in_parallel(parallel_for, ceil_div<int64_t>(count, kTileLength), kFormulaWork * kTileLength,
              [&](Range tiles) {
                const plan::DefaultFloatMode mode;
                Worker<T>(formula, nullptr, 0)
                    .run({tiles.begin * kTileLength, std::min(tiles.end * kTileLength, count)});
              });
}

template <class T>
void run_summed(const plan::Formula& formula, ParallelFor parallel_for) {
  const int64_t inner = formula.inner;
  Sums sums(formula, inner, kMostColumns);
  const int64_t work = kFormulaWork * std::min(sums.terms_per_unit(), kLeastWorkPerThread);
  in_parallel(parallel_for, sums.units(), work, [&](Range units) {
    const plan::DefaultFloatMode mode;
    Worker<T> worker(formula, &sums, units.begin);
    if (sums.has_whole_steps()) {
      worker.run({sums.first_step(units.begin) * inner, sums.first_step(units.end) * inner});
    } else {
      for (int64_t index = units.begin; index < units.end; ++index) {
        const Sums::Unit unit = sums.unit(index);
        for (int64_t step = 0; step < unit.steps.size(); ++step) {
          const int64_t first = (sums.first_step(index) + step) * inner;
          worker.run({first + unit.columns.begin, first + unit.columns.end});
        }
      }
    }
    worker.flush();
  });
  sums.finish();
}

}  // namespace

void run(const plan::Formula& formula, ParallelFor parallel_for) {
  if (plan::facts(formula.function).has_axis) {
    run_rows(formula, parallel_for);
  } else if (formula.sums == 0) {
    (formula.wide ? run_unsummed<double> : run_unsummed<float>)(formula, parallel_for);
  } else {
    (formula.wide ? run_summed<double> : run_summed<float>)(formula, parallel_for);
  }
}

}  // namespace plica::cpu
