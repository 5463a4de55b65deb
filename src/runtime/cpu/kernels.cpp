#include "runtime/cpu/kernels.h"

#include <cstdlib>
#include <string>
#include <string_view>

#include "plica/error.h"

namespace plica::cpu {

extern const Kernels kKernels_avx512;
extern const Kernels kKernels_avx2;
extern const Kernels kKernels_neon;
extern const Kernels kKernels_scalar;

namespace {

const Kernels& choose_kernels() {
  const std::vector<const Kernels*> supported = supported_kernels();
  const char* asked = std::getenv("PLICA_CPU");
  if (asked == nullptr || *asked == '\0') return *supported.front();
  std::string names;
  for (const Kernels* candidate : supported) {
    if (std::string_view(asked) == candidate->name) return *candidate;
    names += (names.empty() ? "" : ", ") + std::string(candidate->name);
  }
  throw DeviceError("PLICA_CPU is '" + std::string(asked) +
                    "'; expected an instruction set that this processor has: " + names);
}

}  // namespace

std::vector<const Kernels*> supported_kernels() {
  std::vector<const Kernels*> supported;
#if defined(__x86_64__)
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")) {
    supported.push_back(&kKernels_avx512);
  }
  // Every processor that has these two also has F16C.
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    supported.push_back(&kKernels_avx2);
#elif defined(__aarch64__)
  supported.push_back(&kKernels_neon);
#endif
  supported.push_back(&kKernels_scalar);
  return supported;
}

const Kernels& kernels() {
  static const Kernels& chosen = choose_kernels();
  return chosen;
}

const Kernels& kernels_for([[maybe_unused]] int64_t elements) {
#if defined(__x86_64__)
  constexpr int64_t kFew = 256;
  if (elements <= kFew && &kernels() == &kKernels_avx512) return kKernels_avx2;
#endif
  return kernels();
}

}  // namespace plica::cpu
