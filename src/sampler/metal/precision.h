// The samplers' Wide on Metal. Part of the shader.
#pragma once

#include "formula/metal/soft_double.h"
#include "sampler/threads.h"

namespace plica {
namespace grid {

template <>
struct Precision<Soft> {
  static PLICA_FN Soft read(Stored type, U64 bits) { return softened(type, bits); }
  static PLICA_FN Soft number(U64 bits, float /*high*/) { return {bits}; }
  static PLICA_FN Soft of(float x) { return softened(x); }

  // An integer is cut towards 0, and anything past 2^63 gives -1.
  static PLICA_RARE U64 bits(Stored type, Soft x) {
    if (type >= kF16) return bits_of(type, narrowed(x));
    if (size_bits(x) == 0) return 0;
    const Unpacked parts = unpacked(x);
    if (x.bits >= kSoftSign || parts.exponent >= 0) return ~U64{0};
    return parts.exponent > -64 ? parts.mantissa >> -parts.exponent : 0;
  }
};

}  // namespace grid
}  // namespace plica
