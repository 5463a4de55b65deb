// target.h for a host C++ compiler and for nvcc.
#pragma once

#if defined(__CUDACC__)
#define PLICA_FN __device__ __forceinline__
#define PLICA_TABLE alignas(256) static __device__ const
#define PLICA_UNROLL _Pragma("unroll")
#define PLICA_NO_UNROLL _Pragma("unroll 1")
#else
// Always inlined, so that the linker cannot hand one instruction set the copy built for another.
#define PLICA_FN inline __attribute__((always_inline))
#define PLICA_TABLE alignas(64) inline constexpr
#define PLICA_UNROLL _Pragma("GCC unroll 16")
#define PLICA_NO_UNROLL
#endif

#define PLICA_DEVICE
#define PLICA_CONSTANT
#define PLICA_THREAD

namespace plica::portable {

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

PLICA_FN float mul_add(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
PLICA_FN float round_even(float x) { return __builtin_rintf(x); }
PLICA_FN float magnitude(float x) { return __builtin_fabsf(x); }
PLICA_FN float square_root(float x) { return __builtin_sqrtf(x); }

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

template <class Value>
PLICA_FN Value load_sixteen(const void* from) {
  return *static_cast<const Value*>(from);
}

template <class Value>
PLICA_FN void store_sixteen(void* to, Value value) {
  *static_cast<Value*>(to) = value;
}
#endif

}  // namespace plica::portable
