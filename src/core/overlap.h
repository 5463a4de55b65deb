// Whether arrays share memory. Views that interleave, such as x[::2] and x[1::2], do not.
//
// The exact question is NP-hard, so the search has a budget; a layout that exhausts it counts as
// overlapping. The views must not be empty, and their extents must fit in int64.
#pragma once

#include "plica/view.h"

namespace plica::plan {

bool overlaps_itself(const View& view);

bool overlap(const ConstView& in, const View& out);

// Whether each element of `in` lies exactly on the same element of `out`. The shapes are equal.
bool coincide(const ConstView& in, const View& out);

}  // namespace plica::plan
