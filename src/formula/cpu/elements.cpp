// The engine for the elementwise functions.
#include <algorithm>
#include <cmath>
#include <optional>
#include <tuple>

#include "core/float_mode.h"
#include "formula/cpu/fallback.h"
#include "formula/cpu/rows.h"
#include "formula/cpu/second_derivative.h"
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

Chosen both(Chosen some, const Chosen& others) {
  std::ranges::transform(some.words, others.words, some.words, std::bit_and());
  return some;
}

// A tile with columns of its own.
template <class T>
struct Packed {
  Column<T> in[kMostArguments];
  Column<T> out[kMostArguments];

  // It takes the rest from `like`.
  FormulaTile<T> tile(FormulaTile<T> like, int arity, int count) {
    like.count = count;
    for (int i = 0; i < arity; ++i) {
      pad(in[i].at, count);
      like.in[i] = in[i].at;
      like.out[i] = out[i].at;
    }
    return like;
  }
};

// Takes the chosen elements of a tile through T's tier, and after double through the fallback.
template <class T>
class Tier {
 public:
  Tier(const plan::Formula& formula, const Kernels& set)
      : formula_(formula),
        set_(set),
        routines_(routines_of<T>(set)),
        kernels_(kernels_of<T>(set, formula)),
        arity_(plan::facts(formula.function).arity) {
    if (formula.pass == plan::Pass::higher && formula.closed_form() >= 0)
      tape_ = &plan::tape_of(formula.function, formula.orders, formula.closed_form());
  }

  // Returns whether a result may be NaN.
  [[nodiscard]] bool evaluate(const FormulaTile<T>& tile, Chosen left) const {
    if (formula_.pass != plan::Pass::higher && (tile.wanted & ~kernels_.shortcut_gives) == 0)
      kernels_.shortcut(tile, left);
    if (kernels_.sort == nullptr) return take(tile, left);
    Chosen groups[math::kGroups] = {};
    kernels_.sort(tile, groups);
    bool failed = false;
    for (Chosen& group : groups) failed |= take(tile, both(group, left));
    return failed;
  }

 private:
  [[nodiscard]] bool take(const FormulaTile<T>& tile, const Chosen& chosen) const {
    const int count = routines_.count(chosen);
    return count > 0 && (count == tile.count ? general(tile) : set_aside(tile, chosen, count));
  }

  // The chosen elements run together, so that they fill whole vectors. A few move one by one.
  [[nodiscard, gnu::noinline]] bool set_aside(const FormulaTile<T>& tile, const Chosen& chosen,
                                              int count) const {
    const bool are_few = count <= tile.count / (sizeof(T) == 4 ? 4 : 1);
    Places places;
    if (are_few) routines_.list(chosen, tile.count, places);
    Packed<T> packed;
    for (int i = 0; i < arity_; ++i) {
      are_few ? routines_.gather(tile.in[i], places, count, packed.in[i].at)
              : routines_.compress(tile.in[i], tile.count, chosen, packed.in[i].at);
    }
    const bool failed = general(packed.tile(tile, arity_, count));
    for_each_bit(tile.wanted, [&](int i) {
      are_few ? routines_.scatter(packed.out[i].at, places, count, tile.out[i])
              : routines_.expand(packed.out[i].at, tile.count, chosen, tile.out[i]);
    });
    return failed;
  }

  [[nodiscard]] bool general(const FormulaTile<float>& tile) const {
    return kernels_.general(tile);
  }

  [[nodiscard]] bool general(const FormulaTile<double>& tile) const {
    if (tape_ != nullptr) {
      struct alignas(64) Room {
        Room() {}  // NOLINT(modernize-use-equals-default): not to be cleared
        double at[kReplayRoom];
      };
      std::vector<Room> room(tape_->size());
      set_.replay(tape_->data(), static_cast<int>(tape_->size()), tile, room.data());
      return true;
    }
    if (formula_.pass == plan::Pass::higher) {
      const auto [output, direction] = plan::two_arguments(formula_.orders, -1);
      for (int place = 0; place < tile.count; ++place)
        tile.out[0][place] =
            second_derivative(formula_.function, element(tile, place).data(), output, direction);
      return true;
    }
    if (!kernels_.general(tile)) return false;
    for (int place = 0; formula_.pass == plan::Pass::value && place < tile.count; ++place) {
      if (std::isnan(tile.out[0][place]))
        tile.out[0][place] = fallback_value(formula_.function, element(tile, place).data());
    }
    return true;
  }

  [[nodiscard]] auto element(const FormulaTile<double>& tile, int place) const {
    std::array<double, math::kTailArgument + 1> arguments{};
    for (int i = 0; i < arity_; ++i) arguments[i] = tile.in[i][place];
    arguments.back() = tile.tail;
    return arguments;
  }

  const plan::Formula& formula_;
  const Kernels& set_;
  const TileRoutines<T>& routines_;
  const PassKernels<T>& kernels_;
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
        tier_(formula, set_) {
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
    FormulaTile<T> tile = {
        {}, {}, count, formula_.wanted, most_cancellation, {}, static_cast<T>(formula_.tail)};
    for (int i = 0; i < kWeight && formula_.has(i); ++i) {
      tile.in[i] = read(i, first, count);
      tile.low_parts[i] = formula_.operands[i].low();
    }
    const unsigned direct = in_place_ || formula_.keeps_masked ? 0 : ~formula_.sums;
    for_each_bit(formula_.wanted, [&](int i) {
      if ((direct >> i & 1U) != 0)
        tile.out[i] = streams_[kFirstOutput + i].template column_at<T>(first, count);
      if (tile.out[i] == nullptr) tile.out[i] = columns_[kFirstOutput + i].at;
    });

    const T* weights = read_weights(first, count);
    Chosen live = all_of(count);
    if (weights != nullptr) routines_.choose_nonzero(weights, count, live);
    const bool failed = tier_.evaluate(tile, live);
    if (sizeof(T) == 4 && failed) again_in_double(tile, first, live);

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

  // For the live elements that have a NaN. Their arguments are read again if a float lost digits.
  [[gnu::noinline]] void again_in_double(const FormulaTile<T>& tile, int64_t first,
                                         const Chosen& live) const {
    Chosen failed = {};
    for_each_bit(tile.wanted,
                 [&](int i) { routines_.choose_nan(tile.out[i], tile.count, failed); });
    failed = both(failed, live);
    const int count = routines_.count(failed);
    if (count == 0) return;
    Places places;
    routines_.list(failed, tile.count, places);
    const int arity = plan::facts(formula_.function).arity;
    Packed<double> packed;
    for (int i = 0; i < arity; ++i) {
      const plan::Operand& operand = formula_.operands[i];
      const auto gather = [&](const auto* column) {
        for (int j = 0; j < count; ++j) packed.in[i].at[j] = column[place_at(places, j)];
      };
      gather(tile.in[i]);
      const auto is_nan = [](double x) { return std::isnan(x); };
      if (operand.storage == plan::Storage::number) {
        std::fill_n(packed.in[i].at, count, operand.number);
      } else if (std::any_of(packed.in[i].at, packed.in[i].at + count, is_nan)) {
        gather(streams_[i].read(first, tile.count, packed.out[0].at));
      }
    }
    const FormulaTile<double> like = {{}, {}, 0, tile.wanted, formula_.most_cancellation};
    std::ignore =
        Tier<double>(formula_, set_).evaluate(packed.tile(like, arity, count), all_of(count));
    for_each_bit(tile.wanted, [&](int i) {
      for (int j = 0; j < count; ++j)
        tile.out[i][place_at(places, j)] = static_cast<T>(packed.out[i].at[j]);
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
  Tier<T> tier_;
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
