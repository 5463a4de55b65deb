// a b, and 0 wherever b is. It is not public: it masks, weighs and sums what the engines did not
// compute themselves, such as the results of the polygamma kernels.
#pragma once

#include "plica/math/catalogue/entry.h"

namespace plica::math {

struct Product : Elementwise {
  static constexpr Domain kDomains[] = {{kWholeLine, kWholeLine, kWholeLine, false, false, true},
                                        kAny};
  static constexpr Example kExample = {{2, 3}, 6};

  template <class F>
  static PLICA_FN F value(const F* in) {
    return select(in[1] == F(0), F(0), in[0] * in[1]);
  }

  template <class D>
  static PLICA_FN D fallback(const D* in) {
    return value(in);
  }

  template <class F>
  static PLICA_FN void gradients(const F* in, F* out, unsigned /*wanted*/) {
    out[0] = in[1];
    out[1] = in[0];
  }
};

}  // namespace plica::math
