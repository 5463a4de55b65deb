// IEEE binary64 in integers, rounded to nearest even. With it Metal has the catalogue's later
// tiers, and gives the CPU's bits there. Part of the shader.
#pragma once

#include "runtime/grid/stored.h"

namespace plica {
namespace grid {

struct Soft {
  U64 bits;
};

constexpr PLICA_CONSTANT U64 kSoftSign = U64{1} << 63;
constexpr PLICA_CONSTANT U64 kSoftInfinity = U64{0x7FF} << 52;

PLICA_FN U64 size_bits(Soft x) { return x.bits & ~kSoftSign; }
PLICA_FN bool is_ordinary(Soft x) { return size_bits(x) - 1 < kSoftInfinity - 1; }

// mantissa 2^exponent, with the mantissa's top bit set.
struct Unpacked {
  U64 mantissa;
  int exponent;
};

PLICA_FN Unpacked unpacked(U64 mantissa, int exponent) {
  const int zeros = leading_zeros(mantissa);
  return {mantissa << zeros, exponent - zeros};
}

// For a format with that many bits of fraction, and `least` as the exponent of its least number.
PLICA_FN Unpacked unpacked(U64 size, int fraction_bits, int least) {
  const int above = max(static_cast<int>(size >> fraction_bits) - 1, 0);
  return unpacked(size - (static_cast<U64>(above) << fraction_bits), least + above);
}

PLICA_FN Unpacked unpacked(Soft x) { return unpacked(size_bits(x), 52, -1074); }

// The lowest bit says whether anything was lost.
PLICA_FN U64 shifted_sticky(U64 word, int count) {
  const U64 kept = count < 64 ? word >> count : 0;
  return kept | (kept << min(count, 63) != word ? 1 : 0);
}

// The reverse of `unpacked`. A carry out of the fraction moves into the exponent.
PLICA_FN U64 rounded_size(Unpacked x, int fraction_bits, int least, U64 infinity) {
  const int above = x.exponent + 63 - fraction_bits - least;
  const U64 guarded = shifted_sticky(x.mantissa, 61 - fraction_bits + max(-above, 0));
  const U64 nearest = (guarded + 1 + (guarded >> 2 & 1U)) >> 2;
  return min(infinity, nearest + (static_cast<U64>(min(max(above, 0), 2047)) << fraction_bits));
}

PLICA_FN Soft rounded(U64 sign, U64 mantissa, int exponent) {
  return {sign | rounded_size(unpacked(mantissa, exponent), 52, -1074, kSoftInfinity)};
}

PLICA_RARE Soft softened(float x) {
  const U64 sign = static_cast<U64>(to_bits(x) >> 31) << 63;
  const U64 size = to_bits(x) & 0x7FFFFFFFU;
  if (size == 0) return {sign};
  if (size >= 0x7F800000U) return {sign | kSoftInfinity | size << 29};
  const Unpacked parts = unpacked(size, 23, -149);
  return rounded(sign, parts.mantissa, parts.exponent);
}

PLICA_RARE Soft softened(Stored type, U64 bits) {
  if (type >= kF16) return softened(real_of<float>(type, bits));
  const U64 whole = extended(type, bits);
  const U64 sign = is_signed(type) ? whole & kSoftSign : 0;
  if (whole == 0) return {0};
  return rounded(sign, sign != 0 ? 0 - whole : whole, 0);
}

PLICA_RARE float narrowed(Soft x) {
  const auto sign = static_cast<U32>(x.bits >> 63 << 31);
  if (size_bits(x) > kSoftInfinity) return not_a_number<float>();
  if (size_bits(x) == 0) return from_bits(sign);
  return from_bits(sign | static_cast<U32>(rounded_size(unpacked(x), 23, -149, 0x7F800000U)));
}

// 1 for an ordinary number, with its sign. The hardware then settles zeros, infinities and NaN.
PLICA_FN float stand_in(Soft x) {
  return narrowed(Soft{is_ordinary(x) ? (x.bits & kSoftSign) | U64{0x3FF} << 52 : x.bits});
}

struct Words {
  U64 high;
  U64 low;
};

PLICA_FN Words shifted_sticky(Words x, int count) {
  if (count == 0) return x;
  if (count < 64) return {x.high >> count, x.high << (64 - count) | shifted_sticky(x.low, count)};
  return {0, shifted_sticky(x.high, count - 64) | (x.low != 0 ? 1 : 0)};
}

PLICA_FN Words negated(Words x) { return {~x.high + (x.low == 0 ? 1 : 0), 0 - x.low}; }

PLICA_RARE Soft soft_fma(Soft a, Soft b, Soft c) {
  if (!is_ordinary(a) || !is_ordinary(b) || size_bits(c) >= kSoftInfinity) {
    const float rough = fma(stand_in(a), stand_in(b), stand_in(c));
    return select(abs(rough) == 1, c, softened(rough));
  }
  // Both terms stay below 2^126, so that their sum has room for a sign.
  const Unpacked first = unpacked(a);
  const Unpacked second = unpacked(b);
  Words sum = {high_product(first.mantissa >> 2, second.mantissa),
               (first.mantissa >> 2) * second.mantissa};
  int exponent = first.exponent + 2 + second.exponent;
  U64 sign = (a.bits ^ b.bits) & kSoftSign;
  if (size_bits(c) != 0) {
    const Unpacked third = unpacked(c);
    const int lead = third.exponent - 62 - exponent;
    Words term = shifted_sticky(Words{third.mantissa >> 2, 0}, max(-lead, 0));
    if (sign != (c.bits & kSoftSign)) term = negated(term);
    sum = shifted_sticky(sum, max(lead, 0));
    exponent += max(lead, 0);
    sum = {sum.high + term.high + (sum.low + term.low < sum.low ? 1 : 0), sum.low + term.low};
    if (sum.high >= kSoftSign) {
      sum = negated(sum);
      sign ^= kSoftSign;
    }
    if ((sum.high | sum.low) == 0) return {0};
  }
  const int excess = sum.high == 0 ? 0 : 64 - leading_zeros(sum.high);
  return rounded(sign, shifted_sticky(sum, excess).low, exponent + excess);
}

PLICA_FN Soft operator-(Soft x) { return {x.bits ^ kSoftSign}; }
PLICA_FN Soft operator+(Soft a, Soft b) { return soft_fma(a, Soft{U64{0x3FF} << 52}, b); }
PLICA_FN Soft operator-(Soft a, Soft b) { return a + -b; }
PLICA_FN Soft operator*(Soft a, Soft b) { return soft_fma(a, b, Soft{kSoftSign}); }

PLICA_RARE Soft operator/(Soft a, Soft b) {
  if (!is_ordinary(a) || !is_ordinary(b)) return softened(stand_in(a) / stand_in(b));
  const Unpacked above = unpacked(a);
  const Unpacked below = unpacked(b);
  const U64 divisor = below.mantissa >> 11;
  U64 rest = above.mantissa >> 11;
  U64 digits = 0;
  PLICA_NO_UNROLL
  for (int i = 0; i < 6; ++i) {
    const U64 digit = (rest << 10) / divisor;
    rest = (rest << 10) - digit * divisor;
    digits = (digits << 10) + digit;
  }
  return rounded((a.bits ^ b.bits) & kSoftSign, digits | (rest != 0 ? 1 : 0),
                 above.exponent - below.exponent - 60);
}

PLICA_RARE Soft soft_sqrt(Soft x) {
  if (!is_ordinary(x) || x.bits >= kSoftSign) return softened(sqrt(stand_in(x)));
  const Unpacked parts = unpacked(x);
  const int odd = parts.exponent & 1;
  U64 unread = parts.mantissa >> odd;
  U64 rest = 0;
  U64 digits = 0;
  PLICA_NO_UNROLL
  for (int i = 0; i < 58; ++i, unread <<= 2) {
    rest = rest << 2 | unread >> 62;
    const U64 trial = digits << 2 | 1U;
    digits = digits << 1 | (rest >= trial ? 1 : 0);
    if (rest >= trial) rest -= trial;
  }
  return rounded(0, digits | (rest != 0 ? 1 : 0), (parts.exponent + odd) / 2 - 26);
}

PLICA_RARE Soft soft_rint(Soft x) {
  const Soft whole = {U64{0x3FF + 52} << 52};
  if (size_bits(x) >= whole.bits) return x;
  return {((Soft{size_bits(x)} + whole) - whole).bits | (x.bits & kSoftSign)};
}

PLICA_FN Soft soft_abs(Soft x) { return {size_bits(x)}; }

PLICA_FN I64 rank_of(Soft x) {
  return x.bits >= kSoftSign ? -static_cast<I64>(size_bits(x)) : static_cast<I64>(x.bits);
}

PLICA_FN bool are_ordered(Soft a, Soft b) {
  return max(size_bits(a), size_bits(b)) <= kSoftInfinity;
}
PLICA_RARE bool operator<(Soft a, Soft b) { return are_ordered(a, b) && rank_of(a) < rank_of(b); }
PLICA_RARE bool operator<=(Soft a, Soft b) { return are_ordered(a, b) && rank_of(a) <= rank_of(b); }
PLICA_RARE bool operator==(Soft a, Soft b) { return are_ordered(a, b) && rank_of(a) == rank_of(b); }

}  // namespace grid
}  // namespace plica
