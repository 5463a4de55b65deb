#include "cpu/careful.h"

#include "entries.h"
#include "plica/math/negative_roots.h"
#include "plica/math/tiers.h"

namespace plica::cpu {
namespace {

struct Careful {
  double (*value)(const double*);
  double (*row)(const math::WholeRow<RowReader>&);
};

template <class Entry>
constexpr Careful careful_of() {
  if constexpr (Entry::kReduces) {
    return {nullptr, math::careful_row<Entry, math::WholeRow<RowReader>>};
  } else if constexpr (Entry::kHasAxis || Entry::kIsPolygamma) {
    return {};
  } else {
    return {math::careful_value<Entry, double>, nullptr};
  }
}

#define PLICA_CAREFUL(name, Entry, ...) careful_of<math::Entry>(),
constexpr Careful kCareful[] = {PLICA_WHOLE_CATALOGUE(PLICA_CAREFUL)};

}  // namespace

double careful_value(Function function, const double* arguments) {
  return kCareful[static_cast<std::size_t>(function)].value(arguments);
}

double lgamma_beside_root(double x) { return math::lgamma_beside_root(x); }

double careful_row(Function function, std::int64_t length, const RowReader& read) {
  return kCareful[static_cast<std::size_t>(function)].row({length, read});
}

}  // namespace plica::cpu
