// target.h for a host C++ compiler and for nvcc.
#pragma once

// PLICA_FN is always inlined, PLICA_ROUTINE where the compiler sees a gain, and PLICA_RARE never.
#if defined(__CUDACC__)
#define PLICA_FN __device__ __forceinline__
#define PLICA_ROUTINE __device__ __forceinline__
#define PLICA_RARE __device__ __noinline__ inline
#define PLICA_TABLE alignas(256) static __device__ const
#define PLICA_UNROLL _Pragma("unroll")
#define PLICA_NO_UNROLL _Pragma("unroll 1")
#else
// Always inlined, so that the linker cannot hand one instruction set the copy built for another.
#define PLICA_FN inline __attribute__((always_inline))
#define PLICA_ROUTINE inline
#define PLICA_RARE inline __attribute__((noinline))
#define PLICA_TABLE alignas(64) inline constexpr
#define PLICA_UNROLL _Pragma("GCC unroll 16")
#define PLICA_NO_UNROLL
#endif

#define PLICA_DEVICE
#define PLICA_CONSTANT
#define PLICA_THREAD

namespace plica::math {

using U8 = __UINT8_TYPE__;
using U16 = __UINT16_TYPE__;
using U32 = __UINT32_TYPE__;
using U64 = __UINT64_TYPE__;
using I8 = __INT8_TYPE__;
using I16 = __INT16_TYPE__;
using I32 = __INT32_TYPE__;
using I64 = __INT64_TYPE__;

template <class To, class From>
PLICA_FN To reinterpret(From from) {
  static_assert(sizeof(To) == sizeof(From), "a bit cast keeps the size");
  To to;
  __builtin_memcpy(&to, &from, sizeof(To));
  return to;
}

PLICA_FN float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
PLICA_FN float rint(float x) { return __builtin_rintf(x); }
PLICA_FN float abs(float x) { return __builtin_fabsf(x); }
PLICA_FN float sqrt(float x) { return __builtin_sqrtf(x); }
PLICA_FN double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }
PLICA_FN double rint(double x) { return __builtin_rint(x); }
PLICA_FN double abs(double x) { return __builtin_fabs(x); }
PLICA_FN double sqrt(double x) { return __builtin_sqrt(x); }

// A GPU spends two instructions on each double that is written out, and none on one that lies in
// constant memory.
#if defined(__CUDACC__)
template <double... Terms>
static __constant__ double kConstantTerms[sizeof...(Terms)] = {Terms...};

template <double... Terms, class F>
PLICA_FN F horner_from_memory(F t) {
  F sum = F(kConstantTerms<Terms...>[sizeof...(Terms) - 1]);
  PLICA_UNROLL
  for (int i = sizeof...(Terms) - 2; i >= 0; --i) sum = fma(sum, t, F(kConstantTerms<Terms...>[i]));
  return sum;
}

#define PLICA_HORNER(t, ...) horner_from_memory<__VA_ARGS__>(t)
#else
#define PLICA_HORNER(t, ...) horner(t, __VA_ARGS__)
#endif

#if defined(__CUDACC__)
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
