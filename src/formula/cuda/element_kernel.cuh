// The engine for the elementwise functions.
//
// A warp stages its elements in shared memory. Each thread takes the shortcut for those of its own
// that can. The warp lists the others and works through the list together, so that no thread idles
// beside a zero count, and does so again for what float could not keep within the bound. The
// function's code therefore stands once in the kernel, however many elements a thread has.
#pragma once

#include "formula/cuda/iterating.cuh"
#include "formula/cuda/stage.cuh"

namespace plica::cuda {

using plan::Summing;

template <class Entry, Pass Kind, class T>
PLICA_FN void take_shortcut(const T* in, T* out, unsigned wanted) {
  if constexpr (Kind == Pass::value) {
    out[0] = Entry::Shortcut::value(in);
  } else {
    Entry::Shortcut::gradients(in, out, wanted);
  }
}

template <class Entry, Pass Kind>
inline constexpr unsigned kShortcutGives =
    Kind == Pass::higher ? 0 : math::kShortcutGives<Entry, Kind == Pass::gradients>;

template <class T, class Entry, Pass Kind>
inline constexpr bool kTriesFloat = sizeof(T) == 4 && !math::kInDouble<Entry, Kind != Pass::value>;

template <class Entry, Pass Kind>
inline constexpr bool kGroupsElements = Entry::kIterates && Kind != Pass::higher;

// Such code is several times the size of the instruction cache. The warps of a block start each
// round together, so that one fetch serves them all.
template <class T, class Entry, Pass Kind>
inline constexpr bool kKeepsStep = [] {
  if constexpr (kGroupsElements<Entry, Kind>)
    return sizeof(T) == 4 || Entry::kSolves || Kind == Pass::gradients;
  return false;
}();

// The beta family's values only just outgrow that cache, and a common start is enough.
template <class T, class Entry, Pass Kind>
inline constexpr int kBlockOf = [] {
  if constexpr (kGroupsElements<Entry, Kind> && !kKeepsStep<T, Entry, Kind>)
    return Entry::Family::kShapes == 2 ? kLargeBlock : kElementBlock;
  return kKeepsStep<T, Entry, Kind> ? kLargeBlock : kElementBlock;
}();

// The second tier.
template <class Entry, Pass Kind>
PLICA_RARE math::Arguments<double> in_double(math::Arguments<double> in, unsigned wanted,
                                             double most_cancellation) {
  math::Arguments<double> out = {};
  if constexpr (Kind == Pass::value) {
    if (Entry::kIterates && !math::tier_takes<Entry>(in.at)) return {math::not_a_number<double>()};
    out.at[0] = math::tried_value<Entry>(in, most_cancellation);
  } else {
    if constexpr (kShortcutGives<Entry, Kind> != 0) {
      if ((wanted & ~kShortcutGives<Entry, Kind>) == 0 && math::takes_shortcut<Entry>(in.at)) {
        take_shortcut<Entry, Kind>(in.at, out.at, wanted);
        return out;
      }
    }
    math::tier_gradients<Entry>(in.at, out.at, wanted, most_cancellation);
  }
  return out;
}

template <class Entry>
PLICA_FN double second_derivative(const math::Arguments<double>& in, int output, int direction) {
  math::Dual<double> arguments[math::kTailArgument + 1];
  arguments[math::kTailArgument] = {in.at[math::kTailArgument], 0.0};
  math::Dual<double> gradients[plan::kMostArguments] = {};
#pragma unroll
  for (int i = 0; i < math::kArity<Entry>; ++i)
    arguments[i] = {in.at[i], i == direction ? 1.0 : 0.0};
  math::closed_form_gradients<Entry>(arguments, gradients, 1U << output);
  math::Dual<double> result = gradients[0];
#pragma unroll
  for (int i = 1; i < math::kArity<Entry>; ++i) result = i == output ? gradients[i] : result;
  return math::isnan(result.value) ? result.value : result.derivative;
}

template <class T, class Entry, Pass Kind>
struct Evaluation {
  static constexpr int kArity = math::kArity<Entry>;
  static constexpr int kOutputs = Kind == Pass::gradients ? kArity : 1;

  const Stage<T>& stage;
  const unsigned wanted = Kind == Pass::gradients ? stage.job.wanted : 1;

  PLICA_FN bool wants(int output) const { return (wanted >> output & 1U) != 0; }

  PLICA_FN bool has(int argument) const { return !kIsAny<Entry> || argument < stage.job.arity; }

  PLICA_FN math::Arguments<T> low_parts() const {
    math::Arguments<T> in = {};
    if constexpr (sizeof(T) == 4) {
#pragma unroll
      for (int i = 0; i < kArity; ++i) in.at[plan::kMostArguments + i] = stage.job.operands[i].low;
    }
    return in;
  }

  PLICA_FN math::Arguments<T> arguments(int place) const {
    math::Arguments<T> in = low_parts();
#pragma unroll
    for (int i = 0; i < kArity && has(i); ++i) in.at[i] = stage.argument(i)[place];
    return in;
  }

  PLICA_FN math::Arguments<double> exact_arguments(int place) const {
    const FormulaJob& job = stage.job;
    math::Arguments<double> in = {};
    if constexpr (Entry::kTakesTail) in.at[math::kTailArgument] = job.tail;
#pragma unroll
    for (int i = 0; i < kArity && has(i); ++i) {
      in.at[i] = stage.argument(i)[place];
      if ((job.rereads >> i & 1U) == 0) continue;
      if (job.operands[i].storage != Storage::number && !math::isnan(in.at[i])) continue;
      const int element = place / (kWarp * kRun) * kRun + place % kRun;
      in.at[i] =
          read_one<double>(job, i, stage.firsts()[place / kRun % kWarp] + element * job.band.value);
    }
    return in;
  }

  // Adds the results to `trace`, which a NaN among them then marks.
  template <class Wider>
  PLICA_FN void put(int place, const math::Arguments<Wider>& out, T& trace) const {
#pragma unroll
    for (int i = 0; i < kOutputs; ++i) {
      if (!wants(i)) continue;
      stage.slot(kFirstOutput + i)[place] = static_cast<T>(out.at[i]);
      trace += static_cast<T>(out.at[i]);
    }
  }

  // Returns a bit for each element that has taken it.
  PLICA_FN unsigned shortcut(unsigned live) const {
    unsigned taken = 0;
#pragma unroll
    for (int run = 0; run < Stage<T>::kRuns; ++run) {
      if ((live >> run * kRun) == 0) break;
      math::Arguments<T> in[kRun] = {low_parts(), low_parts(), low_parts(), low_parts()};
      bool applies = false;
#pragma unroll
      for (int i = 0; i < kArity; ++i) {
        const Run<T> values = stage.own(stage.argument(i), run);
#pragma unroll
        for (int j = 0; j < kRun; ++j) in[j].at[i] = values.at[j];
      }
#pragma unroll
      for (int j = 0; j < kRun; ++j) applies |= Entry::Shortcut::applies(in[j].at);
      if (!applies) continue;
      math::Arguments<T> out[kRun] = {};
#pragma unroll
      for (int j = 0; j < kRun; ++j) {
        take_shortcut<Entry, Kind>(in[j].at, out[j].at, kShortcutGives<Entry, Kind>);
        taken |= math::takes_shortcut<Entry>(in[j].at) ? 1U << (run * kRun + j) : 0U;
      }
#pragma unroll
      for (int i = 0; i < kOutputs; ++i) {
        if ((kShortcutGives<Entry, Kind> >> i & 1U) != 0 && wants(i))
          stage.own(stage.slot(kFirstOutput + i), run) = {out[0].at[i], out[1].at[i], out[2].at[i],
                                                          out[3].at[i]};
      }
    }
    return taken;
  }

  // Returns a bit for each element that is left for double.
  PLICA_FN unsigned in_float(unsigned left) const {
    float trace = 0;
    stage.for_each(left, [&](int place) {
      const math::Arguments<float> in = arguments(place);
      math::Arguments<float> out = {};
      if constexpr (Kind == Pass::value) {
        out.at[0] = math::tier_value<Entry>(in.at, static_cast<float>(math::kMostCancellation));
      } else {
        math::tier_gradients<Entry>(in.at, out.at, wanted);
      }
      put(place, out, trace);
    });
    return failed_among(left, trace);
  }

  PLICA_FN unsigned failed_among(unsigned tried, T trace) const {
    if (!__any_sync(kWholeWarp, math::isnan(trace))) return 0;
    unsigned failed = 0;
#pragma unroll 1
    for (int i = 0; i < kOutputs; ++i) {
      if (wants(i)) failed |= stage.where(kFirstOutput + i, [](T x) { return math::isnan(x); });
    }
    return tried & failed;
  }

  PLICA_FN void run(unsigned left) const {
    if constexpr (kShortcutGives<Entry, Kind> != 0) {
      if ((wanted & ~kShortcutGives<Entry, Kind>) == 0) left &= ~shortcut(left);
    }
    if constexpr (kTriesFloat<T, Entry, Kind>) left = in_float(left);
    if constexpr (kGroupsElements<Entry, Kind>) left = by_groups(left);
    // After the second tier comes the fallback, for the values that it leaves.
    bool falls_back = kGroupsElements<Entry, Kind> && sizeof(T) == 8;
#pragma unroll 1
    for (; __any_sync(kWholeWarp, left != 0); falls_back = true) {
      T trace = 0;
      stage.for_each(left, [&](int place) { put(place, widened(place, falls_back), trace); });
      if (Kind != Pass::value || falls_back) return;
      left = failed_among(left, trace);
    }
  }

  // The first tier of a function that iterates. Returns a bit for each element that it leaves.
  PLICA_FN unsigned by_groups(unsigned left) const {
    const unsigned all = groups();
    T trace = 0;
#pragma unroll 1
    for (int group = 0; group < math::kGroups; ++group) {
      stage.template for_each<kKeepsStep<T, Entry, Kind>>(left & all >> 8 * group, [&](int place) {
        if constexpr (sizeof(T) == 4) {
          put(place, paired(place), trace);
        } else {
          put(place, widened(place, false), trace);
        }
      });
    }
    return sizeof(T) == 8 && Kind != Pass::value ? 0 : failed_among(left, trace);
  }

  // A byte for each group, with a bit for each of the thread's elements in it.
  PLICA_FN unsigned groups() const {
    unsigned all = 0;
#pragma unroll 1
    for (int i = 0; i < kDepth; ++i) {
      const math::Arguments<T> given = arguments(place_of(stage.lane, i));
      math::Arguments<float> in = {};
#pragma unroll
      for (int j = 0; j < kArity; ++j) in.at[j] = static_cast<float>(given.at[j]);
      with_entry(stage.job, Entry(), [&]<class Own>(Own) {
        all |= 1U << (8 * static_cast<int>(Own::group(in.at)) + i);
      });
    }
    return all;
  }

  PLICA_FN math::Arguments<float> paired(int place) const {
    const math::Arguments<float> given = arguments(place);
    math::Arguments<Paired> in;
#pragma unroll
    for (int i = 0; i < kArity; ++i)
      in.at[i] = math::FloatPair{given.at[i], math::low_part(given.at, i)};
    in.at[math::kTailArgument] = stage.job.tail;
    math::Arguments<float> out = {};
    with_entry(stage.job, Entry(), [&]<class Own>(Own) { out = in_pairs<Own, Kind>(in, wanted); });
    return out;
  }

  PLICA_FN math::Arguments<double> widened(int place, bool falls_back) const {
    const math::Arguments<double> in = exact_arguments(place);
    math::Arguments<double> out = {};
    with_entry(stage.job, Entry(), [&]<class Own>(Own) {
      if constexpr (Kind == Pass::higher) {
        out.at[0] = second_derivative<Own>(in, stage.job.output, stage.job.direction);
      } else if (Kind == Pass::gradients || !falls_back) {
        out = in_double<Own, Kind>(in, wanted, stage.job.most_cancellation);
      } else if constexpr (Kind == Pass::value) {
        out.at[0] = math::fallback_value<Own>(in);
      }
    });
    return out;
  }
};

PLICA_FN bool varies(const FormulaJob& job, int operand) {
  return (job.varying >> operand & 1U) != 0;
}

// A thread's number has the digits (item, group, lane), or for teams (group, item, lane).
struct ThreadPlace {
  int64_t item;
  int64_t group;
  int64_t lane;
  int64_t warp;  // of the item
  bool exists;

  PLICA_FN explicit ThreadPlace(const FormulaJob& job) {
    int64_t number = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
    exists = number < job.threads;
    if (job.summing == Summing::by_team) {
      lane = grid::take_digit(number, job.lanes);
      item = grid::take_digit(number, job.outer);
      warp = group = number;
    } else {
      group = grid::take_digit(number, job.outer);
      item = number;
      warp = group / kWarp;
      lane = grid::take_digit(group, job.lanes);
    }
  }
};

// Writes or adds up the results.
template <class T>
struct Delivery {
  const Stage<T>& stage;
  const FormulaJob& job = stage.job;

  template <class Visit>
  PLICA_FN void for_each_output(unsigned outputs, const Visit& visit) const {
#pragma unroll 1
    for (; outputs != 0; outputs &= outputs - 1)
      visit(kFirstOutput + __ffs(static_cast<int>(outputs)) - 1);
  }

  PLICA_FN void clear() const {
    for_each_output(job.sums, [&](int output) { stage.total(output) = {}; });
  }

  // A tile's terms are first added in pairs, which spares most of the compensated additions.
  PLICA_FN void add_up(int output, Column<T> terms) const {
#pragma unroll
    for (int gap = 1; gap < kDepth; gap *= 2) {
#pragma unroll
      for (int i = 0; i < kDepth; i += 2 * gap) terms.at[i] += terms.at[i + gap];
    }
    stage.total(output).add(terms.at[0]);
  }

  PLICA_FN void deliver(const TilePlace& tile, unsigned live, T weight) const {
    for_each_output(job.wanted, [&](int output) {
      Column<T> results = stage.column(output);
      if (varies(job, kWeight)) {
        const Column<T> weights = stage.column(kWeight);
#pragma unroll
        for (int i = 0; i < kDepth; ++i) results.at[i] *= weights.at[i];
      } else if (weight != 1) {
#pragma unroll
        for (T& result : results.at) result *= weight;
      }
      if (live != Stage<T>::kAll) {
#pragma unroll
        for (int i = 0; i < kDepth; ++i) {
          if ((live >> i & 1U) == 0) results.at[i] = 0;
        }
      }
      if ((job.sums >> (output - kFirstOutput) & 1U) != 0) return add_up(output, results);
      stage.write(output, results, tile, job.keeps_masked ? live : tile.existing());
    });
  }

  PLICA_FN void finish(const ThreadPlace& place) const {
    int64_t split = place.warp;
    int64_t column = 0;
    int sharers = job.summing == Summing::by_team ? static_cast<int>(job.lanes.value) : kWarp;
    bool leads = place.exists && (stage.lane & (sharers - 1)) == 0;
    if (job.summing == Summing::by_lane) {
      split = place.group * job.band.value + place.lane;
      column = grid::take_digit(split, job.width);
      sharers = 1;
      leads = place.exists && place.lane < job.band.value;
    }
    for_each_output(job.sums, [&](int output) {
      math::PairSum<T> sum = stage.total(output);
#pragma unroll 1
      for (int gap = 1; gap < sharers; gap *= 2) sum.add(across(kWholeWarp, sum, gap));
      if (!leads) return;
      if (job.has_partials) {
        T* partials = static_cast<T*>(job.partials[output - kFirstOutput]);
        partials[(split * job.items + place.item) * job.inner + column] = sum.high;
      } else {
        const DeviceOperand& to = job.operands[output];
        write(to, locate(job, to, place.item * job.summed * job.inner + column), sum.high);
      }
    });
  }
};

// A lane past the band's end has no elements, but helps its team to find stored ones.
PLICA_FN TilePlace tile_at(const FormulaJob& job, int64_t first, int64_t end, bool is_in_band) {
  TilePlace tile = {first, end, is_in_band ? kDepth : 0, true, {}};
  if (first + job.reach >= end && is_in_band)
    tile.count = first < end ? static_cast<int>(job.band.divide(end - 1 - first)) + 1 : 0;
  auto number = static_cast<int>(first) & INT32_MAX;
#pragma unroll
  for (int i = 0; i < kNearAxes - 1; ++i)
    tile.digits[i] = grid::take_digit(number, job.near_axes[i]);
  tile.digits[kNearAxes - 1] = number;
  if (job.span.value != 0) {
    const int64_t reach = (tile.count - 1) * job.band.value;
    tile.has_even_steps =
        job.span.value > 1 && grid::take_digit(first, job.span) + reach < job.span.value;
  }
  return tile;
}

template <class T, class Entry, Pass Kind>
__global__ void __launch_bounds__(kBlockOf<T, Entry, Kind>,
                                  (kTriesFloat<T, Entry, Kind> ? 1024 : 512) /
                                      kBlockOf<T, Entry, Kind>)
    element_kernel(const __grid_constant__ FormulaJob job) {
  const Stage<T> stage(job);
  const Delivery<T> delivery{stage};
  const ThreadPlace start(job);
  const int64_t length = job.summed * job.inner;
  const int64_t end = start.exists && start.group < job.groups ? (start.item + 1) * length : 0;
  int64_t first = start.item * length + start.group * kDepth * job.band.value + start.lane;
  // Through a vote, so that it takes one register in place of the lane's two.
  const bool is_in_band =
      (__ballot_sync(kWholeWarp, start.lane < job.band.value) >> stage.lane & 1U) != 0;
  T weight = 1;
#pragma unroll 1
  for (int operand = kMask; operand >= kWeight && weight != 0 && first < end; --operand) {
    if (job.operands[operand].storage != Storage::absent && !varies(job, operand))
      weight = read<T>(job.operands[operand], locate(job, job.operands[operand], first));
  }
  delivery.clear();

  for (unsigned operands = job.reads; any_thread<kKeepsStep<T, Entry, Kind>>(first < end);
       operands = job.varying) {
    const TilePlace tile = tile_at(job, first, end, is_in_band);
    stage.template read<math::kArity<Entry>>(operands, tile);
    if (job.rereads != 0) stage.firsts()[stage.lane] = first;
    const auto is_set = [](T x) { return x != 0; };
    unsigned live = weight != 0 ? tile.existing() : 0;
    if (varies(job, kWeight)) live &= stage.where(kWeight, is_set);
    if (varies(job, kMask)) live &= stage.where(kMask, is_set);
    Evaluation<T, Entry, Kind>{stage}.run(live);
    delivery.deliver(tile, live, weight);
    first += job.leap;
  }

  if (job.sums != 0) delivery.finish(ThreadPlace(job));
}

}  // namespace plica::cuda
