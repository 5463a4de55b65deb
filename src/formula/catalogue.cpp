#include "formula/catalogue.h"

#include <algorithm>
#include <stdexcept>

#include "plica/math/catalogue/entries.h"

namespace plica::plan {
namespace {

// `names` is "a, b".
template <class Entry>
consteval FunctionFacts facts_of(Function function, const char* label, std::string_view names) {
  FunctionFacts facts = {function,
                         std::string_view(label).substr(std::string_view("plica::").size()),
                         label,
                         math::kArity<Entry>,
                         {},
                         Entry::kDomains,
                         Entry::kBound,
                         Entry::kExample,
                         Entry::kValueInDouble,
                         Entry::kGradientsInDouble,
                         Entry::kTakesPairs,
                         Entry::kIterates,
                         Entry::kHasDensity,
                         Entry::kHasAxis,
                         Entry::kReduces,
                         Entry::kIsDiscrete,
                         Entry::kIsPolygamma,
                         Entry::kTakesOrder,
                         Entry::kOrder};
  if (std::ranges::count(names, ',') + 1 != facts.arity) {
    throw std::logic_error("an entry has one domain for each argument in the catalogue");
  }
  for (int i = 0; i < facts.arity; ++i) {
    facts.arguments[i] = names.substr(0, names.find(','));
    names.remove_prefix(std::min(names.size(), facts.arguments[i].size() + 2));
  }
  return facts;
}

#define PLICA_FACTS(name, Entry, ...) \
  facts_of<math::Entry>(Function::name, "plica::" #name, #__VA_ARGS__),
constexpr FunctionFacts kCatalogue[] = {PLICA_WHOLE_CATALOGUE(PLICA_FACTS)};
#undef PLICA_FACTS

}  // namespace

std::span<const FunctionFacts> catalogue() { return kCatalogue; }

}  // namespace plica::plan
