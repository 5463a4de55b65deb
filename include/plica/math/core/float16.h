// The 16-bit floats, held as bits. Conversions round to nearest even and have no branches, so
// that loops over them vectorise.
#pragma once

#include "plica/math/core/lane.h"

#if defined(__CUDACC__)
#include <cuda_fp16.h>
#elif defined(__F16C__)
#include <immintrin.h>
#endif

namespace plica {
namespace math {

struct BFloat16 {
  U16 bits;

  static PLICA_FN BFloat16 nearest(float x) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    U16 converted;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(converted) : "f"(x));
    return {converted};
#else
    const U32 word = to_bits(x);
    const U32 rounded = word + 0x7FFFU + ((word >> 16) & 1U);
    const bool is_nan = static_cast<I32>(word & 0x7FFFFFFFU) > 0x7F800000;
    return {static_cast<U16>((is_nan ? word | 0x400000U : rounded) >> 16)};
#endif
  }

  PLICA_FN float widened() const { return from_bits(static_cast<U32>(bits) << 16); }
};

struct Float16 {
  U16 bits;

#if defined(__CUDACC__)
  static PLICA_FN Float16 nearest(float x) { return {__half_as_ushort(__float2half_rn(x))}; }
  PLICA_FN float widened() const { return __half2float(__ushort_as_half(bits)); }
#elif defined(__F16C__)
  static PLICA_FN Float16 nearest(float x) { return {_cvtss_sh(x, 0)}; }
  PLICA_FN float widened() const { return _cvtsh_ss(bits); }
#else
  static PLICA_FN Float16 nearest(float x) {
    const U32 word = to_bits(x);
    const auto size = static_cast<I32>(word & 0x7FFFFFFFU);
    const I32 capped = min(size, 0x47800000);  // 2^16, which comes out as infinity
    // Adding a power of two 13 binades up lets the adder round to 11 bits.
    const I32 binade = max(capped & 0x7F800000, 0x38800000);
    const auto anchor = static_cast<U32>(binade + (13 << 23));
    const U32 steps = to_bits(from_bits(static_cast<U32>(capped)) + from_bits(anchor)) - anchor;
    const U32 finite = (static_cast<U32>(binade - 0x38800000) >> 13) + steps;
    const U32 quiet = size > 0x7F800000 ? 0x200U : 0U;
    return {static_cast<U16>(((word >> 16) & 0x8000U) | finite | quiet)};
  }

  PLICA_FN float widened() const {
    const I32 size = bits & 0x7FFF;
    // A subnormal is read with the least normal exponent, and the implied one is then taken off.
    const U32 rebias = size < 0x400 ? 113U : (size >= 0x7C00 ? 224U : 112U);
    const U32 implied = size < 0x400 ? 113U << 23 : 0U;
    const float value =
        from_bits((static_cast<U32>(size) << 13) + (rebias << 23)) - from_bits(implied);
    return from_bits(to_bits(value) | (static_cast<U32>(bits & 0x8000U) << 16));
  }
#endif
};

}  // namespace math
}  // namespace plica
