// Elements whose type is known only when a kernel runs, which spares a kernel for each pair.
#pragma once

#include "runtime/grid/divider.h"
#include "runtime/grid/sum.h"

namespace plica {
namespace grid {

// The values of plica::DType.
enum Stored : U8 { kBool, kI8, kI16, kI32, kI64, kU8, kU16, kU32, kU64, kF16, kBF16, kF32, kF64 };

PLICA_FN bool is_signed(Stored type) { return type >= kI8 && type <= kI64; }

PLICA_FN int bytes_of(Stored type) {
  if (type >= kF16) return type <= kBF16 ? 2 : (type == kF32 ? 4 : 8);
  return type == kBool ? 1 : 1 << ((type - kI8) & 3);
}

// Reading is apart from converting, so that several reads can be in flight.
template <class Index>
PLICA_FN U64 read_bits(Stored type, PLICA_DEVICE const U8* data, Index i) {
  const int bytes = bytes_of(type);
  if (bytes == 1) return data[i];
  if (bytes == 2) return reinterpret_cast<PLICA_DEVICE const U16*>(data)[i];
  if (bytes == 4) return reinterpret_cast<PLICA_DEVICE const U32*>(data)[i];
  return reinterpret_cast<PLICA_DEVICE const U64*>(data)[i];
}

template <class Index>
PLICA_FN void write_bits(Stored type, PLICA_DEVICE U8* data, Index i, U64 bits) {
  const int bytes = bytes_of(type);
  if (bytes == 1) data[i] = static_cast<U8>(bits);
  if (bytes == 2) reinterpret_cast<PLICA_DEVICE U16*>(data)[i] = static_cast<U16>(bits);
  if (bytes == 4) reinterpret_cast<PLICA_DEVICE U32*>(data)[i] = static_cast<U32>(bits);
  if (bytes == 8) reinterpret_cast<PLICA_DEVICE U64*>(data)[i] = bits;
}

// An integer or a bool in 64 bits.
PLICA_FN U64 extended(Stored type, U64 bits) {
  if (type == kBool) return bits != 0 ? 1 : 0;
  const U64 sign = is_signed(type) ? U64{1} << (8 * bytes_of(type) - 1) : 0;
  return (bits ^ sign) - sign;
}

template <class Real>
PLICA_FN Real real_of(Stored type, U64 bits) {
  const auto word = static_cast<U32>(bits);
  if (type == kF32) return from_bits(word);
  if (type == kF16) return Float16{static_cast<U16>(word)}.widened();
  if (type == kBF16) return BFloat16{static_cast<U16>(word)}.widened();
#if !defined(__METAL_VERSION__)
  if (type == kF64) return static_cast<Real>(from_bits(bits));
#endif
  if (type == kU64) return static_cast<Real>(bits);
  if (type == kU8 || type == kU16) return static_cast<Real>(word);
  return static_cast<Real>(static_cast<I64>(extended(type, bits)));
}

// The nearest integer that the type holds, with ties to even. NaN gives the least.
template <class Real>
PLICA_FN U64 nearest_integer(Stored type, Real value) {
  const int bits = type == kBool ? 1 : 8 * bytes_of(type) - (is_signed(type) ? 1 : 0);
  const U64 most = ~U64{0} >> (64 - bits);
  const Real whole = rint(value);
  if (whole >= two_to<Real>(bits)) return most;
  if (whole >= 0) return static_cast<U64>(whole);
  if (!is_signed(type)) return 0;
  return whole > -two_to<Real>(bits) ? static_cast<U64>(static_cast<I64>(whole)) : ~most;
}

PLICA_FN U64 bits_of(Stored type, float value) {
  if (type == kF32) return to_bits(value);
  if (type == kF16) return Float16::nearest(value).bits;
  if (type == kBF16) return BFloat16::nearest(value).bits;
#if !defined(__METAL_VERSION__)
  if (type == kF64) return to_bits(double{value});
#endif
  return nearest_integer(type, value);
}

#if !defined(__METAL_VERSION__)
// Rounds to odd, so that a second rounding to 16 bits acts as the only one.
PLICA_FN float narrowed_to_odd(double x) {
  const auto nearest = static_cast<float>(x);
  const U32 overshoot = abs(static_cast<double>(nearest)) > abs(x) ? 1 : 0;
  const U32 inexact = static_cast<double>(nearest) == x ? 0 : 1;
  return from_bits((to_bits(nearest) - overshoot) | inexact);
}

PLICA_FN U64 bits_of(Stored type, double value) {
  if (type == kF64) return to_bits(value);
  if (type < kF16) return nearest_integer(type, value);
  return bits_of(type, type == kF32 ? static_cast<float>(value) : narrowed_to_odd(value));
}
#endif

// A sum of fewer than 2^31 integers of any width, which cannot overflow.
struct WholeSum {
  I64 high;  // of the terms' upper 32 bits
  U64 low;
  U64 count;

  PLICA_FN void add(Stored type, U64 bits) {
    const U64 term = extended(type, bits);
    high += is_signed(type) ? static_cast<I64>(term) >> 32 : static_cast<I64>(term >> 32);
    low += term & 0xFFFFFFFFU;
    ++count;
  }

  PLICA_FN U64 wrapped() const { return (static_cast<U64>(high) << 32) + low; }

  // Rounded to nearest, with ties to even.
  PLICA_FN U64 mean() const {
    if (count <= 1) return wrapped();
    const auto divisor = static_cast<I64>(count);
    const I64 upper = high == 0 ? 0 : high / divisor - (high % divisor < 0 ? 1 : 0);
    const U64 rest = (static_cast<U64>(high - upper * divisor) << 32) + low;
    const U64 floor = (static_cast<U64>(upper) << 32) + rest / count;
    return floor + (2 * (rest % count) + (floor & 1U) > count ? 1 : 0);
  }
};

}  // namespace grid
}  // namespace plica
