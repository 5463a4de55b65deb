// The name under which tiers.cpp writes a sampler's kernel.
#pragma once

#include <string>

#include "sampler/launch.h"

namespace plica::metal {

inline std::string kernel_name(Sampler sampler, bool gradients, plan::DrawStep step) {
  constexpr const char* kSteps[] = {"", "_merge", "_finish"};
  return std::string(plan::facts(sampler).name) + (gradients ? "_gradients" : "") +
         kSteps[static_cast<int>(step)];
}

}  // namespace plica::metal
