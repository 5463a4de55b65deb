// What a sampler of the catalogue is made of, and its two tiers.
//
// An element is drawn in float, unless the call is in double. Float gives NaN for parameters
// outside its intervals, and for a draw that its roundings could decide. Double then draws again
// from the same random numbers, and takes the whole domain.
//
// An engine may first give each element one attempt, and then draw those together that gave NaN.
// So few lanes wait for a neighbour that was rejected. The draws are the same.
#pragma once

#include "plica/math/catalogue/tiers.h"
#include "plica/math/core/random.h"

namespace plica::math {

// Past this shape, a few roundings of a float would widen the distribution.
inline constexpr Domain kDrawnShape = {kPositive.valid, {kModerate.least, 0x1p20}, kWholeLine};
inline constexpr Domain kDrawnTrials = {kTrials.valid, {1, 0x1p24 - 1}, kWholeLine, true};

// No method rejects three attempts in ten, so this many fail less often than once in 1e33 draws.
inline constexpr U32 kMostAttempts = 64;

// It has kDomains, a kExample whose value is the mean, and
//   draw(const F* in, Source<F>, F* out)                        out[0] is the draw
//   gradients(const F* in, Source<F>, F* out, unsigned wanted)  unless kCounts. It draws again.
// Its `in_support` is a further condition on the parameters, and its `limit` the draw where it
// `is_degenerate`. The double tier's intervals are not used.
struct ElementSampler : Elementwise {
  static constexpr bool kCounts = false;
  static constexpr bool kGivesLogarithms = false;
  static constexpr Along kAlong = Along::nothing;
};

// The entry that draws one element.
template <class Entry, bool IsUrn = Entry::kAlong == Along::urn>
struct StepOf {
  using Type = Entry;
};

template <class Entry>
struct StepOf<Entry, true> {
  using Type = typename Entry::Step;
};

template <class Entry, bool Gradients>
inline constexpr int kDrawOutputs =
    Entry::kAlong == Along::shares ? 2 + Gradients : (Gradients ? kArity<Entry> : 1);

template <class Entry, int Index = 0, class Test, class F>
PLICA_FN void example_unless(Test keeps, const F* in, F* safe) {
  if constexpr (Index < kArity<Entry>) {
    constexpr auto kInstead = static_cast<ScalarOf<F>>(Entry::kExample.arguments[Index]);
    safe[Index] = select(keeps, in[Index], F(kInstead));
    if constexpr (!kWide<F>)
      safe[kMostArguments + Index] = select(keeps, low_part(in, Index), F(0));
    example_unless<Entry, Index + 1>(keeps, in, safe);
  }
}

// Parameters that the tier does not take are replaced, so that they keep no loop going.
template <class Entry, bool Gradients, class F>
PLICA_FN void tier_draws(const F* in, Source<F> source, F* out, [[maybe_unused]] unsigned wanted) {
  const auto valid = [&] {
    if constexpr (kWide<F>) {
      return in_domains<Entry, false>(in) && Entry::in_support(in);
    } else {
      return tier_takes<Entry>(in);
    }
  }();
  Arguments<F> safe;
  example_unless<Entry>(kWide<F> ? valid && !Entry::is_degenerate(in) : valid, in, safe.at);
  if constexpr (Gradients) {
    Entry::gradients(safe.at, source, out, wanted);
  } else {
    Entry::draw(safe.at, source, out);
  }
  PLICA_UNROLL
  for (int i = 0; i < kDrawOutputs<Entry, Gradients>; ++i) {
    if constexpr (kWide<F>) {
      const F limit = Entry::limit(in);
      out[i] = select(Entry::is_degenerate(in), Gradients ? nan_unless(!isnan(limit), F(0)) : limit,
                      out[i]);
    }
    out[i] = nan_unless(valid, out[i]);
  }
}

}  // namespace plica::math
