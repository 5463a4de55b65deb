// The samplers on tiles. Compiled once for each instruction set, like kernels.cpp.
#if defined(PLICA_SET_avx512)
#define PLICA_PARTS 1
#endif

#include "plica/math/catalogue/entries.h"
#include "runtime/cpu/vector/lanes.h"
#include "sampler/cpu/tile.h"

namespace plica::cpu {
namespace {

static_assert(kLaneCount<float> <= kTileGrain);

// Told of the haste, the compiler drops the loops. That is worth a second copy for floats.
template <class T, class Entry, bool Gradients, bool KnowsHaste = false>
[[gnu::flatten, gnu::noinline]] bool draw(const DrawTile<T>& given) {
  if constexpr (!KnowsHaste && sizeof(T) == 4 && kLaneCount<T> > 1) {
    if (given.is_hasty) return draw<T, Entry, Gradients, true>(given);
  }
  using F = Lanes<T>;
  using Word = typename math::Format<T>::Word;
  const DrawTile<T> tile = given;
  math::U64 failed = 0;
  for (int i = 0; i < tile.count; i += kLaneCount<T>) {
    math::Arguments<F> in;
    for (int j = 0; j < math::kArity<Entry>; ++j) {
      in.at[j] = load<T>(tile.in[j] + i);
      if constexpr (sizeof(T) == 4) in.at[math::kMostArguments + j] = F(tile.low_parts[j]);
    }
    const auto word = [&](int j) PLICA_INLINE { return load<Word>(tile.counters[j] + i); };
    F out[plan::kMostParameters] = {};
    math::tier_draws<Entry, Gradients, F>(
        in.at,
        {{word(0), word(1)},
         {word(2), word(3)},
         math::BitsOf<F>(0),
         math::BitsOf<F>(KnowsHaste || tile.is_hasty ? 1 : math::kMostAttempts)},
        out, tile.wanted);
    for (int j = 0; j < math::kDrawOutputs<Entry, Gradients>; ++j) {
      store(tile.out[j] + i, out[j]);
      failed |= lanes_set(math::isnan(out[j]));
    }
  }
  return failed != 0;
}

template <class T, std::size_t Count>
PLICA_FN std::array<Lanes<T>, Count> loaded(const std::array<T*, Count>& columns, int64_t i) {
  std::array<Lanes<T>, Count> lanes;
  for (std::size_t j = 0; j < Count; ++j) lanes[j] = load<T>(columns[j] + i);
  return lanes;
}

template <class T, class Entry, bool Gradients, class Entries>
[[gnu::flatten]] void add_level(const Entries& entries, int64_t count, int steps,
                                const Totals<T>& totals) {
  const auto total_at = [&](int64_t i) {
    if constexpr (std::is_same_v<Entries, Totals<T>>) {
      return loaded(entries, i);
    } else {
      std::array<Lanes<T>, math::kTotalParts> total;
      Entry::start(loaded(entries, i).data(), total.data());
      return total;
    }
  };
  for (int64_t i = 0; i < count; i += kLaneCount<T>) {
    auto total = total_at(i);
    for (int step = 1; step < steps; ++step)
      Entry::merge(total.data(), total_at(i + step * count).data());
    for (int j = 0; j < math::total_parts(Gradients); ++j) store(totals[j] + i, total[j]);
  }
}

template <class T, class Entry, bool Gradients>
[[gnu::flatten]] void finish(const Parts<T>& parts, const Totals<T>& totals, int count, T* out) {
  for (int i = 0; i < count; i += kLaneCount<T>)
    store(out + i,
          Entry::template finish<Gradients>(loaded(parts, i).data(), loaded(totals, i).data()));
}

template <class T, class Entry, bool Gradients>
constexpr DrawKernels<T> kernels_of() {
  if constexpr (Entry::kCounts && Gradients) {
    return {};
  } else if constexpr (Entry::kAlong == plan::Along::shares) {
    return {draw<T, Entry, Gradients>, add_level<T, Entry, Gradients, Parts<T>>,
            add_level<T, Entry, Gradients, Totals<T>>, finish<T, Entry, Gradients>};
  } else {
    return {draw<T, typename math::StepOf<Entry>::Type, Gradients>, nullptr, nullptr, nullptr};
  }
}

template <class Entry>
constexpr SamplerKernels kKernelsOf = {
    {kernels_of<float, Entry, false>(), kernels_of<float, Entry, true>()},
    {kernels_of<double, Entry, false>(), kernels_of<double, Entry, true>()}};

}  // namespace

#define PLICA_KERNELS_OF(name, Entry, ...) kKernelsOf<math::Entry>,
extern constexpr SamplerKernels PLICA_SAMPLER_KERNELS[] = {PLICA_SAMPLERS(PLICA_KERNELS_OF)};

}  // namespace plica::cpu
