#pragma once

#include <cfenv>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace plica::plan {

// For its lifetime, this thread rounds to nearest and keeps subnormals, whatever the host program
// has set. Flags raised meanwhile, such as by branches whose values are dropped, are forgotten.
class DefaultFloatMode {
 public:
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;

#if defined(__x86_64__)
  // <cfenv> would also save the x87 unit, which takes longer than a small call.
  DefaultFloatMode() : saved_(_mm_getcsr()) {
    const unsigned wanted = _MM_MASK_MASK | (saved_ & _MM_EXCEPT_MASK);
    if (saved_ != wanted) _mm_setcsr(wanted);
  }
  ~DefaultFloatMode() { _mm_setcsr(saved_); }

 private:
  unsigned saved_;
#else
  DefaultFloatMode() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatMode() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_;
#endif
};

}  // namespace plica::plan
