// One GPU thread's draws, for CUDA and Metal alike. Part of the shader.
//
// `Tiers` has a sampler's mathematics:
//   Wide                       double, or what stands for it
//   kArity, kOutputs           of one element
//   draw(Draw<float or Wide>)  math::tier_draws
//   start, merge, finish       for shares, and `held`, which rounds a Wide to their type
#pragma once

#include "runtime/grid/grid.h"
#include "sampler/urn.h"

namespace plica {
namespace grid {

// The arrays, as sampler/plan.h numbers them.
constexpr PLICA_CONSTANT int kDrawIndex = 3;
constexpr PLICA_CONSTANT int kDrawWeight = 4;
constexpr PLICA_CONSTANT int kDrawKey = 5;
constexpr PLICA_CONSTANT int kDrawOutput = 6;
constexpr PLICA_CONSTANT int kDrawOperands = 9;
constexpr PLICA_CONSTANT int kDrawTotals = 10;
constexpr PLICA_CONSTANT int kPartsOfTotal = 5;

struct DrawOperand {
  I64 strides[kMaxGridAxes];  // innermost first
  I64 outermost;
  I64 along;
  U64 number;  // a double's bits
  float high;  // and its two floats
  float low;
  Stored type;
  bool is_number;
};

struct DrawArguments {
  DrawOperand operands[kDrawOperands];
  Divider<I64> axes[kMaxGridAxes];
  Divider<I32> narrow_axes[kMaxGridAxes];
  Divider<I64> lanes;  // a row's threads
  I64 length;          // of a row, or the entries of a level
  I64 first_row;
  I64 pitch;  // a row's totals in the workspace
  I64 key_stride;
  U32 key[4];
  int key_words;
  int inner_axes;  // all but the outermost
  U32 wanted;
  bool wide;
  bool is_narrow;  // numbers and offsets fit in 32 bits
  bool has_one_key;
  Threads<I64> grid;
};

template <class T>
struct Draw {
  T in[3];
  float low[3];
  U32 counter[4];  // the key's two words, and the index's two
  U32 wanted;
  bool is_hasty;  // each variate has one attempt
  T out[3];
};

// Reads and writes a T. Each back end adds its Wide.
template <class T>
struct Precision;

template <>
struct Precision<float> {
  // An integer that a float would round is left to the next tier.
  static PLICA_FN float read(Stored type, U64 bits) {
    const float x = real_of<float>(type, bits);
    return type >= kF16 || abs(x) < two_to<float>(24) ? x : not_a_number<float>();
  }
  static PLICA_FN float number(U64 /*bits*/, float high) { return high; }
  static PLICA_FN float of(float x) { return x; }
  static PLICA_FN U64 bits(Stored type, float x) { return bits_of(type, x); }
};

// Code that is told so keeps the key's rounds out of its loop.
PLICA_FN bool is_usual(PLICA_CONSTANT const DrawArguments& job) {
  return !job.wide && job.is_narrow && job.has_one_key;
}

// Where an element's operands lie.
struct DrawPlace {
  PLICA_CONSTANT const DrawArguments* job;
  PLICA_DEVICE U8* PLICA_THREAD const* arrays;
  U32 key[4];
  I64 at[kDrawOperands];

  template <class Index>
  PLICA_FN void find(Index number, Index along, PLICA_CONSTANT const Divider<Index>* axes) {
    Index found[kDrawOperands];
    PLICA_UNROLL
    for (int i = 0; i < kDrawOperands; ++i)
      found[i] = along * static_cast<Index>(job->operands[i].along);
    PLICA_NO_UNROLL
    for (int axis = 0; axis < job->inner_axes; ++axis) {
      const Index digit = take_digit(number, axes[axis]);
      PLICA_UNROLL
      for (int i = 0; i < kDrawOperands; ++i)
        found[i] += digit * static_cast<Index>(job->operands[i].strides[axis]);
    }
    PLICA_UNROLL
    for (int i = 0; i < kDrawOperands; ++i)
      at[i] = found[i] + number * static_cast<Index>(job->operands[i].outermost);
  }

  PLICA_FN void read_key() {
    PLICA_DEVICE const U32* words = reinterpret_cast<PLICA_DEVICE const U32*>(arrays[kDrawKey]);
    PLICA_UNROLL
    for (int i = 0; i < 4; ++i)
      key[i] = i < job->key_words ? words[at[kDrawKey] + i * job->key_stride] : job->key[i];
  }

  // From the job's first element, the one of that number, or so far along that row.
  template <bool IsUsual = false>
  PLICA_FN DrawPlace moved(I64 number, I64 along = 0) const {
    DrawPlace place = *this;
    if (IsUsual || job->is_narrow) {
      place.find(static_cast<I32>(number), static_cast<I32>(along), job->narrow_axes);
    } else {
      place.find(number, along, job->axes);
    }
    if (!IsUsual && !job->has_one_key) place.read_key();
    return place;
  }

  PLICA_FN void move_along(I64 steps) {
    PLICA_UNROLL
    for (int i = 0; i < kDrawOperands; ++i) at[i] += steps * job->operands[i].along;
  }

  template <class T>
  PLICA_FN T read(int i) const {
    if (job->operands[i].is_number)
      return Precision<T>::number(job->operands[i].number, job->operands[i].high);
    const Stored type = job->operands[i].type;
    if (type == kF32)
      return Precision<T>::of(reinterpret_cast<PLICA_DEVICE const float*>(arrays[i])[at[i]]);
    return Precision<T>::read(type, read_bits(type, arrays[i], at[i]));
  }

  // With its counter, and its first `count` parameters.
  template <class T>
  PLICA_FN Draw<T> start(int count, bool is_hasty = false) const {
    const U64 index = (U64{key[3]} << 32 | key[2]) + static_cast<U64>(at[kDrawIndex]);
    Draw<T> draw = {};
    draw.counter[0] = key[0];
    draw.counter[1] = key[1];
    draw.counter[2] = static_cast<U32>(index);
    draw.counter[3] = static_cast<U32>(index >> 32);
    draw.wanted = job->wanted;
    draw.is_hasty = is_hasty;
    PLICA_UNROLL
    for (int i = 0; i < count; ++i) {
      draw.in[i] = read<T>(i);
      draw.low[i] = job->operands[i].low;
    }
    return draw;
  }

  // An integer gets -1 for NaN, and for a count that it cannot hold.
  template <class T>
  PLICA_FN void write(int output, T value) const {
    const int i = kDrawOutput + output;
    const Stored type = job->operands[i].type;
    if (type == kF32) {
      reinterpret_cast<PLICA_DEVICE U32*>(arrays[i])[at[i]] =
          static_cast<U32>(Precision<T>::bits(kF32, value));
      return;
    }
    const bool is_held = type >= kF16 || value < Precision<T>::of(count_limit(type));
    write_bits(type, arrays[i], at[i], is_held ? Precision<T>::bits(type, value) : ~U64{0});
  }
};

PLICA_FN DrawPlace first_draw(PLICA_CONSTANT const DrawArguments& job,
                              PLICA_DEVICE U8* PLICA_THREAD const* arrays) {
  DrawPlace place = {&job, arrays, {}, {}};
  place.read_key();
  return place;
}

// Returns whether T's tier has kept all its results.
template <class Tiers, class T>
PLICA_FN bool tries(PLICA_THREAD Draw<T>& draw) {
  Tiers::draw(draw);
  bool is_kept = true;
  PLICA_UNROLL
  for (int i = 0; i < Tiers::kOutputs; ++i)
    is_kept = is_kept && draw.out[i] == draw.out[i];  // NOLINT(misc-redundant-expression)
  return is_kept;
}

template <class Tiers>
struct ElementDrawThread {
  template <class T>
  static PLICA_FN void deliver(PLICA_THREAD const DrawPlace& place,
                               PLICA_THREAD const Draw<T>& draw) {
    if (Tiers::kOutputs == 1) return place.write(0, draw.out[0]);
    const T weight = place.read<T>(kDrawWeight);
    PLICA_UNROLL
    for (int i = 0; i < Tiers::kOutputs; ++i) {
      if ((draw.wanted >> i & 1U) != 0)
        place.write(i, select(weight == Precision<T>::of(0), weight, draw.out[i] * weight));
    }
  }

  static PLICA_RARE bool in_double(PLICA_CONSTANT const DrawArguments& job,
                                   PLICA_DEVICE U8* PLICA_THREAD const* arrays, I64 number,
                                   bool is_hasty) {
    const DrawPlace place = first_draw(job, arrays).moved(number);
    Draw<typename Tiers::Wide> draw = place.start<typename Tiers::Wide>(Tiers::kArity, is_hasty);
    if (!tries<Tiers>(draw) && is_hasty) return false;
    deliver(place, draw);
    return true;
  }

  // Returns whether the element is done, which it always is unless in haste.
  template <bool IsUsual>
  static PLICA_FN bool draw_at(PLICA_THREAD const DrawPlace& first, I64 number, bool is_hasty) {
    if (IsUsual || !first.job->wide) {
      const DrawPlace place = first.moved<IsUsual>(number);
      Draw<float> draw = place.start<float>(Tiers::kArity, is_hasty);
      const bool is_done = tries<Tiers>(draw);
      if (is_done) deliver(place, draw);
      if (is_done || is_hasty) return is_done;
    }
    return in_double(*first.job, first.arrays, number, is_hasty);
  }

  static PLICA_FN void run(PLICA_CONSTANT const DrawArguments& job,
                           PLICA_DEVICE U8* PLICA_THREAD const* arrays, I64 number) {
    const DrawPlace first = first_draw(job, arrays);
    draw_at<false>(first, number, false);
  }
};

// Rows of any length take two passes, and each draws every element: one for the totals, and one to
// divide.
template <class Tiers, class T>
struct ShareThreads {
  struct Parts {
    T at[4];
  };

  static PLICA_RARE Parts in_double(PLICA_CONSTANT const DrawArguments& job,
                                    PLICA_DEVICE U8* PLICA_THREAD const* arrays, I64 row, I64 k,
                                    bool is_hasty) {
    using Wide = typename Tiers::Wide;
    Draw<Wide> draw = first_draw(job, arrays).moved(row, k).template start<Wide>(1, is_hasty);
    Tiers::draw(draw);
    Parts parts = {};
    for (int i = 0; i < Tiers::kOutputs; ++i) parts.at[i] = Tiers::held(draw.out[i], T(0));
    return parts;
  }

  // In haste, the first is NaN unless the element is done.
  template <bool IsUsual = false>
  static PLICA_FN Parts parts_at(PLICA_THREAD const DrawPlace& first, I64 row, I64 k,
                                 bool is_hasty = false) {
    const DrawPlace place = first.moved<IsUsual>(row, k);
    Parts parts = {{not_a_number<float>()}};
    Draw<float> draw = place.start<float>(1, is_hasty);
    if (sizeof(T) == 4 && tries<Tiers>(draw)) {
      PLICA_UNROLL
      for (int i = 0; i < Tiers::kOutputs; ++i) parts.at[i] = draw.out[i];
    } else if (sizeof(T) == 8 || !is_hasty) {
      parts = in_double(*first.job, first.arrays, row, k, is_hasty);
    }
    if (Tiers::kOutputs == 3) parts.at[3] = place.read<T>(kDrawWeight);
    return parts;
  }

  static PLICA_FN PLICA_DEVICE T* total_at(PLICA_CONSTANT const DrawArguments& job,
                                           PLICA_DEVICE U8* workspace, I64 row, I64 part) {
    return reinterpret_cast<PLICA_DEVICE T*>(workspace) + (row * job.pitch + part) * kPartsOfTotal;
  }

  // The first level of plan::kFanIn's order.
  struct Start {
    static PLICA_FN void run(PLICA_CONSTANT const DrawArguments& job,
                             PLICA_DEVICE U8* PLICA_THREAD const* arrays, I64 row) {
      const I64 part = take_digit(row, job.lanes);
      const DrawPlace first = first_draw(job, arrays);
      T total[kPartsOfTotal] = {};
      PLICA_NO_UNROLL
      for (I64 k = part; k < job.length; k += job.lanes.value) {
        const Parts parts = parts_at(first, job.first_row + row, k);
        T own[kPartsOfTotal];
        Tiers::start(parts.at, own);
        if (k != part) Tiers::merge(total, own);
        for (int i = 0; i < kPartsOfTotal && k == part; ++i) total[i] = own[i];
      }
      for (int i = 0; i < kPartsOfTotal; ++i)
        total_at(job, arrays[kDrawTotals], row, part)[i] = total[i];
    }
  };

  // A further level, in place.
  struct Merge {
    static PLICA_FN void run(PLICA_CONSTANT const DrawArguments& job,
                             PLICA_DEVICE U8* PLICA_THREAD const* arrays, I64 row) {
      const I64 part = take_digit(row, job.lanes);
      PLICA_DEVICE T* own = total_at(job, arrays[kDrawTotals], row, part);
      T total[kPartsOfTotal];
      for (int i = 0; i < kPartsOfTotal; ++i) total[i] = own[i];
      PLICA_NO_UNROLL
      for (I64 k = part + job.lanes.value; k < job.length; k += job.lanes.value) {
        T other[kPartsOfTotal];
        for (int i = 0; i < kPartsOfTotal; ++i)
          other[i] = total_at(job, arrays[kDrawTotals], row, k)[i];
        Tiers::merge(total, other);
      }
      for (int i = 0; i < kPartsOfTotal; ++i) own[i] = total[i];
    }
  };

  struct Finish {
    static PLICA_FN void run(PLICA_CONSTANT const DrawArguments& job,
                             PLICA_DEVICE U8* PLICA_THREAD const* arrays, I64 row) {
      const I64 k = take_digit(row, job.lanes);
      const DrawPlace first = first_draw(job, arrays);
      T total[kPartsOfTotal];
      for (int i = 0; i < kPartsOfTotal; ++i)
        total[i] = total_at(job, arrays[kDrawTotals], row, 0)[i];
      const Parts parts = parts_at(first, job.first_row + row, k);
      T result = 0;
      Tiers::finish(parts.at, total, &result);
      first.moved(job.first_row + row, k).write(0, result);
    }
  };
};

// A thread takes a row.
template <class Tiers, class T>
struct UrnThread {
  using Wide = typename Tiers::Wide;

  static PLICA_FN Wide widened(I64 count) {
    return Precision<Wide>::read(kI64, static_cast<U64>(count));
  }
  static PLICA_FN I64 whole(Wide count) {
    return static_cast<I64>(Precision<Wide>::bits(kI64, count));
  }

  // Or -1, unless they are whole and within the limit.
  static PLICA_RARE I64 many_trials(DrawPlace place) {
    const Wide n = place.read<Wide>(0);
    return whole(n) >= 0 && whole(n) <= kMostTrials && widened(whole(n)) == n ? whole(n) : -1;
  }

  static PLICA_RARE I64 in_double(DrawPlace place, I64 left, T own, T others) {
    Draw<Wide> draw = place.start<Wide>(0);
    draw.in[0] = widened(left);
    draw.in[1] = Precision<Wide>::of(own);
    draw.in[2] = Precision<Wide>::of(others);
    Tiers::draw(draw);
    return whole(draw.out[0]);
  }

  static PLICA_RARE void write_many(DrawPlace place, I64 count) { place.write(0, widened(count)); }

  static PLICA_FN I64 count_at(PLICA_THREAD const DrawPlace& place, I64 left, T own, T others) {
    Draw<float> draw = place.start<float>(0);
    draw.in[0] = static_cast<float>(left);
    draw.in[1] = static_cast<float>(own);
    draw.in[2] = static_cast<float>(others);
    if (sizeof(T) == 4 && tries<Tiers>(draw)) return static_cast<I64>(draw.out[0]);
    return in_double(place, left, own, others);
  }

  static PLICA_FN void run(PLICA_CONSTANT const DrawArguments& job,
                           PLICA_DEVICE U8* PLICA_THREAD const* arrays, I64 row) {
    DrawPlace place = first_draw(job, arrays).moved(row);
    const float n = place.read<float>(0);
    const bool are_few =
        !job.wide && job.operands[0].low == 0 && n >= 0 && n < two_to<float>(24) && rint(n) == n;
    I64 left = are_few ? static_cast<I64>(n) : many_trials(place);
    Urn<T> urn = {};
    for (I64 k = 0; k < job.length; ++k, place.move_along(1)) urn.put(place.read<T>(1));
    place.move_along(-job.length);
    if (!urn.is_valid()) left = -1;
    PLICA_NO_UNROLL
    for (I64 k = 1; k <= job.length; ++k, place.move_along(1)) {
      I64 count = left;
      if (left > 0 && k < job.length) {
        const T own = place.read<T>(1);
        count = count_at(place, left, own, urn.take(own));
        left -= count;
      }
      if (count >= (1 << 24)) write_many(place, count);
      if (count < (1 << 24))
        place.write(0, count < 0 ? not_a_number<float>() : static_cast<float>(count));
    }
  }
};

static_assert(sizeof(DrawArguments) == 2184, "as on the host");

}  // namespace grid
}  // namespace plica
