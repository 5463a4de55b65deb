/// The likelihoods. plica/functions.h declares all but the overload below.
#pragma once

#include <initializer_list>

#include "plica/functions.h"

namespace plica {

/// Another name for zinb_log_prob.
PLICA_API void nb_log_prob(const ConstView& x, const ConstView& mu, const ConstView& theta,
                           const ConstView& zi_logits, const View& out,
                           const Context& context = {});

/// The shape that these shapes broadcast to, as in NumPy.
PLICA_API Dims broadcast_shape(std::initializer_list<Dims> shapes);

}  // namespace plica
