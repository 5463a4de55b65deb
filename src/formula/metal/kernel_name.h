// The name under which tiers.cpp writes a function's kernel.
#pragma once

#include <string>

#include "formula/plan.h"

namespace plica::metal {

inline std::string kernel_name(Function function, plan::Pass pass) {
  std::string name(plan::facts(function).name);
  return name.erase(0, name.find_first_not_of('_')) +
         (pass == plan::Pass::value ? "" : "_gradients");
}

}  // namespace plica::metal
