// lgamma of a double beside its negative roots, where the reflection formula cancels. It is the
// change from the nearest root, whose place is known to twice the bits of a double.
#pragma once

#include "plica/math/differences/reflected_differences.h"

namespace plica::math {

// Further left, no double comes so near a pole.
template <class F>
PLICA_FN auto is_beside_root(F x, F value) {
  return x < F(-2) && x > F(-2 - kNegativeRootCount / 2.0) && abs(value) < x * F(-0.5);
}

// log |Gamma(x)| where is_beside_root holds, by DLMF 5.5.3 at x and at the root. Within 16 ULP.
PLICA_RARE double lgamma_beside_root(double x) {
  // A pole has a root on each side. The first two roots meet where each one's terms cancel alike.
  const double pole = x > -2.65 ? -2 : rint(x);
  const double offset = x - pole;
  const int index = static_cast<int>(-2 * pole) - (offset > 0 ? 5 : 4);
  const double root = kNegativeRoots[index][0];  // less the pole
  const double step = (offset - root) - kNegativeRoots[index][1];
  // sin(pi offset) / sin(pi root) - 1, as a product. A cosine is the sine of what is left to 1/2.
  const double left = (0.5 - abs(root)) - (root < 0 ? -step : step) / 2;
  const double pi = sqrt(Elementary<double>::pi_squared());
  const double sine = root * sinc_pi(root);
  const double change = pi * left * sinc_pi(left) * step * sinc_pi(step / 2) / sine;
  const double nearer = abs(offset_of(offset));
  const double sines = log1p(change, nearer * sinc_pi(nearer) / abs(sine)).value;
  return -sines +
         (step < 0 ? -shifted_lgamma_rise(-x + step, -step) : shifted_lgamma_rise(-x, step));
}

}  // namespace plica::math
