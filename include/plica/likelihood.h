/// Differences of lgamma and digamma, each in one pass and without cancellation.
///
/// The inputs are floating, integer or boolean, and broadcast against each other. `out` is
/// floating, and may be one of them. The work is done in float64 if any of these is float64, else
/// in float32. Outside the domain the result is NaN. These run on the CPU and CUDA.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "plica/context.h"
#include "plica/view.h"

namespace plica {

/// log B(a, b), for a, b >= 0.
PLICA_API void lbeta(const ConstView& a, const ConstView& b, const View& out,
                     const Context& context = {});

/// lgamma(x + k) - lgamma(x), for x, k >= 0.
PLICA_API void log_rising(const ConstView& x, const ConstView& k, const View& out,
                          const Context& context = {});

/// The logarithm of n choose k, for 0 <= k <= n. It is -inf for any other whole k.
/// Integers of 32 bits or more are worked in float64.
PLICA_API void log_binomial(const ConstView& n, const ConstView& k, const View& out,
                            const Context& context = {});

/// The log probability of x under the negative binomial with mean mu >= 0 and inverse dispersion
/// theta > 0. At theta = inf it is Poisson's.
PLICA_API void nb_log_prob(const ConstView& x, const ConstView& mu, const ConstView& theta,
                           const View& out, const Context& context = {});

/// The same, mixed with an extra zero of probability sigmoid(zi_logits).
PLICA_API void nb_log_prob(const ConstView& x, const ConstView& mu, const ConstView& theta,
                           const ConstView& zi_logits, const View& out,
                           const Context& context = {});

/// digamma(alpha) - digamma(the sum of alpha along `axis`), for alpha > 0.
PLICA_API void dirichlet_expectation(const ConstView& alpha, std::int64_t axis, const View& out,
                                     const Context& context = {});

/// KL(Dir(a) || Dir(b)) along `axis`, which `out` lacks.
PLICA_API void dirichlet_kl(const ConstView& a, const ConstView& b, std::int64_t axis,
                            const View& out, const Context& context = {});

/// The shape that these shapes broadcast to, as in NumPy.
PLICA_API Dims broadcast_shape(std::initializer_list<Dims> shapes);

}  // namespace plica
