/// The logarithm of the gamma function, and its derivatives. plica/functions.h declares
/// lgamma(x, out), digamma and trigamma.
///
/// `x` is floating, integer or boolean. `out` is floating and has the same shape; it may be `x`.
/// A floating `x` sets the precision, and the result is then converted to `out`. Any other `x` is
/// first converted to float32 for a float32 `out`, else to float64.
#pragma once

#include <cstdint>

#include "plica/functions.h"

namespace plica {

/// The n-th derivative of psi, for n from 0 to 256.
PLICA_API void polygamma(std::int64_t n, const ConstView& x, const View& out,
                         const Context& context = {});

/// The shape of the result, after checking the arguments. The other three take what n = 0 takes.
PLICA_API Dims polygamma_shape(std::int64_t n, const ConstView& x);

}  // namespace plica
