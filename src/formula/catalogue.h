// What the catalogue says of each function, for code that runs none of its mathematics.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "plica/functions.h"
#include "plica/math/catalogue/description.h"

namespace plica::plan {

using math::kMostArguments;

struct FunctionFacts {
  Function function;
  std::string_view name;
  const char* label;  // for profilers
  int arity;
  std::array<std::string_view, kMostArguments> arguments;
  const math::Domain* domains;
  math::Bound bound;
  math::Example example;
  bool value_in_double;
  bool gradients_in_double;
  unsigned takes_pairs;
  bool iterates;
  bool has_density;
  bool has_axis;
  bool reduces;
  bool is_discrete;
  bool is_polygamma;
  bool takes_order;
  int order;
};

// In the order of Function.
std::span<const FunctionFacts> catalogue();

inline const FunctionFacts& facts(Function function) {
  return catalogue()[static_cast<std::size_t>(function)];
}

}  // namespace plica::plan
