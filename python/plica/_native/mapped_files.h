// Two mappings of one file share their memory, at different addresses.
#pragma once

#include <optional>

#include "plica/view.h"

namespace plica::python {

struct MappedAlias {
  ConstView view;         // as if it lay in the other mapping, where its address may be invalid
  bool sees_every_write;  // a private mapping keeps the pages that were written through it
};

// `in`, if writes to `out` reach a file that `in` maps too. Both are on the CPU.
std::optional<MappedAlias> alias_of(const ConstView& in, const ConstView& out);

}  // namespace plica::python
