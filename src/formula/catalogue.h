// What the catalogue says of each function, for code that runs none of its mathematics.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <stdexcept>
#include <string_view>

#include "plica/functions.h"
#include "plica/math/catalogue/description.h"

namespace plica::plan {

using math::kMostArguments;

// From a line of the catalogue, as "a, b".
consteval std::array<std::string_view, kMostArguments> split_names(std::string_view names,
                                                                   int arity) {
  if (std::ranges::count(names, ',') + 1 != arity) {
    throw std::logic_error("an entry has one domain for each argument in the catalogue");
  }
  std::array<std::string_view, kMostArguments> found{};
  for (int i = 0; i < arity; ++i) {
    found[i] = names.substr(0, names.find(','));
    names.remove_prefix(std::min(names.size(), found[i].size() + 2));
  }
  return found;
}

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
  unsigned closed_forms;
  bool takes_tail;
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
