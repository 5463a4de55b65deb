// What the triangle and window operators share, in the terms of operators.h.
#pragma once

#include "ops/operators.h"

namespace plica::ops {

using Parameters = std::vector<Parameter>;

inline const ConstView& input(const Call& call, int array = 0) { return call.arrays[array].view; }

// An operator with one contiguous result, of the call's dtype or else the first array's. Shape
// takes the call, and Run the call, the output and the context.
template <class Shape, class Run>
Operator moving(const std::string& name, Parameters parameters, const Parameters& optional, Shape,
                Run) {
  const std::size_t required = parameters.size();
  parameters.insert(parameters.end(), optional.begin(), optional.end());
  return {name, parameters, required,
          [](const Operator& /*self*/, const Call& call, Results& results) {
            const Dims shape = Shape()(call);
            const DType dtype = call.present[0] ? input(call).dtype : DType::int64;
            results.each.push_back(
                {shape, contiguous_strides(shape), call.dtype.value_or(dtype), true});
          },
          [](const Operator& /*self*/, const Call& call, Outputs outputs, const Context& context) {
            Run()(call, outputs.first(), context);
          }};
}

// For an operator that takes any dtype.
inline Operator moving_bits(Operator plain) {
  plain.moves_bits = true;
  return plain;
}

void add_triangle_operators(std::vector<Operator>& all);
void add_window_operators(std::vector<Operator>& all);

}  // namespace plica::ops
