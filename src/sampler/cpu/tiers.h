// What the CPU's two engines for draws share: an element's counters, the two tiers, and the output.
#pragma once

#include <cmath>
#include <utility>

#include "formula/cpu/operands.h"
#include "sampler/cpu/tile.h"
#include "sampler/urn.h"

namespace plica::cpu {

// One draw's time, as the bytes that a copy moves meanwhile.
inline constexpr int64_t kDrawWork = 128;

class CounterColumns {
 public:
  CounterColumns(const plan::Draws& draws, Stream::Walk walk) : draws_(draws) {
    indices_.open(draws, plan::kIndex, walk);
    keys_.open(draws, plan::kKey, walk);
  }

  // Those of the elements, or of the rows' first ones, from `first` on.
  void read(int64_t first, int count) {
    indices_.offsets(first, count, offsets_);
    if (keys_.is_constant()) {
      const auto key = key_at(0);
      if (count > keyed_) {
        for (int j = 0; j < 2; ++j) std::fill_n(words_[j].at, keyed_ = count, key[j]);
      }
      for (int i = 0; i < count; ++i) set_index(i, first_index(key) + offsets_[i]);
    } else {
      int64_t places[kTileLength];
      keys_.offsets(first, count, places);
      for (int i = 0; i < count; ++i) {
        const auto key = key_at(places[i]);
        words_[0].at[i] = key[0];
        words_[1].at[i] = key[1];
        set_index(i, first_index(key) + offsets_[i]);
      }
    }
    for (Column<math::U32>& column : words_) pad(column.at, count);
  }

  // Repeats the first `rows` up to `count`, each time one element further along the rows.
  void spread_along(int rows, int count) {
    for (int i = rows; i < count; ++i) {
      for (int j = 0; j < 2; ++j) words_[j].at[i] = words_[j].at[i - rows];
      set_index(i, index_at(i - rows) + draws_.along.strides[plan::kIndex]);
    }
    for (Column<math::U32>& column : words_) pad(column.at, count);
  }

  void move_along(int count, int64_t elements) {
    const int64_t step = elements * draws_.along.strides[plan::kIndex];
    for (int i = 0; i < count; ++i) set_index(i, index_at(i) + step);
  }

  [[nodiscard]] Counters columns() const {
    return {words_[0].at, words_[1].at, words_[2].at, words_[3].at};
  }

 private:
  [[nodiscard]] std::array<math::U32, 4> key_at(int64_t offset) const {
    std::array<math::U32, 4> key = draws_.key;
    const auto* words = static_cast<const math::U32*>(draws_.operands[plan::kKey].data);
    for (int j = 0; j < draws_.key_words; ++j) key[j] = words[offset + j * draws_.key_stride];
    return key;
  }

  static math::U64 first_index(const std::array<math::U32, 4>& key) {
    return math::U64{key[3]} << 32 | key[2];
  }

  [[nodiscard]] math::U64 index_at(int i) const {
    return math::U64{words_[3].at[i]} << 32 | words_[2].at[i];
  }

  void set_index(int i, math::U64 index) {
    words_[2].at[i] = static_cast<math::U32>(index);
    words_[3].at[i] = static_cast<math::U32>(index >> 32);
  }

  const plan::Draws& draws_;
  Stream indices_;
  Stream keys_;
  int keyed_ = 0;  // how much of the columns holds a constant key
  int64_t offsets_[kTileLength];
  Column<math::U32> words_[4];
};

template <class T>
const DrawKernels<T>& kernels_of(const plan::Draws& draws) {
  const Kernels& set = kernels_for(draws.count * draws.along.size);
  const SamplerKernels& own = set.samplers[static_cast<std::size_t>(draws.sampler)];
  if constexpr (sizeof(T) == 4) {
    return own.f32[draws.wanted != 0];
  } else {
    return own.f64[draws.wanted != 0];
  }
}

// Draws again in `Again` wherever one of the tile's first `outputs` is NaN, and returns whether one
// may still be. `exact(parameter, place)` gives an element's parameter, and `deliver(output, place,
// value)` takes a result.
template <class Again, class T, class Exact, class Deliver>
[[gnu::noinline]] bool draw_again(const plan::Draws& draws, const DrawTile<T>& tile, int outputs,
                                  const Exact& exact, const Deliver& deliver) {
  const TileRoutines<T>& routines = routines_of<T>(kernels());
  Chosen failed = {};
  for (int i = 0; i < outputs; ++i) routines.choose_nan(tile.out[i], tile.count, failed);
  Places places;
  routines.list(failed, tile.count, places);
  int count = routines.count(failed);
  while (count > 0 && std::cmp_greater_equal(place_at(places, count - 1), tile.count)) --count;
  if (count == 0) return false;
  Column<Again> in[plan::kMostParameters];
  Column<Again> out[plan::kMostParameters];
  Column<math::U32> words[4];
  DrawTile<Again> packed = {{}, {}, {}, count, tile.wanted};
  for (int i = 0; i < plan::kMostParameters; ++i) {
    packed.in[i] = in[i].at;
    packed.out[i] = out[i].at;
    if (tile.in[i] == nullptr) continue;
    packed.low_parts[i] = tile.low_parts[i];
    for (int j = 0; j < count; ++j) in[i].at[j] = exact(i, place_at(places, j));
    pad(in[i].at, count);
  }
  for (int i = 0; i < 4; ++i) {
    for (int j = 0; j < count; ++j) words[i].at[j] = tile.counters[i][place_at(places, j)];
    pad(words[i].at, count);
    packed.counters[i] = words[i].at;
  }
  const bool fails = kernels_of<Again>(draws).draw(packed);
  for (int i = 0; i < outputs; ++i) {
    for (int j = 0; j < count; ++j) deliver(i, place_at(places, j), out[i].at[j]);
  }
  return fails;
}

// T's tier. Returns whether it may have left elements to double.
template <class T>
bool draw_tier(const plan::Draws& draws, DrawTile<T> tile, int outputs) {
  tile.is_hasty = tile.count > kTileGrain;
  const bool fails =
      kernels_of<T>(draws).draw(tile) &&
      (!tile.is_hasty ||
       draw_again<T>(
           draws, tile, outputs, [&](int i, unsigned place) { return tile.in[i][place]; },
           [&](int i, unsigned place, T value) { tile.out[i][place] = value; }));
  return fails && sizeof(T) == 4;
}

// An integer gets -1 for NaN, and for a count that it cannot hold.
template <class T>
void write_draws(const Stream& to, DType dtype, int64_t first, int count, T* column) {
  if (const auto type = static_cast<grid::Stored>(dtype); type < grid::kF16) {
    const T limit = grid::count_limit(type);
    for (int i = 0; i < count; ++i) column[i] = column[i] < limit ? column[i] : -1;
  }
  to.write(first, count, column);
}

// The engine for the samplers along an axis.
void run_rows(const plan::Draws& draws, ParallelFor parallel_for);

}  // namespace plica::cpu
