// Turns a checked call into passes of an engine, and runs them.
#pragma once

#include <optional>
#include <span>

#include "formula/arguments.h"
#include "formula/plan.h"
#include "plica/context.h"

namespace plica::ops {

// What `out` holds where the mask is false.
enum class Masked : bool { zero, as_it_was };

// `precision` is for the polygamma kernels; see run_gamma.
void run_value(const CheckedArguments& call, const View& out, Masked masked, DType precision,
               const Context& context);

void run_gradients(const CheckedArguments& call, const ConstView& grad,
                   std::span<const std::optional<View>> outputs, const Context& context);

// `weight` times one derivative of an elementwise function, with no sum.
void run_derivative(const CheckedArguments& call, const ConstView& weight,
                    const plan::Orders& orders, const View& out, const Context& context);

// In bytes. `wanted` has a bit for each argument.
std::size_t value_workspace(const CheckedArguments& call);
std::size_t gradient_workspace(const CheckedArguments& call, unsigned wanted);

// The precision of a polygamma function whose caller names none.
DType gamma_precision(DType x, DType out, Conventions conventions);

}  // namespace plica::ops
