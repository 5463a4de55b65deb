// What all formulas do to the columns of a tile.
#pragma once

#include "formula/cpu/tape.h"
#include "formula/cpu/tile.h"
#include "plica/math/catalogue/tiers.h"
#include "runtime/cpu/vector/lanes.h"
#include "runtime/cpu/wide_sum.h"

namespace plica::cpu {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): each instruction set needs its own

constexpr math::U64 kWholeGrain = (1U << kTileGrain) - 1;

PLICA_FN math::U64 grain_of(const Chosen& chosen, int i) {
  return chosen.words[i / 64] >> i % 64 & kWholeGrain;
}

template <class T>
void choose_nonzero(const T* column, int count, Chosen& chosen) {
  chosen = {};
  int i = 0;
  for (; i + kLaneCount<T> <= count; i += kLaneCount<T>)
    chosen.words[i / 64] |= lanes_set(load<T>(column + i) != Lanes<T>(0)) << i % 64;
  for (; i < count; ++i) chosen.words[i / 64] |= math::U64{column[i] != 0} << i % 64;
}

template <class T>
void choose_nan(const T* column, int count, Chosen& chosen) {
  for (int i = 0; i < count; i += kLaneCount<T>)
    chosen.words[i / 64] |= lanes_set(math::isnan(load<T>(column + i))) << i % 64;
}

inline int count_chosen(const Chosen& chosen) {
  int count = 0;
  for (const math::U64 word : chosen.words) count += __builtin_popcountll(word);
  return count;
}

template <class T>
void compress(const T* column, int count, const Chosen& chosen, T* packed) {
  for (int i = 0; i < count; i += kTileGrain)
    packed = intrinsics::compress<kTileGrain>(column + i, grain_of(chosen, i), packed);
}

template <class T>
void expand(const T* packed, int count, const Chosen& chosen, T* column) {
  for (int i = 0; i < count; i += kTileGrain)
    packed = intrinsics::expand<kTileGrain>(packed, grain_of(chosen, i), column + i);
}

constexpr Places kEveryPlace = [] {
  Places places{};
  for (int i = 0; i < kTileLength; ++i) places.at[i] = 0x1p23F + static_cast<float>(i);
  return places;
}();

inline void list(const Chosen& chosen, int count, Places& places) {
  compress(kEveryPlace.at, count, chosen, places.at);
}

template <class T>
void gather(const T* column, const Places& places, int count, T* packed) {
  for (int i = 0; i < count; ++i) {
    packed[i] = column[place_at(places, i)];
    asm volatile("");  // vectorised, it takes three times as long
  }
}

template <class T>
void scatter(const T* packed, const Places& places, int count, T* column) {
  for (int i = 0; i < count; ++i) column[place_at(places, i)] = packed[i];
}

template <class T>
void weigh(T* __restrict column, const T* __restrict weights, int count) {
  for (int i = 0; i < count; ++i) column[i] = weights[i] == 0 ? 0 : column[i] * weights[i];
}

template <class T>
PLICA_FN void add_each(double* __restrict high, double* __restrict low, const T* __restrict terms,
                       int count) {
  for (int i = 0; i < count; ++i) {
    if constexpr (sizeof(T) == 8) {
      const math::Split<double> sum = math::two_sum(high[i], terms[i]);
      high[i] = sum.high;
      low[i] += sum.low;
    } else {
      high[i] += terms[i];
    }
  }
}

template <class T>
void add_around(double* high, double* low, int64_t width, int64_t first, const T* terms,
                int count) {
  for (int done = 0; done < count; first = 0) {
    const auto run = static_cast<int>(math::min<int64_t>(count - done, width - first));
    add_each(high + first, low + first, terms + done, run);
    done += run;
  }
}

// Sixteen sums run side by side, whatever the vectors' width, so all sets add in the same order.
template <class T>
PLICA_FN WideSum<T> row_added(WideSum<T> sum, const T* row, int length) {
  int done = 0;
  if (length >= 2 * kTileGrain) {
    double high[kTileGrain] = {};
    double low[kTileGrain] = {};
    for (; done + kTileGrain <= length; done += kTileGrain)
      add_each(high, low, row + done, kTileGrain);
    PLICA_UNROLL
    for (int half = kTileGrain / 2; half > 0; half /= 2) {
      for (int i = 0; i < half; ++i) {
        auto pair = WideSum<T>::of(high[i], low[i]);
        pair.add(WideSum<T>::of(high[i + half], low[i + half]));
        high[i] = pair.high;
        low[i] = pair.low;
      }
    }
    sum.add(WideSum<T>::of(high[0], low[0]));
  }
  for (; done < length; ++done) sum.add(row[done]);
  return sum;
}

template <class T>
void add_rows(const T* terms, int rows, int length, double* sums) {
  for (int row = 0; row < rows; ++row, terms += length)
    sums[row] = row_added(WideSum<T>::of(0, 0), terms, length).value();
}

template <class T>
void survey(const T* column, int rows, int length, const math::Interval& interval, bool takes_zero,
            Survey* surveys) {
  using Word = std::conditional_t<sizeof(T) == 4, math::I32, math::I64>;
  const auto least = static_cast<T>(interval.least);
  const auto most = static_cast<T>(interval.most);
  const T also = takes_zero ? 0 : least;
  for (Survey* row = surveys; row != surveys + rows; ++row, column += length) {
    const auto sum = row_added(WideSum<T>::of(row->high, row->low), column, length);
    row->high = sum.high;
    row->low = sum.low;
    if (interval.least == -math::kInfinity) continue;

    // As integers, so that the compiler may take the maximum in any order.
    Word largest = 0;
    Word strays = 0;
    for (int i = 0; i < length; ++i) {
      const T x = column[i];
      largest = math::max(largest, math::reinterpret<Word>(x));
      strays |= static_cast<Word>(!((x >= least && x <= most) || x == also));
    }
    row->most = math::max<double>(row->most, math::reinterpret<T>(largest));
    row->strays |= strays != 0;
  }
}

template <class T>
void spread(const T* values, int rows, int length, T* column) {
  for (int row = 0; row < rows; ++row, column += length) {
    for (int i = 0; i < length; i += kLaneCount<T>) store(column + i, Lanes<T>(values[row]));
  }
}

template <class T>
constexpr TileRoutines<T> kTileRoutines = {
    choose_nonzero<T>, choose_nan<T>, count_chosen,  list,        compress<T>, expand<T>, gather<T>,
    scatter<T>,        weigh<T>,      add_around<T>, add_rows<T>, survey<T>,   spread<T>};

inline void replay(const plan::Instruction* steps, int length, const FormulaTile<double>& tile,
                   void* room) {
  auto* results = static_cast<Lanes<double>*>(room);
  for (int i = 0; i < tile.count; i += kLaneCount<double>) {
    Lanes<double> arguments[math::kTailArgument + 1];
    arguments[math::kTailArgument] = Lanes<double>(tile.tail);
    for (int j = 0; j < plan::kMostArguments; ++j) {
      arguments[j] = tile.in[j] == nullptr ? Lanes<double>(0) : load<double>(tile.in[j] + i);
    }
    for (int step = 0; step < length; ++step)
      results[step] = plan::take_step(steps[step], arguments, results);
    store(tile.out[0] + i, results[length - 1]);
  }
}

}  // namespace
}  // namespace plica::cpu
