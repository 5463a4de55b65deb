// target.h for the Metal Shading Language.
#pragma once

#include <metal_stdlib>

// Safe math still contracts a product and a sum, unless told not to. Metal 3.1 knows only clang's
// pragma for that.
#if __METAL_VERSION__ >= 320
#pragma METAL fp math_mode(safe)
#pragma METAL fp contract(off)
#endif
#pragma clang fp contract(off)

#define PLICA_FN inline
#define PLICA_RARE inline __attribute__((noinline))
#define PLICA_TABLE constant const
#define PLICA_UNROLL _Pragma("clang loop unroll(full)")
#define PLICA_NO_UNROLL _Pragma("clang loop unroll(disable)")

#define PLICA_DEVICE device
#define PLICA_CONSTANT constant
#define PLICA_THREAD thread

namespace plica {
namespace math {

using U8 = uchar;
using U16 = ushort;
using U32 = uint;
using U64 = ulong;
using I8 = signed char;
using I16 = short;
using I32 = int;
using I64 = long;

// as_type takes no structs, so pieces go through memory that the compiler keeps in registers.
template <class To, class From>
PLICA_FN To reinterpret(From from) {
  static_assert(sizeof(To) == sizeof(From), "a bit cast keeps the size");
  To to;
  thread U8* target = reinterpret_cast<thread U8*>(&to);
  thread const U8* source = reinterpret_cast<thread const U8*>(&from);
  PLICA_UNROLL
  for (uint i = 0; i < sizeof(To); ++i) target[i] = source[i];
  return to;
}

template <>
PLICA_FN U32 reinterpret<U32, float>(float from) {
  return as_type<U32>(from);
}

template <>
PLICA_FN float reinterpret<float, U32>(U32 from) {
  return as_type<float>(from);
}

PLICA_FN float fma(float a, float b, float c) { return metal::fma(a, b, c); }
PLICA_FN float rint(float x) { return metal::rint(x); }
PLICA_FN float abs(float x) { return metal::fabs(x); }
PLICA_FN float sqrt(float x) { return metal::precise::sqrt(x); }
PLICA_FN U32 high_product(U32 a, U32 b) { return metal::mulhi(a, b); }
PLICA_FN U64 high_product(U64 a, U64 b) { return metal::mulhi(a, b); }

PLICA_FN int leading_zeros(U64 x) {
  const auto high = static_cast<U32>(x >> 32);
  return static_cast<int>(high != 0 ? metal::clz(high) : 32 + metal::clz(static_cast<U32>(x)));
}

template <class Value, class T>
PLICA_FN Value load_sixteen(device const T* from) {
  const uint4 words = *reinterpret_cast<device const uint4*>(from);
  return reinterpret<Value>(words);
}

template <class T, class Value>
PLICA_FN void store_sixteen(device T* to, Value value) {
  *reinterpret_cast<device uint4*>(to) = reinterpret<uint4>(value);
}

}  // namespace math
}  // namespace plica
