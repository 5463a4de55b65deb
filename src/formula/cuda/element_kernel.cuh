// The engine for the elementwise functions.
//
// A warp stages its elements in shared memory. Each thread takes the shortcut for those of its own
// that can. The warp lists the others and works through the list together, so that no thread idles
// beside a zero count, and does so again for what float could not keep within the bound. The
// function's code therefore stands once in the kernel, however many elements a thread has.
#pragma once

#include "formula/cuda/operands.cuh"
#include "plica/math/catalogue/tiers.h"
#include "plica/math/core/dual.h"

namespace plica::cuda {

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

// All tiers from the second on.
template <class Entry, Pass Kind>
PLICA_RARE math::Arguments<double> in_double(math::Arguments<double> in, unsigned wanted,
                                             double most_cancellation) {
  math::Arguments<double> out = {};
  if constexpr (Kind == Pass::value) {
    out.at[0] = math::value_in<Entry>(in, most_cancellation);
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
  math::Dual<double> arguments[plan::kMostArguments];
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

// A warp's shared memory. Element j of a thread's run r has the place (r kWarp + lane) kRun + j.
template <class T>
class Stage {
 public:
  static constexpr int kRuns = kSlotBytes / (kWarp * kRun * sizeof(T));
  static constexpr unsigned kWholeRun = (1U << kRun) - 1;
  static constexpr unsigned kAll = (1U << kRuns * kRun) - 1;

  const FormulaJob& job;
  const int lane = static_cast<int>(threadIdx.x % kWarp);

  PLICA_FN explicit Stage(const FormulaJob& given) : job(given) {
    extern __shared__ uint4 shared[];
    memory_ = reinterpret_cast<char*>(shared) + threadIdx.x / kWarp * job.warp_bytes;
  }

  PLICA_FN T* slot(int operand) const {
    return reinterpret_cast<T*>(memory_ + job.operands[operand].slot);
  }
  PLICA_FN Run<T>& own(int operand, int run) const {
    return reinterpret_cast<Run<T>*>(slot(operand))[run * kWarp + lane];
  }
  PLICA_FN math::PairSum<T>& total(int output, int j) const {
    return reinterpret_cast<math::PairSum<T>*>(memory_ +
                                               job.operands[output].totals)[j * kWarp + lane];
  }

  // `bits` has one for each of the thread's elements that exists.
  PLICA_FN void read(int operands, int64_t first, unsigned bits) const {
#pragma unroll 1
    for (int i = 0; i < operands; ++i) {
      const int operand = job.reads[i];
      const DeviceOperand& from = job.operands[operand];
      const T* source = static_cast<const T*>(from.data) + first;
      if (from.is_direct && bits == kAll && is_aligned(source)) {
#pragma unroll
        for (int run = 0; run < kRuns; ++run)
          start_copy(own(operand, run).at, source + run * job.jump);
        continue;
      }
      if (from.is_column && bits == kAll) {
        T values[kRuns];
#pragma unroll
        for (int run = 0; run < kRuns; ++run)
          values[run] =
              static_cast<const T*>(from.data)[locate(job, from, first + run * job.jump).offset];
#pragma unroll
        for (int run = 0; run < kRuns; ++run)
          own(operand, run) = {values[run], values[run], values[run], values[run]};
        continue;
      }
#pragma unroll 1
      for (int run = 0; run < kRuns; ++run)
        stage(job, from, first + run * job.jump, __popc(bits >> run * kRun & kWholeRun),
              own(operand, run).at);
    }
    __pipeline_commit();
    __pipeline_wait_prior(0);
  }

  // A bit for each of the thread's elements that passes the test.
  template <class Test>
  PLICA_FN unsigned where(int operand, const Test& test) const {
    unsigned bits = 0;
#pragma unroll
    for (int run = 0; run < kRuns; ++run) {
      const Run<T> values = own(operand, run);
#pragma unroll
      for (int j = 0; j < kRun; ++j) bits |= test(values.at[j]) ? 1U << (run * kRun + j) : 0U;
    }
    return bits;
  }

  // The whole warp calls visit(place) on the elements that its threads have bits for.
  template <class Visit>
  PLICA_FN void for_each(unsigned bits, const Visit& visit) const {
    auto* list = reinterpret_cast<unsigned char*>(memory_);
    const bool is_all = __all_sync(kWholeWarp, bits == kAll);
    int count = kRuns * kRun * kWarp;
    if (!is_all) {
      int end = __popc(bits);
#pragma unroll
      for (int gap = 1; gap < kWarp; gap *= 2) {
        const int before = __shfl_up_sync(kWholeWarp, end, gap);
        if (lane >= gap) end += before;
      }
      count = __shfl_sync(kWholeWarp, end, kWarp - 1);
#pragma unroll
      for (int i = 0; i < kRuns * kRun; ++i) {
        if ((bits >> i & 1U) != 0) list[--end] = (i / kRun * kWarp + lane) * kRun + i % kRun;
      }
    }
    __syncwarp();
#pragma unroll 1
    for (int i = lane; i < count; i += kWarp) visit(is_all ? i : list[i]);
    __syncwarp();
  }

 private:
  char* memory_;
};

template <class T, class Entry, Pass Kind>
struct Evaluation {
  static constexpr int kArity = math::kArity<Entry>;
  static constexpr int kOutputs = Kind == Pass::gradients ? kArity : 1;

  const Stage<T>& stage;
  const unsigned wanted = Kind == Pass::gradients ? stage.job.wanted : 1;

  PLICA_FN bool wants(int output) const { return (wanted >> output & 1U) != 0; }

  template <class Wider>
  PLICA_FN math::Arguments<Wider> arguments(int place) const {
    math::Arguments<Wider> in = {};
#pragma unroll
    for (int i = 0; i < kArity; ++i) in.at[i] = stage.slot(i)[place];
    return in;
  }

  // Returns whether a result is NaN.
  template <class Wider>
  PLICA_FN bool put(int place, const math::Arguments<Wider>& out) const {
    bool failed = false;
#pragma unroll
    for (int i = 0; i < kOutputs; ++i) {
      if (!wants(i)) continue;
      stage.slot(kFirstOutput + i)[place] = static_cast<T>(out.at[i]);
      failed |= math::isnan(out.at[i]);
    }
    return failed;
  }

  // Returns a bit for each element that has taken it.
  PLICA_FN unsigned shortcut() const {
    unsigned taken = 0;
#pragma unroll
    for (int run = 0; run < Stage<T>::kRuns; ++run) {
      math::Arguments<T> in[kRun];
      bool applies = false;
#pragma unroll
      for (int i = 0; i < kArity; ++i) {
        const Run<T> values = stage.own(i, run);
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
          stage.own(kFirstOutput + i, run) = {out[0].at[i], out[1].at[i], out[2].at[i],
                                              out[3].at[i]};
      }
    }
    return taken;
  }

  // Returns a bit for each element that is left for double.
  PLICA_FN unsigned in_float(unsigned left) const {
    bool failed = false;
    stage.for_each(left, [&](int place) {
      const math::Arguments<float> in = arguments<float>(place);
      math::Arguments<float> out = {};
      if constexpr (Kind == Pass::value) {
        out.at[0] = math::tier_value<Entry>(in.at, static_cast<float>(math::kMostCancellation));
      } else {
        math::tier_gradients<Entry>(in.at, out.at, wanted);
      }
      failed |= put(place, out);
    });
    if (!__any_sync(kWholeWarp, failed)) return 0;
    unsigned again = 0;
#pragma unroll 1
    for (int i = 0; i < kOutputs; ++i) {
      if (wants(i)) again |= stage.where(kFirstOutput + i, [](float x) { return math::isnan(x); });
    }
    return left & again;
  }

  PLICA_FN void run(unsigned left) const {
    if constexpr (kShortcutGives<Entry, Kind> != 0) {
      if ((wanted & ~kShortcutGives<Entry, Kind>) == 0) left &= ~shortcut();
    }
    if constexpr (sizeof(T) == 4 && !Entry::kWorksInDouble) left = in_float(left);
    if constexpr (Entry::kIterates) {
      const unsigned all = groups();
#pragma unroll 1
      for (int group = 0; group < math::kGroups; ++group) widened(left & all >> 8 * group);
    } else {
      widened(left);
    }
  }

  // A byte for each group, with a bit for each of the thread's elements in it.
  PLICA_FN unsigned groups() const {
    unsigned all = 0;
#pragma unroll 1
    for (int i = 0; i < Stage<T>::kRuns * kRun; ++i) {
      const math::Arguments<T> in = arguments<T>((i / kRun * kWarp + stage.lane) * kRun + i % kRun);
      all |= 1U << (8 * static_cast<int>(Entry::group(in.at)) + i);
    }
    return all;
  }

  PLICA_FN void widened(unsigned left) const {
    if (!__any_sync(kWholeWarp, left != 0)) return;
    stage.for_each(left, [&](int place) {
      if constexpr (Kind == Pass::higher) {
        put(place, math::Arguments<double>{second_derivative<Entry>(
                       arguments<double>(place), stage.job.output, stage.job.direction)});
      } else {
        put(place,
            in_double<Entry, Kind>(arguments<double>(place), wanted, stage.job.most_cancellation));
      }
    });
  }
};

// Writes or adds up the results.
template <class T>
struct Delivery {
  static constexpr int kRuns = Stage<T>::kRuns;

  const Stage<T>& stage;
  const FormulaJob& job = stage.job;

  template <class Visit>
  PLICA_FN void for_each_output(unsigned outputs, const Visit& visit) const {
#pragma unroll 1
    for (; outputs != 0; outputs &= outputs - 1)
      visit(kFirstOutput + __ffs(static_cast<int>(outputs)) - 1);
  }

  PLICA_FN void clear() const {
    for_each_output(job.sums, [&](int output) {
      for (int j = 0; j < kRun; ++j) stage.total(output, j) = {};
    });
  }

  // A few terms are first added in pairs, which spares most of the compensated additions.
  PLICA_FN void add_up(int output, const Run<T> (&results)[kRuns]) const {
    Run<T> terms = results[0];
#pragma unroll
    for (int j = 0; j < kRun && kRuns > 1; ++j) terms.at[j] += results[kRuns - 1].at[j];
    if (job.inner == 1)
      return stage.total(output, 0).add((terms.at[0] + terms.at[1]) + (terms.at[2] + terms.at[3]));
#pragma unroll
    for (int j = 0; j < kRun; ++j) stage.total(output, j).add(terms.at[j]);
  }

  PLICA_FN void write_out(int output, const Run<T> (&results)[kRuns], int64_t first,
                          unsigned chosen) const {
    const DeviceOperand& to = job.operands[output];
    T* target = static_cast<T*>(to.data) + first;
    if (to.is_direct && chosen == Stage<T>::kAll && is_aligned(target)) {
#pragma unroll
      for (int run = 0; run < kRuns; ++run) {
#pragma unroll
        for (int i = 0; i < kRun; i += 16 / sizeof(T))
          math::store_sixteen(target + run * job.jump + i,
                              reinterpret_cast<const grid::Piece<T>&>(results[run].at[i]));
      }
      return;
    }
#pragma unroll
    for (int run = 0; run < kRuns; ++run) stage.own(output, run) = results[run];
#pragma unroll 1
    for (int run = 0; run < kRuns; ++run)
      unstage(job, to, first + run * job.jump, chosen >> run * kRun & Stage<T>::kWholeRun,
              stage.own(output, run).at);
  }

  PLICA_FN void deliver(int64_t first, unsigned existing, unsigned live) const {
    for_each_output(job.wanted, [&](int output) {
      Run<T> results[kRuns];
#pragma unroll
      for (int run = 0; run < kRuns; ++run) results[run] = stage.own(output, run);
      if (job.operands[kWeight].storage != Storage::absent) {
#pragma unroll
        for (int run = 0; run < kRuns; ++run) {
          const Run<T> weights = stage.own(kWeight, run);
#pragma unroll
          for (int j = 0; j < kRun; ++j) results[run].at[j] *= weights.at[j];
        }
      }
      if (live != Stage<T>::kAll) {
#pragma unroll
        for (int i = 0; i < kRuns * kRun; ++i) {
          if ((live >> i & 1U) == 0) results[i / kRun].at[i % kRun] = 0;
        }
      }
      if ((job.sums >> (output - kFirstOutput) & 1U) != 0) return add_up(output, results);
      write_out(output, results, first, job.keeps_masked ? live : existing);
    });
  }

  // The thread has `count` sums, from `column` on. Side by side, the lanes of a group share one.
  PLICA_FN void finish(int64_t item, int64_t split, int64_t column, int count) const {
    for_each_output(job.sums, [&](int output) {
#pragma unroll 1
      for (int j = 0; j < (job.inner == 1 ? 1 : kRun); ++j) {
        math::PairSum<T> sum = stage.total(output, j);
        for (int gap = 1; job.inner == 1 && gap < job.lanes.value; gap *= 2)
          sum.add(across(kWholeWarp, sum, gap));
        if (j >= count) continue;
        if (job.has_partials) {
          static_cast<T*>(
              job.partials[output - kFirstOutput])[(split * job.items + item) * job.inner + column +
                                                   j] = sum.high;
        } else {
          const DeviceOperand& to = job.operands[output];
          write(to, locate(job, to, item * job.summed * job.inner + column + j).offset, sum.high);
        }
      }
    });
  }
};

struct ThreadPlace {
  int64_t item;
  int64_t split;
  int64_t column;  // of its first run
  bool exists;

  PLICA_FN explicit ThreadPlace(const FormulaJob& job)
      : item(int64_t{blockIdx.x} * blockDim.x + threadIdx.x) {
    exists = item < job.threads;
    column = grid::take_digit(item, job.lanes) * kRun;
    split = grid::take_digit(item, job.splits);
  }
};

template <class T, class Entry, Pass Kind>
__global__ void __launch_bounds__(kElementBlock, sizeof(T) == 4 && !Entry::kWorksInDouble ? 8 : 4)
    element_kernel(const __grid_constant__ FormulaJob job) {
  const Stage<T> stage(job);
  const Delivery<T> delivery{stage};
  const ThreadPlace start(job);
  const int64_t end = start.exists ? (start.item + 1) * job.summed * job.inner : 0;
  int64_t first = start.item * job.summed * job.inner + start.column +
                  start.split * (job.inner == 1 ? job.lanes.value * kRun : job.inner);
  const int widest =
      job.inner == 1 ? kRun : static_cast<int>(math::min<int64_t>(job.inner - start.column, kRun));
  const int64_t last_whole = widest < kRun ? -1 : end - kRun - (Stage<T>::kRuns - 1) * job.jump;
  delivery.clear();

  for (int operands = job.read_count; __any_sync(kWholeWarp, first < end); operands = job.varying) {
    unsigned existing = Stage<T>::kAll;
    if (first > last_whole) {
      existing = 0;
#pragma unroll
      for (int run = 0; run < Stage<T>::kRuns; ++run) {
        const int64_t left = math::max<int64_t>(end - first - run * job.jump, 0);
        existing |= ((1U << math::min<int64_t>(left, widest)) - 1) << run * kRun;
      }
    }
    stage.read(operands, first, existing);
    unsigned live = existing;
#pragma unroll
    for (const int operand : {kWeight, kMask}) {
      if (job.operands[operand].storage != Storage::absent)
        live &= stage.where(operand, [](T x) { return x != 0; });
    }
    Evaluation<T, Entry, Kind>{stage}.run(live);
    delivery.deliver(first, existing, live);
    first += Stage<T>::kRuns * job.jump;
  }

  if (job.sums == 0) return;
  const ThreadPlace place(job);
  const int count = !place.exists || (job.inner == 1 && place.column != 0) ? 0 : widest;
  delivery.finish(place.item, place.split, place.column, count);
}

}  // namespace plica::cuda
