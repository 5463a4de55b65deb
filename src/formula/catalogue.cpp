#include "formula/catalogue.h"

#include "plica/math/catalogue/entries.h"

namespace plica::plan {
namespace {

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
                         Entry::kClosedForms & ((1U << math::kArity<Entry>)-1),
                         Entry::kTakesTail,
                         Entry::kHasAxis,
                         Entry::kReduces,
                         Entry::kIsDiscrete,
                         Entry::kIsPolygamma,
                         Entry::kTakesOrder,
                         Entry::kOrder};
  facts.arguments = split_names(names, facts.arity);
  return facts;
}

#define PLICA_FACTS(name, Entry, ...) \
  facts_of<math::Entry>(Function::name, "plica::" #name, #__VA_ARGS__),
constexpr FunctionFacts kCatalogue[] = {PLICA_WHOLE_CATALOGUE(PLICA_FACTS)};
#undef PLICA_FACTS

}  // namespace

std::span<const FunctionFacts> catalogue() { return kCatalogue; }

}  // namespace plica::plan
