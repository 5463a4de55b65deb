// The engine for the functions along an axis. A power of two of threads takes a row: a part of a
// warp, or a whole block. The second pass finds the row in the cache.
#pragma once

#include <utility>

#include "formula/cuda/operands.cuh"
#include "plica/math/catalogue/tiers.h"
#include "runtime/cuda/occupancy.cuh"

namespace plica::cuda {

// The threads of one row. All of them must call each function.
struct Team {
  int lanes;
  int lane;

  [[nodiscard]] PLICA_FN unsigned members() const {
    return lanes >= kWarp ? kWholeWarp : ((1U << lanes) - 1) << (threadIdx.x % kWarp - lane);
  }

  [[nodiscard]] PLICA_FN bool any(bool test) const {
    return lanes > kWarp ? __syncthreads_or(test) != 0 : __any_sync(members(), test) != 0;
  }

  template <class T>
  [[nodiscard]] PLICA_FN math::PairSum<T> total(math::PairSum<T> part) const {
    const unsigned mask = members();
#pragma unroll 1
    for (int gap = 1; gap < math::min(lanes, kWarp); gap *= 2) part.add(across(mask, part, gap));
    if (lanes <= kWarp) return part;
    __shared__ math::PairSum<T> parts[plan::kMostRowLanes / kWarp];
    __syncthreads();
    if (lane % kWarp == 0) parts[lane / kWarp] = part;
    __syncthreads();
    math::PairSum<T> sum = {};
#pragma unroll 1
    for (int i = 0; i < lanes / kWarp; ++i) sum.add(parts[i]);
    return sum;
  }
};

template <class T>
PLICA_FN math::PairSum<T> settled(math::Compensated<T> sum) {
  math::PairSum<T> pair = {};
  pair.add(math::PairSum<T>{sum.high, sum.low});
  return pair;
}

// Steps through one thread's elements of a row.
template <class T>
class Walk {
 public:
  PLICA_FN Walk(const DeviceOperand& operand, int64_t start, Team team)
      : operand_(operand),
        offset_(start + team.lane * operand.along),
        step_(team.lanes * operand.along) {}

  PLICA_FN int64_t next() { return std::exchange(offset_, offset_ + step_); }

  // `Own` says that the operand is known to hold a T.
  template <bool Own>
  PLICA_FN T read_next() {
    return Own ? static_cast<const T*>(operand_.data)[next()] : read<T>(operand_, next());
  }

 private:
  const DeviceOperand& operand_;
  int64_t offset_;
  int64_t step_;
};

template <class T>
struct RowPlace {
  Team team;
  int64_t number;
  int64_t partial;  // the first of its sums in the workspace
  bool starts_sums;
  T weight;
};

// The work is in `Working`, unless a row is left to double. With `Own`, every input holds that
// type.
template <class Working, class Entry, Pass Kind, bool Own>
struct RowWork {
  static constexpr bool kIsValue = Kind == Pass::value;
  static constexpr int kArity = math::kArity<Entry>;
  static constexpr int kInputs = kIsValue ? kArity : 2;
  static constexpr int kOutputs = kIsValue ? 1 : kArity;
  using Routine = std::conditional_t<kIsValue, typename Entry::Value, typename Entry::Gradients>;

  const FormulaJob& job;
  const RowPlace<Working> row;
  int64_t starts[kInputs];

  PLICA_FN RowWork(const FormulaJob& given, const RowPlace<Working>& place)
      : job(given), row(place) {
#pragma unroll
    for (int i = 0; i < kInputs; ++i) starts[i] = locate(job, input(i), row.number);
  }

  PLICA_FN const DeviceOperand& input(int i) const {
    return job.operands[i < kArity ? i : kWeight];
  }
  PLICA_FN bool wants(int output) const { return kIsValue || (job.wanted >> output & 1U) != 0; }
  PLICA_FN bool sums_along() const {
    return kIsValue ? Entry::kReduces : Entry::kReduces && job.sums_along;
  }

  // Calls visit(in) on each of the thread's elements.
  template <class T, int Unrolled, class Visit>
  PLICA_FN void for_each_element(const Visit& visit) const {
    Walk<T> first(input(0), starts[0], row.team);
    Walk<T> second(input(kInputs - 1), starts[kInputs - 1], row.team);
    const auto count =
        static_cast<int>((job.length - row.team.lane + row.team.lanes - 1) >> job.lanes.shift);
#pragma unroll Unrolled
    for (int i = 0; i < count; ++i) {
      T in[2] = {first.template read_next<Own>()};
      if constexpr (kInputs > 1) in[1] = second.template read_next<Own>();
      visit(in);
    }
  }

  // Element k of an output, whose row starts at `start`.
  template <class T>
  PLICA_FN void deliver(int output, int64_t start, int64_t k, T result) const {
    const DeviceOperand& to = job.operands[kFirstOutput + output];
    if constexpr (Entry::kReduces) {
      if constexpr (!kIsValue) result *= static_cast<T>(row.weight);
      if (row.weight == 0) result = 0;
      if ((job.sums >> output & 1U) != 0) {
        auto& partial = static_cast<math::PairSum<Working>*>(job.partials[output])[row.partial + k];
        auto sum = row.starts_sums ? math::PairSum<Working>{} : partial;
        sum.add(static_cast<Working>(result));
        partial = sum;
        return;
      }
      if (row.weight == 0 && job.keeps_masked) return;
    }
    write(to, start + k * to.along, result);
  }

  PLICA_FN int64_t start_of(int output) const {
    return locate(job, job.operands[kFirstOutput + output], row.number);
  }

  // The first pass. Returns whether the row is one for T's tier.
  template <class T>
  PLICA_FN bool survey(math::Row<T>& facts) const {
    math::Compensated<T> sums[kInputs] = {};
    T most[kInputs] = {};
    bool usual = true;
    for_each_element<T, Own ? 4 : 1>([&](const T* in) {
      usual &= math::tier_takes_argument<Entry, 0>(in[0]);
      if constexpr (kArity > 1) usual &= math::tier_takes_argument<Entry, 1>(in[1]);
#pragma unroll
      for (int i = 0; i < kInputs; ++i) {
        sums[i].add(in[i]);
        most[i] = fmax(most[i], in[i]);
      }
    });
#pragma unroll
    for (int i = 0; i < kInputs; ++i) {
      const auto [high, low] = row.team.total(settled(sums[i]));
      facts.sums[i] = {high, low};
    }
    if constexpr (sizeof(T) == 4) {
      constexpr bool kCounts = Entry::kDomains[0].takes_zero;
      usual &= kCounts || most[0] <= facts.total(0) * math::kDominantShare;
      if constexpr (kArity > 1) usual &= most[1] <= facts.total(1) * math::kDominantShare;
    }
    return !row.team.any(!usual);
  }

  // For a row that strays: whether its gradients are all one constant, and which.
  PLICA_FN bool lies_outside(double& derivative) const {
    bool invalid = false;
    bool unsupported = false;
    for_each_element<double, 1>([&](const double* in) {
      invalid |= !math::in_domains<Entry, false>(in);
      unsupported |= !math::in_domains<Entry, true>(in);
    });
    invalid = row.team.any(invalid);
    derivative = invalid ? math::not_a_number<double>() : 0;
    return row.team.any(unsupported) || invalid;
  }

  template <class T>
  PLICA_FN bool reduce_value(const math::Row<T>& facts, bool usual) const {
    math::Compensated<T> terms = {};
    T size = 0;
    for_each_element<T, 1>([&](const T* in) {
      const math::Estimate<T> term = Routine::at(facts, in);
      terms.add(term.value);
      size += term.size;
    });
    math::PairSum<T> sum = row.team.total(settled(terms));
    sum.add(facts.shared[0]);
    const T whole = facts.shared[1] +
                    (Entry::kTermsCancel ? row.team.total(math::PairSum<T>{size, 0}).high : 0);
    T value = sum.high;
    const auto most_cancellation =
        static_cast<T>(sizeof(T) == 4 ? math::kMostCancellation : job.most_cancellation);
    const bool trusted =
        row.weight == 0 ||
        (usual && math::is_trusted(value, whole, most_cancellation, Entry::kIsDiscrete));
    if (sizeof(T) == 4 && !trusted) return false;
    if (row.team.lane != 0) return true;
    if constexpr (sizeof(T) == 8) {
      if (!trusted) {
        const RowWork copy = *this;  // so that only the copy leaves the registers
        const auto element = [&copy](int i, int64_t k) {
          return read<double>(copy.input(i), copy.starts[i] + k * copy.input(i).along);
        };
        value = math::fallback_row<Entry>(math::WholeRow<decltype(element)>{job.length, element});
      }
    }
    deliver(0, start_of(0), 0, value);
    return true;
  }

  template <class T>
  PLICA_FN void visit_elements(const math::Row<T>& facts, bool usual) const {
    double constant = 0;
    bool is_constant = false;
    if constexpr (sizeof(T) == 8 && Entry::kReduces) is_constant = !usual && lies_outside(constant);
    math::PairSum<T> sums[kOutputs] = {};
    int64_t out_starts[kOutputs];
#pragma unroll
    for (int i = 0; i < kOutputs; ++i) out_starts[i] = wants(i) ? start_of(i) : 0;
    int64_t k = row.team.lane;
    for_each_element<T, 1>([&](const T* in) {
      T out[2] = {};
      if constexpr (kIsValue) {
        out[0] = Routine::at(facts, in).value;
      } else {
        Routine::at(facts, in, out, job.wanted);
      }
#pragma unroll
      for (int i = 0; i < kOutputs; ++i) {
        if (is_constant) out[i] = static_cast<T>(constant);
        if (wants(i)) sums_along() ? sums[i].add(out[i]) : deliver(i, out_starts[i], k, out[i]);
      }
      k += row.team.lanes;
    });
#pragma unroll
    for (int i = 0; i < kOutputs; ++i) {
      if (!sums_along() || !wants(i)) continue;
      const T sum = row.team.total(sums[i]).high;
      if (row.team.lane == 0) deliver(i, out_starts[i], 0, sum);
    }
  }

  // Returns false, with nothing written, to leave the row to double.
  template <class T>
  PLICA_FN bool run() const {
    math::Row<T> facts = {};
    const bool usual = survey(facts);
    if (sizeof(T) == 4 && !usual && row.weight != 0) return false;
    Routine::prepare(facts);
    if constexpr (kIsValue && Entry::kReduces) {
      return reduce_value(facts, usual);
    } else {
      visit_elements(facts, usual);
      return true;
    }
  }
};

template <class Entry, Pass Kind>
PLICA_RARE bool converted_row(const FormulaJob& job, RowPlace<float> place) {
  return RowWork<float, Entry, Kind, false>(job, place).template run<float>();
}

template <class Entry, Pass Kind, class T>
PLICA_RARE void row_in_double(const FormulaJob& job, RowPlace<T> place) {
  RowWork<T, Entry, Kind, false>(job, place).template run<double>();
}

template <class T, class Entry, Pass Kind>
__global__ void __launch_bounds__(plan::kMostRowLanes,
                                  resident_blocks(plan::kMostRowLanes,
                                                  sizeof(T) == 4 ? (Entry::kReduces ? 2 : 3) : 1))
    row_kernel(const __grid_constant__ FormulaJob job) {
  int64_t item = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (item >= job.threads) return;
  const auto lanes = static_cast<int>(job.lanes.value);
  const Team team = {lanes, static_cast<int>(item) & (lanes - 1)};
  item >>= job.lanes.shift;
  // Only a function that reduces its rows has sums across them.
  const int64_t split =
      Entry::kReduces && job.splits.value > 1 ? grid::take_digit(item, job.splits) : 0;
  const int64_t steps = Entry::kReduces ? job.summed : 1;
#pragma unroll 1
  for (int64_t step = split; step < steps; step += Entry::kReduces ? job.splits.value : 1) {
    RowPlace<T> place = {team, (job.first_item + item) * steps + step,
                         (split * job.items + item) * job.width.value, step == split, 1};
    if constexpr (Entry::kReduces) {
#pragma unroll 1
      for (int operand = kMask; operand >= kWeight && place.weight != 0; --operand) {
        const DeviceOperand& from = job.operands[operand];
        if (from.storage != Storage::absent)
          place.weight = read<T>(from, locate(job, from, place.number));
      }
    }
    if constexpr (sizeof(T) == 4) {
      using Quick = RowWork<float, Entry, Kind, true>;
      const bool own = job.operands[0].access == Access::own &&
                       (Quick::kInputs == 1 ||
                        job.operands[Quick::kArity > 1 ? 1 : kWeight].access == Access::own);
      if (own ? Quick(job, place).template run<float>() : converted_row<Entry, Kind>(job, place))
        continue;
    }
    row_in_double<Entry, Kind>(job, place);
  }
}

}  // namespace plica::cuda
