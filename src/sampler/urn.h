// What the back ends share besides a sampler's mathematics. Part of the shader.
#pragma once

#include "runtime/grid/stored.h"

namespace plica {
namespace grid {

// A count is less than this if the type holds it, and so did the double that it was drawn in.
PLICA_FN float count_limit(Stored type) { return two_to<float>(min(8 * bytes_of(type) - 1, 53)); }

// Of an urn, for which a double holds every count that is left.
constexpr PLICA_CONSTANT I64 kMostTrials = I64{1} << 53;

// The concentrations that have not had their turn. The low part keeps small ones beside a large
// one.
template <class T>
struct Urn {
  Compensated<T> mass;

  PLICA_FN void put(T alpha) { mass.add(alpha > 0 ? alpha : not_a_number<T>()); }
  PLICA_FN bool is_valid() const { return mass.high < infinite<T>(); }

  // Returns the sum of the others.
  PLICA_FN T take(T alpha) {
    mass.add(-alpha);
    return max(mass.high + mass.low, from_bits(to_bits(T(0)) + 1));
  }
};

}  // namespace grid
}  // namespace plica
