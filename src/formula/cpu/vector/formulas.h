// The catalogue's functions on tiles.
#pragma once

#include "formula/cpu/tile.h"
#include "plica/math/catalogue/entries.h"
#include "plica/math/catalogue/tiers.h"
#include "runtime/cpu/vector/lanes.h"

namespace plica::cpu {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): each instruction set needs its own

using math::kArity;

template <class T, int Count>
struct Loaded {
  Lanes<T> at[sizeof(T) == 4 ? math::kMostArguments + Count : math::kTailArgument + 1];

  PLICA_FN Loaded(const FormulaTile<T>& tile, int i) {
    PLICA_UNROLL
    for (int j = 0; j < Count; ++j) {
      at[j] = load<T>(tile.in[j] + i);
      if constexpr (sizeof(T) == 4) at[math::kMostArguments + j] = Lanes<T>(tile.low_parts[j]);
    }
    if constexpr (sizeof(T) == 8) at[math::kTailArgument] = Lanes<T>(tile.tail);
  }
};

// Returns a bit for each lane with a NaN.
template <int Count, class T>
PLICA_FN math::U64 store_wanted(const FormulaTile<T>& tile, int i, const Lanes<T>* results) {
  math::U64 failed = 0;
  PLICA_UNROLL
  for (int j = 0; j < Count; ++j) {
    if ((tile.wanted >> j & 1U) == 0) continue;
    store(tile.out[j] + i, results[j]);
    failed |= lanes_set(math::isnan(results[j]));
  }
  return failed;
}

template <class T, class Entry, bool Gradients>
struct Routines {
  static constexpr int kOutputs = Gradients ? kArity<Entry> : 1;

  static PLICA_FN void shortcut(const FormulaTile<T> tile, Chosen& left) {
    for (int i = 0; i < tile.count; i += kLaneCount<T>) {
      const Loaded<T, kArity<Entry>> in(tile, i);
      const math::U64 taken = lanes_set(math::takes_shortcut<Entry>(in.at));
      if (taken == 0) continue;
      Lanes<T> out[kOutputs] = {};
      if constexpr (Gradients) {
        Entry::Shortcut::gradients(in.at, out, tile.wanted);
      } else {
        out[0] = Entry::Shortcut::value(in.at);
      }
      store_wanted<kOutputs>(tile, i, out);
      left.words[i / 64] &= ~(taken << i % 64);
    }
  }

  static PLICA_FN void sort(const FormulaTile<T> tile, Chosen* groups) {
    for (int i = 0; i < tile.count; i += kLaneCount<T>) {
      const Lanes<T> own = Entry::group(Loaded<T, kArity<Entry>>(tile, i).at);
      for (int group = 0; group < math::kGroups; ++group)
        groups[group].words[i / 64] |= math::U64{lanes_set(own == Lanes<T>(group))} << i % 64;
    }
  }

  static PLICA_FN bool general(const FormulaTile<T> tile) {
    math::U64 failed = 0;
    for (int i = 0; i < tile.count; i += kLaneCount<T>) {
      const Loaded<T, kArity<Entry>> in(tile, i);
      Lanes<T> out[kOutputs] = {};
      if constexpr (Gradients) {
        math::tier_gradients<Entry>(in.at, out, tile.wanted, Lanes<T>(tile.most_cancellation));
      } else {
        out[0] = math::tier_value<Entry>(in.at, Lanes<T>(tile.most_cancellation));
      }
      failed |= store_wanted<kOutputs>(tile, i, out);
    }
    return failed != 0;
  }

  static PLICA_FN math::Row<Lanes<T>> row_at(const RowFacts<T>& facts, int i) {
    const auto fact = [&](int which) PLICA_INLINE { return load<T>(facts.columns[which].at + i); };
    return {{{fact(0), fact(1)}, {fact(2), fact(3)}}, {fact(4), fact(5)}};
  }

  static PLICA_FN void prepare(RowFacts<T>& rows, int count) {
    for (int i = 0; i < count; i += kLaneCount<T>) {
      auto row = row_at(rows, i);
      std::conditional_t<Gradients, typename Entry::Gradients, typename Entry::Value>::prepare(row);
      for (int j = 0; j < 2; ++j)
        store(rows.columns[RowFacts<T>::kShared + j].at + i, row.shared[j]);
    }
  }

  static PLICA_FN void at(const FormulaTile<T> tile, const RowFacts<T>& facts) {
    for (int i = 0; i < tile.count; i += kLaneCount<T>) {
      const Loaded<T, Gradients ? 2 : kArity<Entry>> in(tile, i);
      Lanes<T> out[2] = {};
      if constexpr (Gradients) {
        Entry::Gradients::at(row_at(facts, i), in.at, out, tile.wanted);
      } else {
        const auto [value, size] = Entry::Value::at(row_at(facts, i), in.at);
        out[0] = value;
        out[1] = size;
      }
      store_wanted<2>(tile, i, out);
    }
  }
};

// In vectors every routine is inlined. The scalar set and the gradients that iterate share one copy
// of each, which halves the time that they take to compile.
template <auto Kernel, class... Parameters>
[[gnu::flatten]] auto flattened(Parameters... parameters) {
  return Kernel(parameters...);
}

template <auto Kernel, class... Parameters>
auto shared(Parameters... parameters) {
  return Kernel(parameters...);
}

template <class T, auto Kernel, class... Parameters>
constexpr auto compiled() {
  if constexpr (kLaneCount<T> > 1) {
    return flattened<Kernel, Parameters...>;
  } else {
    return shared<Kernel, Parameters...>;
  }
}

template <class T, class Entry, bool Gradients>
constexpr PassKernels<T> kernels_of() {
  using Own = Routines<T, Entry, Gradients>;
  using In = const FormulaTile<T>&;
  PassKernels<T> kernels{};
  if constexpr (Entry::kHasAxis) {
    kernels.prepare = shared<Own::prepare, RowFacts<T>&, int>;
    kernels.at = compiled<T, Own::at, In, const RowFacts<T>&>();
  } else if constexpr (!math::kInDouble<Entry, Gradients> || sizeof(T) == 8) {
    if constexpr (Entry::kIterates && Gradients) {
      kernels.general = shared<Own::general, In>;
    } else {
      kernels.general = compiled<T, Own::general, In>();
    }
    if constexpr (Entry::kIterates) kernels.sort = shared<Own::sort, In, Chosen*>;
    if constexpr (constexpr unsigned kGives = math::kShortcutGives<Entry, Gradients>; kGives != 0) {
      kernels.shortcut = compiled<T, Own::shortcut, In, Chosen&>();
      kernels.shortcut_gives = kGives;
    }
  }
  return kernels;
}

// Those of an entry that iterates, or of one that does not. Any other has none.
template <class Entry, bool Iterates>
constexpr FormulaKernels kernels_if() {
  if constexpr (Entry::kIterates == Iterates) {
    return {{kernels_of<float, Entry, false>(), kernels_of<float, Entry, true>()},
            {kernels_of<double, Entry, false>(), kernels_of<double, Entry, true>()}};
  } else {
    return {};
  }
}

}  // namespace
}  // namespace plica::cpu
