// The kernels whose text is written at run time, from the catalogue's mathematics.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace plica::metal {

struct WrittenKernel {
  std::string name;             // without its index type
  std::function<void()> write;  // to Writer::current()
};

using WrittenKernels = std::vector<WrittenKernel>;

void add_formula_kernels(WrittenKernels& all);
void add_sampler_kernels(WrittenKernels& all);

}  // namespace plica::metal
