// Plays a Metal grid, one thread after another, for simulator.py.
#include <cfenv>
#include <cstdint>

#if defined(__x86_64__)
#include <pmmintrin.h>
#endif

namespace {

// A kernel ignores the buffers beyond its own.
using Buffer = void*;
using Kernel = void (*)(const void*, std::uint32_t, Buffer, Buffer, Buffer, Buffer, Buffer, Buffer,
                        Buffer, Buffer, Buffer, Buffer, Buffer);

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

long in_later_tiers = 0;

// Backwards, because a kernel may assume no order.
extern "C" void dispatch(Kernel kernel, const void* arguments, const Buffer* at,
                         std::uint32_t first, std::uint32_t end, bool flush) {
  std::fenv_t saved;
  std::fegetenv(&saved);
  if (flush) flush_subnormals();
  for (std::uint32_t number = end; number-- > first;)
    kernel(arguments, number, at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7], at[8], at[9],
           at[10]);
  std::fesetenv(&saved);
}
