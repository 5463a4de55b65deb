// Metal's engine for the catalogue: one thread takes an element, a row, or a share of one sum.
// tiers.cpp writes each function's tiers, which read and deliver through an Element. Part of the
// shader, and read by the host.
#pragma once

#include "formula/metal/soft_double.h"
#include "formula/pair_arithmetic.h"
#include "runtime/grid/grid.h"

namespace plica {
namespace grid {

// The arrays: the operands of formula/plan.h, and the workspace.
constexpr PLICA_CONSTANT int kWeightArray = 4;
constexpr PLICA_CONSTANT int kMaskArray = 5;
constexpr PLICA_CONSTANT int kOutputArray = 6;
constexpr PLICA_CONSTANT int kPartialsArray = 10;
constexpr PLICA_CONSTANT int kMostOutputs = kPartialsArray - kOutputArray;

struct FormulaOperand {
  I64 strides[kMaxGridAxes + 1];  // innermost first
  I64 along;
  Soft number;
  Stored type;
  bool is_present;
  bool is_number;
  float low;  // of a number
};

// A thread's number has the digits (item, split, column).
struct FormulaArguments {
  FormulaOperand operands[kPartialsArray];
  Divider<I64> axes[kMaxGridAxes + 1];
  Divider<I64> inner;
  Divider<I64> splits;
  Divider<I64> width;
  I64 summed;
  I64 length;
  I64 first_item;
  I64 items;
  Soft tail;
  int rank;
  U32 wanted;
  U32 sums;
  bool wide;
  bool weighs;  // if not, the weights are the second input
  bool keeps_masked;
  bool sums_along;
  bool has_partials;
  Threads<I64> grid;
};

PLICA_FN I64 start_of(PLICA_CONSTANT const FormulaArguments& job, int operand, I64 number) {
  I64 offset = 0;
  PLICA_NO_UNROLL
  for (int i = 0; i < job.rank; ++i)
    offset += take_digit(number, job.axes[i]) * job.operands[operand].strides[i];
  return offset;
}

// The partial sums of each summed output lie as (split, item, width).
PLICA_FN PLICA_DEVICE float* partial_at(PLICA_CONSTANT const FormulaArguments& job,
                                        PLICA_DEVICE U8* workspace, int output, I64 split,
                                        I64 index) {
  for (int i = 0; i < output; ++i) split += (job.sums >> i & 1U) * job.splits.value;
  return reinterpret_cast<PLICA_DEVICE float*>(workspace) +
         2 * (split * job.items * job.width.value + index);
}

PLICA_FN bool has_bit(U32 bits, int i) { return (bits >> i & 1U) != 0; }

struct Element {
  PLICA_CONSTANT const FormulaArguments* job;
  PLICA_DEVICE U8* arrays[kPartialsArray + 1];
  I64 starts[kPartialsArray];
  I64 split;
  I64 first_sum;
  float weight;
  PairSum<float> totals[kMostOutputs];

  PLICA_FN U64 length() const { return static_cast<U64>(job->length); }
  PLICA_FN bool wants(int output) const { return has_bit(job->wanted, output); }

  PLICA_FN I64 offset(int operand, U64 k) const {
    return starts[operand] + static_cast<I64>(k) * job->operands[operand].along;
  }

  PLICA_RARE Soft wide(int operand, U64 k) const {
    if (job->operands[operand].is_number) return job->operands[operand].number;
    const Stored type = job->operands[operand].type;
    return softened(type, read_bits(type, arrays[operand], offset(operand, k)));
  }

  PLICA_RARE float stored(int operand, U64 k) const {
    if (job->operands[operand].is_number) return narrowed(job->operands[operand].number);
    const Stored type = job->operands[operand].type;
    return real_of<float>(type, read_bits(type, arrays[operand], offset(operand, k)));
  }

  // A subnormal number would pass for 0, and a long integer be rounded. Both are left to the next
  // tier.
  PLICA_FN float narrow(int operand, U64 k) const {
    const float x = stored(operand, k);
    const bool is_integer = job->operands[operand].type < kF16 && !job->operands[operand].is_number;
    const bool is_lost =
        is_integer ? abs(x) >= two_to<float>(24) : (to_bits(x) & 0x7FFFFFFFU) - 1 < 0x7FFFFFU;
    return is_lost ? not_a_number<float>() : x;
  }

  PLICA_FN float low(int operand) const { return job->operands[operand].low; }
  PLICA_FN Soft tail() const { return job->tail; }
  PLICA_FN FloatPair paired_tail() const { return {narrowed(job->tail), 0}; }
  PLICA_FN FloatPair paired(int operand) const { return {narrow(operand, 0), low(operand)}; }

  PLICA_FN void write(int output, U64 k, float value) const {
    const int operand = kOutputArray + output;
    const Stored type = job->operands[operand].type;
    write_bits(type, arrays[operand], offset(operand, k), bits_of(type, value));
  }

  // Whether an output has a sum for each place in a row. Those grow in the workspace.
  PLICA_FN bool sums_by_place(int output) const {
    return has_bit(job->sums, output) && job->length > 1 && !job->sums_along;
  }

  PLICA_FN PLICA_DEVICE float* partial(int output, U64 k) const {
    return partial_at(*job, arrays[kPartialsArray], output, split, first_sum + static_cast<I64>(k));
  }

  PLICA_FN void keep(int output, U64 k, PairSum<float> sum) const {
    partial(output, k)[0] = sum.high;
    partial(output, k)[1] = sum.low;
  }

  PLICA_RARE void put(int output, U64 k, float value) {
    if (!wants(output)) return;
    if (weight != 1) value *= weight;
    if (sums_by_place(output)) {
      PairSum<float> sum = {partial(output, k)[0], partial(output, k)[1]};
      sum.add(value);
      keep(output, k, sum);
    } else if (has_bit(job->sums, output) || job->sums_along) {
      totals[output].add(value);
    } else {
      write(output, k, value);
    }
  }

  // Returns whether the element counts. If not, its outputs are dealt with.
  PLICA_RARE bool move_to(I64 number) {
    for (int i = 0; i < kPartialsArray; ++i) {
      if (job->operands[i].is_present) starts[i] = start_of(*job, i, number);
    }
    weight = job->weighs && job->operands[kWeightArray].is_present ? stored(kWeightArray, 0) : 1;
    if (job->operands[kMaskArray].is_present && stored(kMaskArray, 0) == 0) weight = 0;
    if (weight != 0) return true;
    for (int i = 0; i < kMostOutputs && !job->keeps_masked; ++i) {
      for (U64 k = 0; k < length(); ++k) put(i, k, 0);
    }
    return false;
  }

  // Returns the number of the thread's first element.
  PLICA_RARE I64 begin(PLICA_DEVICE U8* PLICA_THREAD const* given, I64 item) {
    for (int i = 0; i <= kPartialsArray; ++i) arrays[i] = given[i];
    const I64 column = take_digit(item, job->inner);
    split = take_digit(item, job->splits);
    first_sum = item * job->width.value + column;
    for (int i = 0; i < kMostOutputs; ++i) {
      for (U64 k = 0; sums_by_place(i) && k < length(); ++k) keep(i, k, PairSum<float>{});
    }
    return ((job->first_item + item) * job->summed + split) * job->inner.value + column;
  }

  PLICA_RARE void end() const {
    for (int i = 0; i < kMostOutputs; ++i) {
      if (!wants(i) || sums_by_place(i)) continue;
      if (has_bit(job->sums, i) && job->has_partials) {
        keep(i, 0, totals[i]);
      } else if (has_bit(job->sums, i) ||
                 (job->sums_along && (!job->keeps_masked || weight != 0))) {
        write(i, 0, totals[i].high);
      }
    }
  }
};

// `in_float` returns false, with nothing delivered, to leave an element to `in_double`.
template <class Function>
struct FormulaThread {
  static PLICA_FN void run(PLICA_CONSTANT const FormulaArguments& job,
                           PLICA_DEVICE U8* PLICA_THREAD const* arrays, I64 thread_number) {
    Element at = {};
    at.job = &job;
    I64 number = at.begin(arrays, thread_number);
    for (I64 step = at.split; step < job.summed; step += job.splits.value) {
      if (at.move_to(number) && (job.wide || !Function::in_float(at))) Function::in_double(at);
      number += job.splits.value * job.inner.value;
    }
    at.end();
  }
};

// A thread adds up the partial sums of one place.
struct FinishThread {
  static PLICA_FN void run(PLICA_CONSTANT const FormulaArguments& job,
                           PLICA_DEVICE U8* PLICA_THREAD const* arrays, I64 index) {
    I64 item = index;
    const I64 column = take_digit(item, job.width);
    const I64 number =
        (job.first_item + item) * job.summed * job.inner.value + (job.inner.value > 1 ? column : 0);
    for (int i = 0; i < kMostOutputs; ++i) {
      if (!has_bit(job.sums, i)) continue;
      PairSum<float> sum = {};
      for (I64 split = 0; split < job.splits.value; ++split) {
        PLICA_DEVICE const float* part = partial_at(job, arrays[kPartialsArray], i, split, index);
        sum.add(PairSum<float>{part[0], part[1]});
      }
      const int operand = kOutputArray + i;
      const Stored type = job.operands[operand].type;
      write_bits(type, arrays[operand],
                 start_of(job, operand, number) + column * job.operands[operand].along,
                 bits_of(type, sum.high));
    }
  }
};

// The results of a routine that tiers.cpp has written.
template <class T, int Count>
struct Values {
  T at[Count];
};

static_assert(sizeof(FormulaArguments) == 2152, "as on the host");

}  // namespace grid
}  // namespace plica
