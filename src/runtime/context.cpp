#include "plica/context.h"

#include "core/checks.h"
#include "runtime/backends.h"
#include "runtime/cpu/kernels.h"
#include "runtime/cpu/thread_pool.h"

namespace plica {

int get_num_threads() { return cpu::pool_size(); }

void set_num_threads(std::int64_t count) {
  if (count < 1 || count > cpu::kMaxThreads) {
    ops::refuse("count is ", count, "; expected 1 to ", cpu::kMaxThreads, " threads");
  }
  cpu::set_pool_size(static_cast<int>(count));
}

std::string_view instruction_set() { return cpu::kernels().name; }

std::vector<std::string_view> instruction_sets() {
  std::vector<std::string_view> names;
  for (const cpu::Kernels* kernels : cpu::supported_kernels()) names.emplace_back(kernels->name);
  return names;
}

bool built_with_cuda() { return cuda::kBuilt; }

std::vector<std::string> cuda_devices() {
  if constexpr (cuda::kBuilt) return cuda::device_names();
  return {};
}

std::string_view version() { return PLICA_VERSION; }

}  // namespace plica
