// The functions that iterate, on a card whose doubles are slow. In pairs, their tails take far
// longer to compile than their own code. So those with the same tails share a kernel, which picks
// the entry as it runs.
#pragma once

#include "formula/cuda/job.h"
#include "formula/cuda/paired.cuh"
#include "formula/paired_tier.h"
#include "plica/math/catalogue/entries.h"

namespace plica::cuda {

template <class Tails, bool Solves>
struct AnyIterating : math::Iterating {
  static constexpr math::Domain kDomains[plan::kMostArguments] = {math::kAny, math::kAny,
                                                                  math::kAny, math::kAny};
  static constexpr bool kTakesTail = true;
};

template <class Entry>
inline constexpr bool kIsAny = false;

template <class Tails, bool Solves>
inline constexpr bool kIsAny<AnyIterating<Tails, Solves>> = true;

template <class Entry>
struct InFloat {
  using Type = Entry;
};

template <class Entry>
  requires Entry::kIterates
struct InFloat<Entry> {
  using Type = AnyIterating<typename Entry::Family, Entry::kSolves>;
};

// Calls visit(the job's own entry).
template <class Entry, class Visit>
PLICA_FN void with_entry(const FormulaJob& /*job*/, Entry entry, const Visit& visit) {
  visit(entry);
}

template <class Tails, bool Solves, class Visit>
PLICA_FN void with_entry(const FormulaJob& job, AnyIterating<Tails, Solves> any,
                         const Visit& visit) {
#define PLICA_VISIT(name, Entry, ...)                                                 \
  if constexpr (std::is_same_v<typename InFloat<math::Entry>::Type, decltype(any)>) { \
    if (job.function == Function::name) return visit(math::Entry());                  \
  }
  PLICA_ELEMENTWISE(PLICA_VISIT)
#undef PLICA_VISIT
}

// NaN for what is left to double.
template <class Entry, Pass Kind>
PLICA_RARE math::Arguments<float> in_pairs(math::Arguments<Paired> in, unsigned wanted) {
  constexpr int kOutputs = Kind == Pass::value ? 1 : math::kArity<Entry>;
  const Paired most_cancellation = math::kMostCancellationForFloat;
  Paired out[kOutputs] = {};
  const bool is_taken = math::pairs_take<Entry>(in.at);
  if constexpr (Kind == Pass::value) {
    if (is_taken) out[0] = math::value_in<Entry>(in, most_cancellation);
  } else {
    if (is_taken) math::tier_gradients<Entry>(in.at, out, wanted, most_cancellation);
  }
  math::Arguments<float> found = {};
#pragma unroll
  for (int i = 0; i < kOutputs; ++i)
    found.at[i] =
        math::nan_unless(is_taken && !math::is_doubtful<Entry>(in.at, out[i]), out[i].pair.high);
  return found;
}

}  // namespace plica::cuda
