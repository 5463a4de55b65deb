#include "plica/math/catalogue/entries.h"
#include "sampler/plan.h"

namespace plica::plan {
namespace {

#define PLICA_FACTS(name, Entry, ...)                    \
  {Sampler::name,                                        \
   #name,                                                \
   "plica::" #name,                                      \
   math::kArity<math::Entry>,                            \
   split_names(#__VA_ARGS__, math::kArity<math::Entry>), \
   math::Entry::kExample,                                \
   math::Entry::kCounts,                                 \
   math::Entry::kGivesLogarithms,                        \
   math::Entry::kAlong},
constexpr SamplerFacts kSamplers[] = {PLICA_SAMPLERS(PLICA_FACTS)};
#undef PLICA_FACTS

}  // namespace

std::span<const SamplerFacts> samplers() { return kSamplers; }

}  // namespace plica::plan
