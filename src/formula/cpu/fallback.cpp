#include "formula/cpu/fallback.h"

#include <algorithm>

#include "plica/math/catalogue/entries.h"
#include "plica/math/catalogue/tiers.h"

namespace plica::cpu {
namespace {

struct Fallback {
  double (*value)(math::Arguments<double>);
  double (*row)(const math::WholeRow<RowReader>&);
};

template <class Entry>
constexpr Fallback fallback_of() {
  if constexpr (Entry::kReduces) {
    return {nullptr, math::fallback_row<Entry, math::WholeRow<RowReader>>};
  } else if constexpr (Entry::kHasAxis) {
    return {};
  } else {
    return {math::fallback_value<Entry, double>, nullptr};
  }
}

#define PLICA_FALLBACK(name, Entry, ...) fallback_of<math::Entry>(),
constexpr Fallback kFallback[] = {PLICA_FORMULAS(PLICA_FALLBACK)};

}  // namespace

double fallback_value(Function function, const double* arguments) {
  math::Arguments<double> in = {};
  std::copy_n(arguments, math::kTailArgument + 1, in.at);
  return kFallback[static_cast<std::size_t>(function)].value(in);
}

double fallback_row(Function function, std::int64_t length, const RowReader& read) {
  return kFallback[static_cast<std::size_t>(function)].row({length, read});
}

}  // namespace plica::cpu
