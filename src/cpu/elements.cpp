// The engine for the elementwise functions.
#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

#include "cpu/backend.h"
#include "cpu/careful.h"
#include "cpu/parallel.h"
#include "cpu/rows.h"
#include "cpu/totals.h"
#include "plan/float_mode.h"
#include "plan/tape.h"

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

// A sheet with columns of its own.
template <class T>
struct Packed {
  Column<T> in[kMostArguments];
  Column<T> out[kMostArguments];

  Sheet<T> sheet(int arity, int count, unsigned wanted, T slack) {
    Sheet<T> result = {{}, {}, count, wanted, slack};
    for (int i = 0; i < arity; ++i) {
      pad(in[i].at, count);
      result.in[i] = in[i].at;
      result.out[i] = out[i].at;
    }
    return result;
  }
};

// Takes the chosen elements of a sheet through the tiers.
class Tiers {
 public:
  Tiers(const plan::Formula& formula, const Kernels& set)
      : formula_(formula), set_(set), arity_(plan::facts(formula.function).arity) {
    if (formula.pass == plan::Pass::higher)
      tape_ = &plan::tape_of(formula.function, formula.orders);
  }

  template <class T>
  void evaluate(const Sheet<T>& sheet, Chosen left) const {
    const PassKernels<T>& kernels = kernels_of<T>(set_, formula_);
    if (tape_ == nullptr && (sheet.wanted & ~kernels.shortcut_gives) == 0)
      kernels.shortcut(sheet, left);
    if (kernels.sort == nullptr) return take(sheet, left);
    Chosen groups[math::kGroups] = {};
    kernels.sort(sheet, groups);
    for (Chosen& group : groups) {
      std::ranges::transform(group.words, left.words, group.words, std::bit_and());
      take(sheet, group);
    }
  }

 private:
  template <class T>
  void take(const Sheet<T>& sheet, const Chosen& chosen) const {
    const int count = count_of(chosen);
    if (count == sheet.count) return general(sheet);
    if (count > 0)
      count > sheet.count / 4 ? set_aside(sheet, chosen, count) : pick_out(sheet, chosen);
  }

  // The elements that are left run together, so that they fill whole vectors.
  template <class T>
  [[gnu::noinline]] void set_aside(const Sheet<T>& sheet, const Chosen& left, int count) const {
    const SheetRoutines<T>& routines = routines_of<T>(set_);
    Packed<T> packed;
    for (int i = 0; i < arity_; ++i)
      routines.compress(sheet.in[i], sheet.count, left, packed.in[i].at);
    general(packed.sheet(arity_, count, sheet.wanted, sheet.slack));
    for_each_bit(sheet.wanted, [&](int i) {
      routines.expand(packed.out[i].at, sheet.count, left, sheet.out[i]);
    });
  }

  // The same for a few, one by one.
  template <class T>
  [[gnu::noinline]] void pick_out(const Sheet<T>& sheet, const Chosen& left) const {
    int places[kSheetLength];
    int count = 0;
    for (int i = 0; i < sheet.count; i += 64)
      for_each_bit(left.words[i / 64], [&](int bit) { places[count++] = i + bit; });
    work_on<T>(sheet, places, count, sheet.slack, [&](const Sheet<T>& packed) { general(packed); });
  }

  template <class Wider, class T, class Work>
  void work_on(const Sheet<T>& sheet, const int* places, int count, Wider slack,
               const Work& work) const {
    Packed<Wider> packed;
    for (int i = 0; i < arity_; ++i) {
      for (int j = 0; j < count; ++j) packed.in[i].at[j] = sheet.in[i][places[j]];
    }
    work(packed.sheet(arity_, count, sheet.wanted, slack));
    for_each_bit(sheet.wanted, [&](int i) {
      for (int j = 0; j < count; ++j) sheet.out[i][places[j]] = static_cast<T>(packed.out[i].at[j]);
    });
  }

  void general(const Sheet<float>& sheet) const {
    if (kernels_of<float>(set_, formula_).general(sheet)) again_in_double(sheet);
  }

  [[gnu::noinline]] void again_in_double(const Sheet<float>& sheet) const {
    int places[kSheetLength];
    int count = 0;
    for (int place = 0; place < sheet.count; ++place) {
      bool failed = false;
      for_each_bit(sheet.wanted, [&](int i) { failed |= std::isnan(sheet.out[i][place]); });
      if (failed) places[count++] = place;
    }
    work_on(sheet, places, count, formula_.slack,
            [&](const Sheet<double>& packed) { evaluate(packed, all_of(count)); });
  }

  void general(const Sheet<double>& sheet) const {
    if (tape_ != nullptr) {
      struct alignas(64) Room {
        Room() {}  // NOLINT(modernize-use-equals-default): not to be cleared
        double at[kReplayRoom];
      };
      std::vector<Room> room(tape_->size());
      return set_.replay(tape_->data(), static_cast<int>(tape_->size()), sheet, room.data());
    }
    if (!kernels_of<double>(set_, formula_).general(sheet) || formula_.pass != plan::Pass::value)
      return;
    for (int place = 0; place < sheet.count; ++place) {
      if (!std::isnan(sheet.out[0][place])) continue;
      double arguments[kMostArguments];
      for (int i = 0; i < arity_; ++i) arguments[i] = sheet.in[i][place];
      sheet.out[0][place] = careful_value(formula_.function, arguments);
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
    for (int64_t first = elements.begin; first < elements.end; first += kSheetLength)
      run_sheet(first, static_cast<int>(std::min<int64_t>(elements.end - first, kSheetLength)));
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

  void run_sheet(int64_t first, int count) {
    const auto slack = static_cast<T>(sizeof(T) == 4 ? math::kSlack : formula_.slack);
    Sheet<T> sheet = {{}, {}, count, formula_.wanted, slack};
    for (int i = 0; i < kWeight && formula_.has(i); ++i) sheet.in[i] = read(i, first, count);
    const unsigned direct = in_place_ || formula_.keeps_masked ? 0 : ~formula_.sums;
    for_each_bit(formula_.wanted, [&](int i) {
      if ((direct >> i & 1U) != 0)
        sheet.out[i] = streams_[kFirstOutput + i].template column_at<T>(first, count);
      if (sheet.out[i] == nullptr) sheet.out[i] = columns_[kFirstOutput + i].at;
    });

    const T* weights = read_weights(first, count);
    Chosen live = all_of(count);
    if (weights != nullptr) routines_.choose_nonzero(weights, count, live);
    tiers_.evaluate(sheet, live);

    for_each_bit(formula_.wanted, [&](int i) {
      T* column = sheet.out[i];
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
  const SheetRoutines<T>& routines_;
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
  in_parallel(parallel_for, ceil_div<int64_t>(count, kSheetLength), kFormulaWork * kSheetLength,
              [&](Range sheets) {
                const plan::DefaultFloatMode mode;
                Worker<T>(formula, nullptr, 0)
                    .run({sheets.begin * kSheetLength, std::min(sheets.end * kSheetLength, count)});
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
