// The functions that iterate. Their tails take far longer to compile than their own code, so those
// with the same tails share a kernel, which picks the entry as it runs.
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
};

template <class Entry>
struct KernelEntry {
  using Type = Entry;
};

template <class Entry>
  requires Entry::kIterates
struct KernelEntry<Entry> {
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
#define PLICA_VISIT(name, Entry, ...)                                                     \
  if constexpr (std::is_same_v<typename KernelEntry<math::Entry>::Type, decltype(any)>) { \
    if (job.function == Function::name) return visit(math::Entry());                      \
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
