// All that plica asks of an instruction set beyond the compiler's vector operators.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "plica/math/core/target.h"

#if defined(PLICA_SET_avx512) || defined(PLICA_SET_avx2)
#include <immintrin.h>
#elif defined(PLICA_SET_neon)
#include <arm_neon.h>
#endif

// For a lambda in an inner loop.
#define PLICA_INLINE __attribute__((always_inline))

namespace plica::cpu::intrinsics {

#if defined(PLICA_SET_avx512)
inline constexpr std::size_t kBytes = 64;
#elif defined(PLICA_SET_avx2)
inline constexpr std::size_t kBytes = 32;
#else
inline constexpr std::size_t kBytes = 16;
#endif

// Where memory sets the pace, 64-byte vectors would only slow some processors' clocks.
inline constexpr std::int64_t kMovedBytes = kBytes < 32 ? kBytes : 32;

template <class T, std::size_t Bytes = kBytes>
using Vector [[gnu::vector_size(Bytes)]] = T;

using F32 = Vector<float>;
using F64 = Vector<double>;
using U32 = Vector<math::U32>;
using U64 = Vector<math::U64>;

// Each set has fused multiply-add, rounding to even, square roots, the sign bits, and a look-up:
// either of a 32-entry column, or of four adjacent values from each lane's own row.

#if defined(PLICA_SET_avx512)

PLICA_FN F32 fma(F32 a, F32 b, F32 c) { return _mm512_fmadd_ps(a, b, c); }
PLICA_FN F64 fma(F64 a, F64 b, F64 c) { return _mm512_fmadd_pd(a, b, c); }
PLICA_FN F32 rint(F32 x) { return _mm512_maskz_roundscale_ps(0xFFFF, x, _MM_FROUND_NO_EXC); }
PLICA_FN F64 rint(F64 x) { return _mm512_maskz_roundscale_pd(0xFF, x, _MM_FROUND_NO_EXC); }
PLICA_FN F32 sqrt(F32 x) { return _mm512_maskz_sqrt_ps(0xFFFF, x); }
PLICA_FN F64 sqrt(F64 x) { return _mm512_maskz_sqrt_pd(0xFF, x); }
PLICA_FN unsigned sign_bits(U32 x) { return _mm512_movepi32_mask(reinterpret_cast<__m512i>(x)); }
PLICA_FN unsigned sign_bits(U64 x) { return _mm512_movepi64_mask(reinterpret_cast<__m512i>(x)); }

PLICA_FN F32 look_up(const float* column, U32 rows) {
  return _mm512_permutex2var_ps(_mm512_load_ps(column), reinterpret_cast<__m512i>(rows),
                                _mm512_load_ps(column + 16));
}

PLICA_FN F64 look_up(const double* column, U64 rows) {
  const auto indices = reinterpret_cast<__m512i>(rows);
  const F64 low =
      _mm512_permutex2var_pd(_mm512_load_pd(column), indices, _mm512_load_pd(column + 8));
  const F64 high =
      _mm512_permutex2var_pd(_mm512_load_pd(column + 16), indices, _mm512_load_pd(column + 24));
  return rows < 16 ? low : high;
}

#elif defined(PLICA_SET_avx2)

// Gathers take twice as long as row loads and a transpose.
PLICA_FN F32 fma(F32 a, F32 b, F32 c) { return _mm256_fmadd_ps(a, b, c); }
PLICA_FN F64 fma(F64 a, F64 b, F64 c) { return _mm256_fmadd_pd(a, b, c); }
PLICA_FN F32 rint(F32 x) { return _mm256_round_ps(x, _MM_FROUND_NO_EXC); }
PLICA_FN F64 rint(F64 x) { return _mm256_round_pd(x, _MM_FROUND_NO_EXC); }
PLICA_FN F32 sqrt(F32 x) { return _mm256_sqrt_ps(x); }
PLICA_FN F64 sqrt(F64 x) { return _mm256_sqrt_pd(x); }
PLICA_FN unsigned sign_bits(U32 x) { return _mm256_movemask_ps(reinterpret_cast<__m256>(x)); }
PLICA_FN unsigned sign_bits(U64 x) { return _mm256_movemask_pd(reinterpret_cast<__m256d>(x)); }

PLICA_FN void look_up_four(const float* table, U32 offsets, F32 (&columns)[4]) {
  __m256 rows[4];
  for (int i = 0; i < 4; ++i)
    rows[i] = _mm256_loadu2_m128(table + offsets[i + 4], table + offsets[i]);
  const __m256 low01 = _mm256_unpacklo_ps(rows[0], rows[1]);
  const __m256 low23 = _mm256_unpacklo_ps(rows[2], rows[3]);
  const __m256 high01 = _mm256_unpackhi_ps(rows[0], rows[1]);
  const __m256 high23 = _mm256_unpackhi_ps(rows[2], rows[3]);
  columns[0] = _mm256_shuffle_ps(low01, low23, 0x44);
  columns[1] = _mm256_shuffle_ps(low01, low23, 0xEE);
  columns[2] = _mm256_shuffle_ps(high01, high23, 0x44);
  columns[3] = _mm256_shuffle_ps(high01, high23, 0xEE);
}

PLICA_FN void look_up_four(const double* table, U64 offsets, F64 (&columns)[4]) {
  for (int i = 0; i < 4; i += 2) {
    const __m256d even = _mm256_loadu2_m128d(table + offsets[2] + i, table + offsets[0] + i);
    const __m256d odd = _mm256_loadu2_m128d(table + offsets[3] + i, table + offsets[1] + i);
    columns[i] = _mm256_unpacklo_pd(even, odd);
    columns[i + 1] = _mm256_unpackhi_pd(even, odd);
  }
}

#elif defined(PLICA_SET_neon)

PLICA_FN F32 fma(F32 a, F32 b, F32 c) { return vfmaq_f32(c, a, b); }
PLICA_FN F64 fma(F64 a, F64 b, F64 c) { return vfmaq_f64(c, a, b); }
PLICA_FN F32 rint(F32 x) { return vrndnq_f32(x); }
PLICA_FN F64 rint(F64 x) { return vrndnq_f64(x); }
PLICA_FN F32 sqrt(F32 x) { return vsqrtq_f32(x); }
PLICA_FN F64 sqrt(F64 x) { return vsqrtq_f64(x); }
PLICA_FN unsigned sign_bits(U32 x) { return vaddvq_u32((x >> 31) << U32{0, 1, 2, 3}); }
PLICA_FN unsigned sign_bits(U64 x) { return static_cast<unsigned>(x[0] >> 63 | x[1] >> 63 << 1); }

PLICA_FN void look_up_four(const float* table, U32 offsets, F32 (&columns)[4]) {
  F32 rows[4];
  for (int i = 0; i < 4; ++i) rows[i] = vld1q_f32(table + offsets[i]);
  const float32x4x2_t even = vzipq_f32(rows[0], rows[2]);
  const float32x4x2_t odd = vzipq_f32(rows[1], rows[3]);
  for (int i = 0; i < 2; ++i) {
    columns[2 * i] = vzip1q_f32(even.val[i], odd.val[i]);
    columns[2 * i + 1] = vzip2q_f32(even.val[i], odd.val[i]);
  }
}

PLICA_FN void look_up_four(const double* table, U64 offsets, F64 (&columns)[4]) {
  for (int i = 0; i < 4; i += 2) {
    const F64 first = vld1q_f64(table + offsets[0] + i);
    const F64 second = vld1q_f64(table + offsets[1] + i);
    columns[i] = vzip1q_f64(first, second);
    columns[i + 1] = vzip2q_f64(first, second);
  }
}

#endif

// The products of the low 32 bits of each lane, in 64 bits.
#if defined(PLICA_SET_avx512)
PLICA_FN U64 long_product(U64 a, U64 b) {
  return reinterpret_cast<U64>(
      _mm512_maskz_mul_epu32(0xFF, reinterpret_cast<__m512i>(a), reinterpret_cast<__m512i>(b)));
}
#elif defined(PLICA_SET_avx2)
PLICA_FN U64 long_product(U64 a, U64 b) {
  return reinterpret_cast<U64>(
      _mm256_mul_epu32(reinterpret_cast<__m256i>(a), reinterpret_cast<__m256i>(b)));
}
#else
PLICA_FN U64 long_product(U64 a, U64 b) { return (a & 0xFFFFFFFFU) * (b & 0xFFFFFFFFU); }
#endif

PLICA_FN void word_product(U64 a, U64 b, U64& high, U64& low) {
  low = long_product(a, b);
  high = low >> 32;
}

// All lanes of b are equal.
PLICA_FN void word_product(U32 a, U32 b, U32& high, U32& low) {
#if defined(PLICA_SET_neon)
  high = vuzp2q_u32(vreinterpretq_u32_u64(vmull_u32(vget_low_u32(a), vget_low_u32(b))),
                    vreinterpretq_u32_u64(vmull_high_u32(a, b)));
#else
  const U64 even = long_product(reinterpret_cast<U64>(a), reinterpret_cast<U64>(b)) >> 32;
  const U64 odd = long_product(reinterpret_cast<U64>(a) >> 32, reinterpret_cast<U64>(b));
#if defined(PLICA_SET_avx2)
  high = reinterpret_cast<U32>(
      _mm256_blend_epi32(reinterpret_cast<__m256i>(even), reinterpret_cast<__m256i>(odd), 0xAA));
#else
  high = reinterpret_cast<U32>(even | (odd & ~math::U64{0xFFFFFFFF}));
#endif
#endif
  low = a * b;
}

// Of Count values, `compress` appends those whose bits are set, and `expand` puts such values back.
// Both return the new end of the packed values, and may touch one vector past it.
#if defined(PLICA_SET_avx512)

template <int Count, class T>
PLICA_FN T* compress(const T* from, math::U64 bits, T* packed) {
  for (int i = 0; i < Count; i += kBytes / sizeof(T)) {
    const std::conditional_t<sizeof(T) == 4, __mmask16, __mmask8> mask = bits >> i;
    if constexpr (sizeof(T) == 4) {
      _mm512_storeu_ps(packed, _mm512_maskz_compress_ps(mask, _mm512_loadu_ps(from + i)));
    } else {
      _mm512_storeu_pd(packed, _mm512_maskz_compress_pd(mask, _mm512_loadu_pd(from + i)));
    }
    packed += __builtin_popcount(mask);
  }
  return packed;
}

template <int Count, class T>
PLICA_FN const T* expand(const T* packed, math::U64 bits, T* to) {
  for (int i = 0; i < Count; i += kBytes / sizeof(T)) {
    const std::conditional_t<sizeof(T) == 4, __mmask16, __mmask8> mask = bits >> i;
    if constexpr (sizeof(T) == 4) {
      _mm512_mask_storeu_ps(to + i, mask, _mm512_maskz_expand_ps(mask, _mm512_loadu_ps(packed)));
    } else {
      _mm512_mask_storeu_pd(to + i, mask, _mm512_maskz_expand_pd(mask, _mm512_loadu_pd(packed)));
    }
    packed += __builtin_popcount(mask);
  }
  return packed;
}

#else

template <int Count, class T>
PLICA_FN T* compress(const T* from, math::U64 bits, T* packed) {
  PLICA_UNROLL
  for (int i = 0; i < Count; ++i) {
    *packed = from[i];
    packed += bits >> i & 1;
  }
  return packed;
}

template <int Count, class T>
PLICA_FN const T* expand(const T* packed, math::U64 bits, T* to) {
  for (; bits != 0; bits &= bits - 1) to[__builtin_ctzll(bits)] = *packed++;
  return packed;
}

#endif

#if defined(PLICA_SET_avx2)

// For each choice of eight lanes, a byte for each lane of the two shuffles.
struct Shuffles {
  math::U64 compress[256];
  math::U64 expand[256];  // the sign marks the lanes to write
};

inline constexpr Shuffles kShuffles = [] {
  Shuffles shuffles{};
  for (int bits = 0; bits < 256; ++bits) {
    math::U64 rank = 0;
    for (math::U64 lane = 0; lane < 8; ++lane) {
      if ((bits >> lane & 1) == 0) continue;
      shuffles.compress[bits] |= lane << 8 * rank;
      shuffles.expand[bits] |= (rank++ | 0x80) << 8 * lane;
    }
  }
  return shuffles;
}();

template <int Count>
PLICA_FN float* compress(const float* from, math::U64 bits, float* packed) {
  for (int i = 0; i < Count; i += 8, bits >>= 8) {
    const __m256i order = _mm256_cvtepi8_epi32(_mm_loadu_si64(&kShuffles.compress[bits & 0xFF]));
    _mm256_storeu_ps(packed, _mm256_permutevar8x32_ps(_mm256_loadu_ps(from + i), order));
    packed += __builtin_popcount(bits & 0xFF);
  }
  return packed;
}

template <int Count>
PLICA_FN const float* expand(const float* packed, math::U64 bits, float* to) {
  for (int i = 0; i < Count; i += 8, bits >>= 8) {
    const __m256i order = _mm256_cvtepi8_epi32(_mm_loadu_si64(&kShuffles.expand[bits & 0xFF]));
    const __m256 spread = _mm256_permutevar8x32_ps(_mm256_loadu_ps(packed), order);
    _mm256_storeu_ps(to + i,
                     _mm256_blendv_ps(_mm256_loadu_ps(to + i), spread, _mm256_castsi256_ps(order)));
    packed += __builtin_popcount(bits & 0xFF);
  }
  return packed;
}

#endif

// The widest vector that is moved, from runs of 16 bytes. It may have room for only the first.
PLICA_FN auto load_sixteens(const void* low, [[maybe_unused]] const void* high) {
#if defined(__AVX2__)
  return _mm256_loadu2_m128i(static_cast<const __m128i*>(high), static_cast<const __m128i*>(low));
#else
  Vector<unsigned char> bytes;
  __builtin_memcpy(&bytes, low, sizeof bytes);
  return bytes;
#endif
}

// Four float16 values to floats, and back.
#if defined(__F16C__)
inline constexpr bool kConvertsFloat16 = true;
PLICA_FN Vector<float, 16> widen_four(const void* from) {
  return _mm_cvtph_ps(_mm_loadu_si64(from));
}
PLICA_FN void narrow_four(const float* from, void* to) {
  _mm_storeu_si64(to, _mm_cvtps_ph(_mm_loadu_ps(from), 0));
}
#else
inline constexpr bool kConvertsFloat16 = false;
Vector<float, 16> widen_four(const void* from);
void narrow_four(const float* from, void* to);
#endif

}  // namespace plica::cpu::intrinsics
