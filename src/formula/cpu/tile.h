// A tile is a few hundred elements of a formula, with each operand as a contiguous column. The
// vector kernels work on tiles, and know nothing of strides, dtypes or sums.
#pragma once

#include <cstdint>

#include "formula/plan.h"

namespace plica::plan {
struct Instruction;
}

namespace plica::cpu {

inline constexpr int kTileLength = 512;
// Kernels work on whole vectors, so a column has room up to the next multiple of this.
inline constexpr int kTileGrain = 16;

// A compressed column may be written one vector past its end.
template <class T>
struct alignas(64) Column {
  T at[kTileLength + 2 * kTileGrain];
};

// One bit for each element.
struct Chosen {
  std::uint64_t words[kTileLength / 64];
};

// Of chosen elements. Each is the last bits of a float, so that `compress` can list them.
using Places = Column<float>;

PLICA_FN unsigned place_at(const Places& places, int i) {
  return math::reinterpret<math::U32>(places.at[i]) & 0xFFFFU;
}

template <class T>
struct FormulaTile {
  const T* in[plan::kMostArguments];
  T* out[plan::kMostArguments];
  int count;
  unsigned wanted;
  T most_cancellation;
  T low_parts[plan::kMostArguments] = {};
  T tail = 0;
};

// The members of math::Row, for each row or for each element.
template <class T>
struct RowFacts {
  static constexpr int kCount = 6;
  static constexpr int kShared = 4;

  Column<T> columns[kCount];
};

// One pass of one function, in one precision.
template <class T>
struct PassKernels {
  // Does the elements that take the shortcut, and clears their bits. It may be null.
  void (*shortcut)(const FormulaTile<T>& tile, Chosen& left);
  unsigned shortcut_gives;
  // Sets a bit for each element in its group's words, of math::kGroups. It may be null.
  void (*sort)(const FormulaTile<T>& tile, Chosen* groups);
  // Returns whether a result may be NaN.
  bool (*general)(const FormulaTile<T>& tile);

  // Along an axis. The value's second output is its size.
  void (*prepare)(RowFacts<T>& rows, int count);
  void (*at)(const FormulaTile<T>& tile, const RowFacts<T>& facts);
};

// Each has the value's kernels and then the gradients'.
struct FormulaKernels {
  PassKernels<float> f32[2];
  PassKernels<double> f64[2];
};

// Of a row of one input.
struct Survey {
  double high = 0;  // the sum
  double low = 0;
  double most = 0;
  bool strays = false;  // from the interval
};

template <class T>
struct TileRoutines {
  void (*choose_nonzero)(const T* column, int count, Chosen& chosen);
  // Adds the NaNs to those chosen.
  void (*choose_nan)(const T* column, int count, Chosen& chosen);
  int (*count)(const Chosen& chosen);
  void (*list)(const Chosen& chosen, int count, Places& places);
  void (*compress)(const T* column, int count, const Chosen& chosen, T* packed);
  void (*expand)(const T* packed, int count, const Chosen& chosen, T* column);
  // The same for a few.
  void (*gather)(const T* column, const Places& places, int count, T* packed);
  void (*scatter)(const T* packed, const Places& places, int count, T* column);
  // column times weights, and 0 where the weight is 0.
  void (*weigh)(T* column, const T* weights, int count);
  // Adds term i to total (first + i) mod width. `low` is for doubles.
  void (*add_around)(double* high, double* low, int64_t width, int64_t first, const T* terms,
                     int count);
  void (*add_rows)(const T* terms, int rows, int length, double* sums);
  void (*survey)(const T* column, int rows, int length, const math::Interval& interval,
                 bool takes_zero, Survey* surveys);
  // Repeats each of `rows` values `length` times.
  void (*spread)(const T* values, int rows, int length, T* column);
};

// Plays a tape on a tile. `room` has kReplayRoom doubles for each step, aligned to 64 bytes.
inline constexpr int kReplayRoom = 16;
using Replay = void (*)(const plan::Instruction* steps, int length, const FormulaTile<double>& tile,
                        void* room);

}  // namespace plica::cpu
