// The shader: every kernels.metal, and then the written kernels.
#include <utility>

#include "core/float_mode.h"
#include "formula/metal/writer.h"
#include "runtime/metal/launch.h"
#include "runtime/metal/written.h"

namespace plica::metal {
namespace {

// All of them, if `chosen` is empty.
std::string with_written_kernels(std::string_view chosen) {
  const plan::DefaultFloatMode mode;
  WrittenKernels all;
  add_formula_kernels(all);
  add_sampler_kernels(all);
  for (const WrittenKernel& kernel : all) {
    if (chosen.empty() || chosen == kernel.name + "_I64") kernel.write();
  }
  return std::string(fixed_source()) + "\n// The catalogue's kernels, as plica writes them.\n" +
         std::exchange(Writer::current(), {}).text;
}

}  // namespace

std::string_view source() {
  static const std::string whole = with_written_kernels({});
  return whole;
}

std::string source(std::string_view kernel) {
  return "#define PLICA_CHOSEN_" + std::string(kernel) +
         " ~, PLICA_KEEP\n#define PLICA_OTHER_KERNELS PLICA_DROP\n" + with_written_kernels(kernel);
}

}  // namespace plica::metal
