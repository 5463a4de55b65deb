// The likelihoods by formula, with their backward passes. For the bindings.
#pragma once

#include <optional>
#include <span>

#include "plan/likelihood.h"
#include "plica/context.h"

namespace plica::ops {

// The shape of the result, after checking the arguments. Only a Dirichlet formula reads `axis`.
Dims likelihood_shape(plan::Formula formula, std::span<const ConstView> inputs, int64_t axis);

void likelihood(plan::Formula formula, std::span<const ConstView> inputs, int64_t axis,
                const View& out, const Context& context);

// Writes `grad` times the derivative by each input that has an output. The outputs have the shape
// that the inputs broadcast to, and the caller sums them over the axes that an input lacks.
void likelihood_backward(plan::Formula formula, std::span<const ConstView> inputs, int64_t axis,
                         const ConstView& grad, std::span<const std::optional<View>> outputs,
                         const Context& context);

}  // namespace plica::ops
