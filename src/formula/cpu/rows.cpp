// A tile holds several short rows, or a part of a long one.
#include "formula/cpu/rows.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>

#include "core/float_mode.h"
#include "formula/cpu/fallback.h"
#include "formula/cpu/totals.h"
#include "plica/math/catalogue/tiers.h"
#include "runtime/cpu/parallel.h"
#include "runtime/cpu/wide_sum.h"

namespace plica::cpu {
namespace {

using plan::kFirstOutput;
using plan::kMask;
using plan::kWeight;

constexpr int kMostRows = kTileLength / 2;

// What the tiers share: the operands, and the results of a group of rows.
struct Group {
  const plan::Formula& formula;
  const plan::FunctionFacts& facts;
  const Kernels& set;
  int64_t length;
  int inputs;  // that are summed along the row
  Stream in[2];
  Stream out[2];
  Stream of_rows[2];  // the weight and the mask
  std::optional<Adder> adders[2];

  int64_t first = 0;
  Column<double> weights;
  Column<double> results[2];  // where each row has one

  Group(const plan::Formula& job, Sums* sums, int64_t first_unit)
      : formula(job),
        facts(plan::facts(job.function)),
        set(kernels_for(job.count() * job.along.size)),
        length(job.along.size),
        inputs(job.pass == plan::Pass::gradients ? 2 : facts.arity) {
    for (int i = 0; i < inputs; ++i) in[i].open(job, i < facts.arity ? i : kWeight);
    for (const int operand : {kWeight, kMask}) {
      if (is_weighted_by(operand))
        of_rows[operand - kWeight].open(job, operand, Stream::Walk::rows);
    }
    for_each_bit(job.wanted, [&](int i) {
      out[i].open(job, kFirstOutput + i,
                  job.sums_along ? Stream::Walk::rows : Stream::Walk::elements);
    });
    for_each_bit(job.sums, [&](int i) { adders[i].emplace(*sums, i, first_unit); });
  }

  [[nodiscard]] bool is_weighted_by(int operand) const {
    return facts.reduces && formula.has(operand);
  }

  void start(Range rows) {
    first = rows.begin;
    const auto count = static_cast<int>(rows.size());
    std::fill_n(weights.at, count, 1.0);
    for (const int operand : {kWeight, kMask}) {
      if (!is_weighted_by(operand)) continue;
      set.tiles_f64.weigh(weights.at, of_rows[operand - kWeight].read(first, count, results[0].at),
                          count);
    }
  }

  // Where each row has one result.
  void finish(int count) {
    for_each_bit(formula.wanted, [&](int i) {
      set.tiles_f64.weigh(results[i].at, weights.at, count);
      if (adders[i]) return adders[i]->add(set.tiles_f64, results[i].at, count);
      if (!formula.keeps_masked) return out[i].write(first, count, results[i].at);
      for (int row = 0; row < count; ++row) {
        if (weights.at[row] != 0) out[i].write(first + row, 1, &results[i].at[row]);
      }
    });
  }

  [[nodiscard]] double fallback(int64_t row) const {
    return fallback_row(formula.function, length, [&](int input, int64_t i) {
      double buffer[kTileGrain];
      return *in[input].read(row * length + i, 1, buffer);
    });
  }
};

template <class T>
class RowTier {
 public:
  explicit RowTier(Group& group)
      : group_(group),
        routines_(routines_of<T>(group.set)),
        kernels_(kernels_of<T>(group.set, group.formula)),
        is_value_(group.formula.pass == plan::Pass::value) {}

  // The first pass over some rows of the group.
  void survey(Range rows) {
    rows_ = rows;
    for (int i = 0; i < group_.inputs; ++i) std::fill_n(surveys_[i], rows.size(), Survey{});
    for_each_tile(true, [&](int length) {
      for (int i = 0; i < group_.inputs; ++i) {
        const math::Domain& domain = i < group_.facts.arity ? group_.facts.domains[i] : math::kAny;
        routines_.survey(tile_.in[i], row_count(), length,
                         sizeof(T) == 4 ? domain.in_float : domain.in_double, domain.takes_zero,
                         surveys_[i]);
      }
    });
  }

  // Whether the survey found a row that is not for this tier.
  [[nodiscard]] bool strays(int row) const {
    for (int i = 0; i < group_.facts.arity; ++i) {
      const Survey& of = surveys_[i][row];
      const bool dominated = sizeof(T) == 4 && !group_.facts.domains[i].takes_zero &&
                             of.most > of.high * math::kDominantShare;
      if (of.strays || dominated) return true;
    }
    return false;
  }

  // The second pass. A value that may miss the error bound is NaN.
  void complete() {
    const plan::Formula& formula = group_.formula;
    prepare();
    tile_.wanted = is_value_ && formula.sums_along ? 3 : formula.wanted;
    for_each_bit(tile_.wanted, [&](int i) { std::fill_n(totals_[i], row_count(), Survey{}); });
    for_each_tile(group_.length > kTileLength, [&](int length) {
      for (int i = 0; i < 2; ++i) tile_.out[i] = out_[i].at;
      kernels_.at(tile_, of_elements_);
      if (sizeof(T) == 8 && !is_value_ && group_.facts.reduces) mark_outside(length);
      for_each_bit(tile_.wanted, [&](int i) {
        if (!formula.sums_along) return emit(i);
        routines_.survey(out_[i].at, row_count(), length, math::kWholeLine, false, totals_[i]);
      });
    });
    if (!formula.sums_along) return;
    for (int row = 0; row < row_count(); ++row) {
      for_each_bit(formula.wanted, [&](int i) {
        group_.results[i].at[rows_.begin - group_.first + row] =
            is_value_ ? value(row) : total(i, row).value();
      });
    }
  }

 private:
  [[nodiscard]] int row_count() const { return static_cast<int>(rows_.size()); }
  [[nodiscard]] WideSum<T> total(int output, int row) const {
    return WideSum<T>::of(totals_[output][row].high, totals_[output][row].low);
  }

  template <class Visit>
  void for_each_tile(bool reads, const Visit& visit) {
    for (int64_t done = 0; done < group_.length; done += kTileLength) {
      const auto length = static_cast<int>(std::min<int64_t>(group_.length - done, kTileLength));
      first_element_ = rows_.begin * group_.length + done;
      tile_.count = row_count() * length;
      for (int i = 0; reads && i < group_.inputs; ++i)
        tile_.in[i] = group_.in[i].read(first_element_, tile_.count, in_[i].at);
      visit(length);
    }
  }

  void prepare() {
    for (int row = 0; row < row_count(); ++row) {
      for (int i = 0; i < 2; ++i) {
        const Survey& of = surveys_[std::min(i, group_.inputs - 1)][row];
        const auto [high, low] = WideSum<T>::of(of.high, of.low).split();
        of_rows_.columns[2 * i].at[row] = high;
        of_rows_.columns[2 * i + 1].at[row] = low;
        of_rows_.columns[RowFacts<T>::kShared + i].at[row] = 0;
      }
    }
    for (Column<T>& column : of_rows_.columns) pad(column.at, row_count());
    kernels_.prepare(of_rows_, row_count());
    const auto length = static_cast<int>(std::min<int64_t>(group_.length, kTileLength));
    for (int i = 0; i < (is_value_ ? 2 * group_.inputs : RowFacts<T>::kCount); ++i)
      routines_.spread(of_rows_.columns[i].at, row_count(), length, of_elements_.columns[i].at);
    if (is_value_ || !group_.facts.reduces) return;
    for (int row = 0; row < row_count(); ++row)
      out_[0].at[row] = static_cast<T>(group_.weights.at[rows_.begin - group_.first + row]);
    routines_.spread(out_[0].at, row_count(), length, weights_.at);
  }

  // What a row outside the domain has for gradients: NaN for a bad parameter, else 0.
  void mark_outside(int length) {
    for (int row = 0; row < row_count(); ++row) {
      if (!strays(row)) continue;
      if (first_element_ == rows_.begin * group_.length) outside_[row] = outside(rows_.begin + row);
      const auto derivative = outside_[row];
      if (!derivative) continue;
      for (Column<T>& column : out_) std::fill_n(column.at + row * length, length, *derivative);
    }
  }

  [[nodiscard]] std::optional<T> outside(int64_t row) const {
    std::optional<T> derivative;
    for (int input = 0; input < group_.facts.arity; ++input) {
      const math::Domain& domain = group_.facts.domains[input];
      for (int64_t i = 0; i < group_.length; ++i) {
        double buffer[kTileGrain];
        const double x = *group_.in[input].read(row * group_.length + i, 1, buffer);
        if (x >= domain.valid.least && x <= domain.valid.most) continue;
        if (!domain.is_outcome || std::isnan(x)) return math::not_a_number<T>();
        derivative = 0;
      }
    }
    return derivative;
  }

  void emit(int output) {
    T* column = out_[output].at;
    if (!is_value_ && group_.facts.reduces) routines_.weigh(column, weights_.at, tile_.count);
    if (auto& adder = group_.adders[output]) return adder->add(routines_, column, tile_.count);
    group_.out[output].write(first_element_, tile_.count, column);
  }

  [[nodiscard]] double value(int row) const {
    WideSum<T> sum = total(0, row);
    sum.add(of_rows_.columns[RowFacts<T>::kShared].at[row]);
    const double size = total(1, row).value() + of_rows_.columns[RowFacts<T>::kShared + 1].at[row];
    const double most_cancellation =
        sizeof(T) == 4 ? math::kMostCancellation : group_.formula.most_cancellation;
    const bool trusted = !strays(row) && math::is_trusted(sum.value(), size, most_cancellation,
                                                          group_.facts.is_discrete);
    return math::nan_unless(trusted, sum.value());
  }

  Group& group_;
  const TileRoutines<T>& routines_;
  const PassKernels<T>& kernels_;
  bool is_value_;
  Range rows_{};
  int64_t first_element_ = 0;
  FormulaTile<T> tile_{};
  Survey surveys_[2][kMostRows];
  Survey totals_[2][kMostRows];
  std::optional<T> outside_[kMostRows];
  RowFacts<T> of_rows_;
  RowFacts<T> of_elements_;
  Column<T> in_[2];
  Column<T> out_[2];
  Column<T> weights_;
};

class Worker {
 public:
  Worker(const plan::Formula& formula, Sums* sums, int64_t first_unit)
      : group_(formula, sums, first_unit) {}

  void run(Range rows) {
    const int64_t most = std::clamp<int64_t>(kTileLength / group_.length, 1, kMostRows);
    for (int64_t first = rows.begin; first < rows.end; first += most)
      run_group({first, std::min(first + most, rows.end)});
    for_each_bit(group_.formula.sums, [&](int i) { group_.adders[i]->flush(); });
  }

 private:
  // Tiers are large, and a job seldom needs both.
  template <class T>
  RowTier<T>& tier() {
    auto& held = std::get<std::unique_ptr<RowTier<T>>>(tiers_);
    if (!held) held = std::make_unique<RowTier<T>>(group_);
    return *held;
  }

  template <class T>
  void run_tier(Range rows) {
    tier<T>().survey(rows);
    tier<T>().complete();
  }

  // Elements go out in order, so the rows of each tier are done run by run.
  void run_in_float(Range rows) {
    RowTier<float>& narrow = tier<float>();
    narrow.survey(rows);
    bool strays[kMostRows];
    bool* const end = strays + rows.size();
    for (int row = 0; row < rows.size(); ++row)
      strays[row] = group_.weights.at[row] != 0 && narrow.strays(row);
    if (std::find(strays, end, true) == end) return narrow.complete();
    for (bool* begin = strays; begin != end;) {
      bool* const next = std::find(begin, end, !*begin);
      const Range run = {rows.begin + (begin - strays), rows.begin + (next - strays)};
      *begin ? run_tier<double>(run) : run_tier<float>(run);
      begin = next;
    }
  }

  void run_group(Range rows) {
    const plan::Formula& formula = group_.formula;
    group_.start(rows);
    formula.wide ? run_tier<double>(rows) : run_in_float(rows);
    if (!formula.sums_along) return;
    for (int row = 0; formula.pass == plan::Pass::value && row < rows.size(); ++row) {
      double& result = group_.results[0].at[row];
      if (!std::isnan(result) || group_.weights.at[row] == 0) continue;
      if (!formula.wide) run_tier<double>({rows.begin + row, rows.begin + row + 1});
      if (std::isnan(result)) result = group_.fallback(rows.begin + row);
    }
    group_.finish(static_cast<int>(rows.size()));
  }

  Group group_;
  std::tuple<std::unique_ptr<RowTier<float>>, std::unique_ptr<RowTier<double>>> tiers_;
};

}  // namespace

void run_rows(const plan::Formula& formula, ParallelFor parallel_for) {
  const auto work = [](int64_t elements) {
    return kFormulaWork * std::min(elements, kLeastWorkPerThread);
  };
  const int64_t length = formula.along.size;
  if (formula.sums == 0) {
    return in_parallel(parallel_for, formula.count(), work(length), [&](Range rows) {
      const plan::DefaultFloatMode mode;
      Worker(formula, nullptr, 0).run(rows);
    });
  }
  Sums sums(formula, formula.sums_along ? 1 : length, length);
  const int64_t elements = sums.terms_per_unit() * (formula.sums_along ? length : 1);
  in_parallel(parallel_for, sums.units(), work(elements), [&](Range units) {
    const plan::DefaultFloatMode mode;
    Worker(formula, &sums, units.begin)
        .run({sums.first_step(units.begin), sums.first_step(units.end)});
  });
  sums.finish();
}

}  // namespace plica::cpu
