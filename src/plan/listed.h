// From the catalogue's names to its structs. Include it as "entries.h", which the build writes.
#pragma once

#include "plica/catalogue.h"

namespace plica::plan {

template <class Entry>
inline constexpr bool kListed = false;

#define PLICA_LIST(name, Entry, ...) \
  template <>                        \
  inline constexpr bool kListed<math::Entry> = true;
PLICA_WHOLE_CATALOGUE(PLICA_LIST)
#undef PLICA_LIST

namespace entries {
#define PLICA_ALIAS(name, Entry, ...) using name = math::Entry;
PLICA_WHOLE_CATALOGUE(PLICA_ALIAS)
#undef PLICA_ALIAS
}  // namespace entries

}  // namespace plica::plan
