// The catalogue's entries for lgamma and its derivatives. gamma_in_double.h has the routines.
#pragma once

#include "plica/math/catalogue/entry.h"

namespace plica::math {

struct LgammaEntry : PolygammaOfOrder {
  static constexpr int kOrder = -1;
  static constexpr Example kExample = {{0.5}, 0.5723649429247001};
};

struct DigammaEntry : PolygammaOfOrder {
  static constexpr int kOrder = 0;
  // Next to the root, where a compiler that reorders or contracts arithmetic loses every digit.
  static constexpr Example kExample = {{1.4619140625}, 0.00027276858695440815};
};

struct TrigammaEntry : PolygammaOfOrder {
  static constexpr int kOrder = 1;
  static constexpr Example kExample = {{1}, 1.6449340668482264};
};

struct PolygammaEntry : PolygammaOfOrder {
  static constexpr Bound kBound = {4, 8, false};
  static constexpr int kOrder = 2;  // of the example
  static constexpr bool kTakesOrder = true;
  static constexpr Example kExample = {{1}, -2.4041138063191885};
};

}  // namespace plica::math
