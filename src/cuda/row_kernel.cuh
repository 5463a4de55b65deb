// The engine for the functions along an axis. A power of two of threads takes a row: a part of a
// warp, or a whole block. The second pass finds the row in the cache.
#pragma once

#include "cuda/operands.cuh"
#include "plica/math/tiers.h"

namespace plica::cuda {

using Partial = math::WideSum<double>;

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
  [[nodiscard]] PLICA_FN math::WideSum<T> total(math::WideSum<T> part) const {
    const unsigned mask = members();
#pragma unroll 1
    for (int gap = 1; gap < math::min(lanes, kWarp); gap *= 2) {
      part.add(math::WideSum<T>{__shfl_xor_sync(mask, part.high, gap),
                                sizeof(T) == 8 ? __shfl_xor_sync(mask, part.low, gap) : 0});
    }
    if (lanes <= kWarp) return part;
    __shared__ double parts[plan::kMostRowLanes / kWarp][2];
    __syncthreads();
    if (lane % kWarp == 0) {
      parts[lane / kWarp][0] = part.high;
      parts[lane / kWarp][1] = part.low;
    }
    __syncthreads();
    math::WideSum<T> sum;
#pragma unroll 1
    for (int i = 0; i < lanes / kWarp; ++i) sum.add(math::WideSum<T>{parts[i][0], parts[i][1]});
    return sum;
  }
};

struct RowPlace {
  Team team;
  int64_t number;
  int64_t partial;  // the first of its sums in the workspace
  bool starts_sums;
  double weight;
};

template <class Entry, Pass Kind>
struct RowWork {
  static constexpr bool kIsValue = Kind == Pass::value;
  static constexpr int kArity = math::kArity<Entry>;
  static constexpr int kInputs = kIsValue ? kArity : 2;
  static constexpr int kOutputs = kIsValue ? 1 : kArity;
  using Routine = std::conditional_t<kIsValue, typename Entry::Value, typename Entry::Slopes>;

  const FormulaJob& job;
  const RowPlace row;
  int64_t starts[kInputs];

  PLICA_FN RowWork(const FormulaJob& given, const RowPlace& place) : job(given), row(place) {
#pragma unroll
    for (int i = 0; i < kInputs; ++i) starts[i] = locate(job, input(i), row.number).offset;
  }

  PLICA_FN const DeviceOperand& input(int i) const { return job.operands[i < kArity ? i : kWeight]; }
  PLICA_FN bool wants(int output) const { return kIsValue || (job.wanted >> output & 1U) != 0; }
  PLICA_FN bool sums_along() const { return kIsValue ? Entry::kReduces : Entry::kReduces && job.sums_along; }

  template <class T>
  PLICA_FN void read_element(int64_t k, T* in) const {
#pragma unroll
    for (int i = 0; i < kInputs; ++i) in[i] = read<T>(input(i), starts[i] + k * input(i).along);
  }

  // Element k of an output, whose row starts at `start`.
  template <class T>
  PLICA_FN void deliver(int output, int64_t start, int64_t k, T result) const {
    const DeviceOperand& to = job.operands[kFirstOutput + output];
    if constexpr (Entry::kReduces) {
      if constexpr (!kIsValue) result *= static_cast<T>(row.weight);
      if (row.weight == 0) result = 0;
      if ((job.sums >> output & 1U) != 0) {
        Partial& partial = static_cast<Partial*>(job.partials[output])[row.partial + k];
        Partial sum = row.starts_sums ? Partial{} : partial;
        sum.add(result);
        partial = sum;
        return;
      }
      if (row.weight == 0 && job.keeps_masked) return;
    }
    write(to, start + k * to.along, result);
  }

  PLICA_FN int64_t start_of(int output) const {
    return locate(job, job.operands[kFirstOutput + output], row.number).offset;
  }

  // The first pass. Returns whether the row is one for T's tier.
  template <class T>
  PLICA_FN bool survey(math::Row<T>& facts) const {
    math::WideSum<T> sums[kInputs];
    T most[kInputs] = {};
    bool usual = true;
#pragma unroll 4
    for (int64_t k = row.team.lane; k < job.length; k += row.team.lanes) {
      T in[kInputs];
      read_element(k, in);
      usual &= math::tier_takes_argument<Entry, 0>(in[0]);
      if constexpr (kArity > 1) usual &= math::tier_takes_argument<Entry, 1>(in[1]);
#pragma unroll
      for (int i = 0; i < kInputs; ++i) {
        sums[i].add(in[i]);
        most[i] = math::max(most[i], in[i]);
      }
    }
#pragma unroll
    for (int i = 0; i < kInputs; ++i) facts.sums[i] = row.team.total(sums[i]).split();
    if constexpr (sizeof(T) == 4) {
      constexpr bool kCounts = Entry::kDomains[0].takes_zero;
      usual &= kCounts || most[0] <= facts.total(0) * math::kDominantShare;
      if constexpr (kArity > 1) usual &= most[1] <= facts.total(1) * math::kDominantShare;
    }
    return !row.team.any(!usual);
  }

  // For a row that strays: whether its slopes are all one constant, and which.
  PLICA_FN bool lies_outside(double& slope) const {
    bool invalid = false;
    bool unsupported = false;
    for (int64_t k = row.team.lane; k < job.length; k += row.team.lanes) {
      double in[kInputs];
      read_element(k, in);
      invalid |= !math::in_domains<Entry, false>(in);
      unsupported |= !math::in_domains<Entry, true>(in);
    }
    invalid = row.team.any(invalid);
    slope = invalid ? math::not_a_number<double>() : 0;
    return row.team.any(unsupported) || invalid;
  }

  template <class T>
  PLICA_FN bool reduce_value(const math::Row<T>& facts, bool usual) const {
    math::WideSum<T> sum;
    T size = 0;
#pragma unroll 1
    for (int64_t k = row.team.lane; k < job.length; k += row.team.lanes) {
      T in[kInputs];
      read_element(k, in);
      const math::Estimate<T> term = Routine::at(facts, in);
      sum.add(term.value);
      size += term.size;
    }
    sum = row.team.total(sum);
    sum.add(facts.shared[0]);
    const double whole = facts.shared[1] + (Entry::kTermsCancel ? row.team.total(math::WideSum<float>{size}).high : 0);
    double value = sum.value();
    const bool trusted = row.weight == 0 ||
        (usual && math::is_trusted(value, whole, sizeof(T) == 4 ? math::kSlack : job.slack, Entry::kIsDiscrete));
    if (sizeof(T) == 4 && !trusted) return false;
    if (row.team.lane != 0) return true;
    if constexpr (sizeof(T) == 8) {
      if (!trusted) {
        const RowWork copy = *this;  // so that only the copy leaves the registers
        value = math::careful_row<Entry>(job.length, [&copy](int i, int64_t k) {
          return read<double>(copy.input(i), copy.starts[i] + k * copy.input(i).along);
        });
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
    math::WideSum<T> sums[kOutputs];
    int64_t out_starts[kOutputs];
#pragma unroll
    for (int i = 0; i < kOutputs; ++i) out_starts[i] = wants(i) ? start_of(i) : 0;
#pragma unroll 1
    for (int64_t k = row.team.lane; k < job.length; k += row.team.lanes) {
      T in[kInputs];
      T out[2] = {};
      read_element(k, in);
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
    }
#pragma unroll
    for (int i = 0; i < kOutputs; ++i) {
      if (!sums_along() || !wants(i)) continue;
      const double sum = row.team.total(sums[i]).value();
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
PLICA_RARE void row_in_double(const FormulaJob& job, RowPlace place) {
  RowWork<Entry, Kind>(job, place).template run<double>();
}

template <class T, class Entry, Pass Kind>
__global__ void __launch_bounds__(plan::kMostRowLanes, sizeof(T) == 4 ? 2 : 1)
    row_kernel(const __grid_constant__ FormulaJob job) {
  int64_t item = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (item >= job.threads) return;
  const auto lanes = static_cast<int>(job.lanes.value);
  const Team team = {lanes, static_cast<int>(item) & (lanes - 1)};
  item >>= job.lanes.shift;
  // Only a function that reduces its rows has sums across them.
  const int64_t split = Entry::kReduces && job.splits.value > 1 ? grid::take_digit(item, job.splits) : 0;
  const int64_t steps = Entry::kReduces ? job.summed : 1;
#pragma unroll 1
  for (int64_t step = split; step < steps; step += Entry::kReduces ? job.splits.value : 1) {
    RowPlace place = {team, (job.first_item + item) * steps + step,
                      (split * job.items + item) * job.width.value, step == split, 1};
    if constexpr (Entry::kReduces) {
#pragma unroll 1
      for (int operand = kMask; operand >= kWeight && place.weight != 0; --operand) {
        const DeviceOperand& from = job.operands[operand];
        if (from.storage != Storage::absent) place.weight = read<T>(from, locate(job, from, place.number).offset);
      }
    }
    if constexpr (sizeof(T) == 4) {
      if (RowWork<Entry, Kind>(job, place).template run<float>()) continue;
    }
    row_in_double<Entry, Kind>(job, place);
  }
}

}  // namespace plica::cuda
