// target.h for a host C++ compiler, for nvcc and for NVRTC.
#pragma once

// PLICA_FN is always inlined, PLICA_ROUTINE where the compiler sees a gain, and PLICA_RARE never.
// Nor is PLICA_WHOLE, but all that it calls is inlined into it.
#if defined(__CUDACC__)
// The library's own kernels give these marks to code that only a device can run.
#if defined(PLICA_DEVICE_ONLY) || defined(__CUDACC_RTC__)
#define PLICA_SIDES __device__
#else
#define PLICA_SIDES __host__ __device__
#endif
#define PLICA_FN PLICA_SIDES __forceinline__
#define PLICA_ROUTINE PLICA_FN
#define PLICA_RARE PLICA_SIDES __noinline__ inline
#define PLICA_WHOLE PLICA_RARE
#define PLICA_CONSTEXPR __host__ __device__ constexpr
#else
// Always inlined, so that the linker cannot hand one instruction set the copy built for another.
#define PLICA_FN inline __attribute__((always_inline))
#define PLICA_ROUTINE inline
#define PLICA_RARE inline __attribute__((noinline))
#define PLICA_WHOLE inline __attribute__((noinline, flatten))
#define PLICA_CONSTEXPR constexpr
#endif

#if defined(__CUDA_ARCH__) || defined(PLICA_DEVICE_ONLY)
#define PLICA_ON_DEVICE
#define PLICA_TABLE alignas(256) static __device__ const
#define PLICA_UNROLL _Pragma("unroll")
#define PLICA_NO_UNROLL _Pragma("unroll 1")
#elif defined(__CUDACC__)
#define PLICA_TABLE alignas(256) static const
#define PLICA_UNROLL
#define PLICA_NO_UNROLL
#else
#define PLICA_TABLE alignas(64) inline constexpr
#define PLICA_UNROLL _Pragma("GCC unroll 16")
#define PLICA_NO_UNROLL
#endif

#if defined(__CUDACC_RTC__)
#define PLICA_BUILTIN(name) ::name
#define PLICA_INFINITY __builtin_bit_cast(double, 0x7FFULL << 52)
#else
#define PLICA_BUILTIN(name) __builtin_##name
#define PLICA_INFINITY __builtin_huge_val()
#endif

#define PLICA_DEVICE
#define PLICA_CONSTANT
#define PLICA_THREAD

namespace plica::math {

using U8 = unsigned char;
using U16 = unsigned short;
using U32 = unsigned;
using I8 = signed char;
using I16 = short;
using I32 = int;
#if defined(__CUDACC_RTC__)
using U64 = unsigned long long;
using I64 = long long;
#else
using U64 = __UINT64_TYPE__;
using I64 = __INT64_TYPE__;
#endif

template <class To, class From>
PLICA_FN To reinterpret(From from) {
  static_assert(sizeof(To) == sizeof(From), "a bit cast keeps the size");
  To to;
  PLICA_BUILTIN(memcpy)(&to, &from, sizeof(To));
  return to;
}

PLICA_FN float fma(float a, float b, float c) { return PLICA_BUILTIN(fmaf)(a, b, c); }
PLICA_FN float rint(float x) { return PLICA_BUILTIN(rintf)(x); }
PLICA_FN float abs(float x) { return PLICA_BUILTIN(fabsf)(x); }
PLICA_FN float sqrt(float x) { return PLICA_BUILTIN(sqrtf)(x); }
PLICA_FN double fma(double a, double b, double c) { return PLICA_BUILTIN(fma)(a, b, c); }
PLICA_FN double rint(double x) { return PLICA_BUILTIN(rint)(x); }
PLICA_FN double abs(double x) { return PLICA_BUILTIN(fabs)(x); }
PLICA_FN double sqrt(double x) { return PLICA_BUILTIN(sqrt)(x); }

// Users' compilers fuse a product into a later sum, which would count its rounding error twice.
PLICA_FN double rounded_product(double a, double b) {
#if defined(PLICA_ON_DEVICE)
  return __dmul_rn(a, b);
#else
  const volatile double product = a * b;
  return product;
#endif
}

#if defined(PLICA_DEVICE_ONLY)
// A GPU spends two instructions on each double that is written out, and none on one that lies in
// constant memory.
template <double... Terms>
static __constant__ double kConstantTerms[sizeof...(Terms)] = {Terms...};

template <class F>
inline constexpr bool kWorksInDoubles = alignof(F) == alignof(double);

template <class F, double First, double... Rest>
PLICA_FN F written_horner([[maybe_unused]] F t) {
  if constexpr (sizeof...(Rest) > 0) return fma(written_horner<F, Rest...>(t), t, F(First));
  return F(First);
}

template <double... Terms, class F>
PLICA_FN F horner_from_memory(F t) {
  if constexpr (kWorksInDoubles<F>) {
    F sum = F(kConstantTerms<Terms...>[sizeof...(Terms) - 1]);
    PLICA_UNROLL
    for (int i = int{sizeof...(Terms)} - 2; i >= 0; --i)
      sum = fma(sum, t, F(kConstantTerms<Terms...>[i]));
    return sum;
  } else {
    return written_horner<F, Terms...>(t);
  }
}

#define PLICA_HORNER(t, ...) horner_from_memory<__VA_ARGS__>(t)

PLICA_FN U32 high_product(U32 a, U32 b) { return __umulhi(a, b); }
PLICA_FN U64 high_product(U64 a, U64 b) { return __umul64hi(a, b); }

// One access to 16 aligned bytes. nvcc splits a copy of any other type into its members.
template <class Value>
PLICA_FN Value load_sixteen(const void* from) {
  return reinterpret<Value>(*static_cast<const uint4*>(from));
}

template <class Value>
PLICA_FN void store_sixteen(void* to, Value value) {
  __stwb(static_cast<uint4*>(to), reinterpret<uint4>(value));
}
#else
#define PLICA_HORNER(t, ...) horner(t, __VA_ARGS__)
#endif

#if !defined(__CUDACC__)
PLICA_FN U32 high_product(U32 a, U32 b) { return static_cast<U32>(U64{a} * b >> 32); }
PLICA_FN U64 high_product(U64 a, U64 b) { return static_cast<U64>(__uint128_t{a} * b >> 64); }
PLICA_FN int leading_zeros(U64 x) { return __builtin_clzll(x); }

template <class Value>
PLICA_FN Value load_sixteen(const void* from) {
  return *static_cast<const Value*>(from);
}

template <class Value>
PLICA_FN void store_sixteen(void* to, Value value) {
  *static_cast<Value*>(to) = value;
}
#endif

}  // namespace plica::math
