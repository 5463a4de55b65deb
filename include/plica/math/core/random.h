// Random numbers that depend on nothing but a key and an element's index.
#pragma once

#include "plica/math/core/exp_log.h"

namespace plica::math {

template <class F>
using BitsOf = typename Lane<F>::Bits;

// A word is the low 32 bits of a lane of either width. The high word of a product has no others.
PLICA_FN Split<U32> word_product(U32 a, U32 b) {
  const U64 whole = U64{a} * b;
  return {static_cast<U32>(whole >> 32), static_cast<U32>(whole)};
}

PLICA_FN Split<U64> word_product(U64 a, U64 b) {
  const Split<U32> whole = word_product(static_cast<U32>(a), static_cast<U32>(b));
  return {whole.high, whole.low};
}

// For numbers below 2^31.
PLICA_FN float to_real(U32 whole) { return static_cast<float>(static_cast<I32>(whole)); }
PLICA_FN double to_real(U64 whole) { return static_cast<I32>(whole); }

template <class T>
struct Block {
  T at[4];
};

// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
template <class W>
PLICA_FN Block<W> philox(Block<W> counter, W first_key, W second_key) {
  PLICA_UNROLL
  for (U32 round = 0; round < 10; ++round) {
    const Split<W> first = word_product(counter.at[0], W(0xD2511F53U));
    const Split<W> second = word_product(counter.at[2], W(0xCD9E8D57U));
    counter = {second.high ^ (counter.at[1] ^ first_key), second.low,
               first.high ^ (counter.at[3] ^ second_key), first.low};
    first_key = first_key + W(0x9E3779B9U);
    second_key = second_key + W(0xBB67AE85U);
  }
  return counter;
}

// An element's own random numbers. Philox's counter is (its index, an attempt, a stream), and each
// variate of a draw takes another stream.
template <class F>
struct Source {
  BitsOf<F> key[2];
  BitsOf<F> index[2];
  BitsOf<F> stream;
  BitsOf<F> attempts;  // after so many rejections, a variate is NaN

  [[nodiscard]] PLICA_FN Source next() const {
    return {{key[0], key[1]}, {index[0], index[1]}, stream + BitsOf<F>(2), attempts};
  }

  [[nodiscard]] PLICA_FN Block<BitsOf<F>> block(BitsOf<F> attempt, U32 half) const {
    return philox<BitsOf<F>>({index[0], index[1], attempt, stream + BitsOf<F>(half)}, key[0],
                             key[1]);
  }
};

template <class F>
PLICA_FN F upper_bits(BitsOf<F> word) {
  if constexpr (kWide<F>) word = word & BitsOf<F>(0xFFFFFFFFU);
  return to_real(word >> 1);
}

// The next 31 bits of four uniforms.
template <class F>
PLICA_WHOLE Block<F> further_bits(Source<F> source, BitsOf<F> attempt) {
  const Block<BitsOf<F>> words = source.block(attempt, 1);
  Block<F> found;
  PLICA_UNROLL
  for (int i = 0; i < 4; ++i) found.at[i] = fma(upper_bits<F>(words.at[i]), F(0x1p-31), F(0x1p-32));
  return found;
}

// Four uniforms from -1 to 1, as small as 2^-63 and never 0. A float is the same number as the
// double, and takes the second half of its bits only if it is below 2^-20.
template <class F>
PLICA_FN Block<F> uniforms(Source<F> source, BitsOf<F> attempt) {
  const Block<BitsOf<F>> words = source.block(attempt, 0);
  Block<F> whole;
  Block<F> found;
  PLICA_UNROLL
  for (int i = 0; i < 4; ++i) {
    whole.at[i] = upper_bits<F>(words.at[i]);
    found.at[i] = fma(whole.at[i], F(0x1p-31F), F(0x1p-32F));
  }
  const F few = kWide<F> ? infinity<F>() : F(0x1p11F);
  when(min(min(whole.at[0], whole.at[1]), min(whole.at[2], whole.at[3])) < few, found, [&] {
    const Block<F> rest = further_bits(source, attempt);
    PLICA_UNROLL
    for (int i = 0; i < 4; ++i)
      found.at[i] =
          select(whole.at[i] < few, (whole.at[i] + rest.at[i]) * F(0x1p-31F), found.at[i]);
  });
  PLICA_UNROLL
  for (int i = 0; i < 4; ++i)
    found.at[i] = from_bits(to_bits(found.at[i]) | words.at[i] << (kWide<F> ? 63 : 31));
  return found;
}

// -log U, where U is u / 2 or 1 + u / 2, so that both its ends have all their digits.
template <class F>
PLICA_FN F exponential_variate(F u) {
  const F half = u * F(0.5F);
  const NearOne<F> parts = near_one(select(u > F(0), half, half + F(1)));
  const F f = select(parts.exponent == F(0), half, parts.mantissa - F(1));
  return -plus_binades(parts.exponent, log1p_nonlinear(f) + f);
}

// By Box and Muller's method. It reaches 9.4 standard deviations.
template <class F>
PLICA_FN F normal_variate(F for_radius, F for_angle, F variance) {
  using Constants = Elementary<ScalarOf<F>>;
  const F r = for_angle * F(0.5F);
  const F sine_over_pi = fma(r * (r * r), Constants::sin_series(r * r), r);
  return sine_over_pi *
         root(exponential_variate(for_radius) * (variance * F(2 * Constants::pi_squared())));
}

}  // namespace plica::math
