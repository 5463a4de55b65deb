// Plays a Metal grid, one thread after another, for simulator.py.
#include <cfenv>
#include <cstdint>

#if defined(__x86_64__)
#include <pmmintrin.h>
#endif

namespace {

// The kernels without a table ignore the last argument.
using Kernel = void (*)(const void*, const void*, void*, std::uint32_t, const void*);

void flush_subnormals() {
#if defined(__x86_64__)
  _mm_setcsr(_mm_getcsr() | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
#else
  std::uint64_t control = 0;
  asm volatile("mrs %0, fpcr" : "=r"(control));
  asm volatile("msr fpcr, %0" : : "r"(control | 1U << 24));
#endif
}

}  // namespace

// Backwards, because a kernel may assume no order.
extern "C" void dispatch(Kernel kernel, const void* arguments, const void* in, void* out,
                         const void* table, std::uint32_t first, std::uint32_t end, bool flush) {
  std::fenv_t saved;
  std::fegetenv(&saved);
  if (flush) flush_subnormals();
  for (std::uint32_t number = end; number-- > first;) kernel(arguments, in, out, number, table);
  std::fesetenv(&saved);
}
