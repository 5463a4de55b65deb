// What differs between the compilers of this folder: a host C++ compiler, nvcc and Metal.
//
// The folder keeps to what Metal accepts: C++14, no standard library, no recursion, an address
// space on every pointer and reference, and `double` only in files whose names end in _f64.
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

// Metal's address spaces: arrays, arguments and tables, local variables.
#define PLICA_DEVICE
#define PLICA_CONSTANT
#define PLICA_THREAD

namespace plica {
namespace portable {

using U8 = __UINT8_TYPE__;
using U16 = __UINT16_TYPE__;
using U32 = __UINT32_TYPE__;
using U64 = __UINT64_TYPE__;
using I32 = __INT32_TYPE__;
using I64 = __INT64_TYPE__;

template <class To, class From>
PLICA_FN To reinterpret(From from) {
  static_assert(sizeof(To) == sizeof(From), "a bit cast keeps the size");
  To to;
  __builtin_memcpy(&to, &from, sizeof(To));
  return to;
}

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

}  // namespace portable
}  // namespace plica
