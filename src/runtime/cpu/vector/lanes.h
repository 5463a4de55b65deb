// The vocabulary of plica/math/core/lane.h, for vectors.
#pragma once

#include <array>
#include <bit>
#include <cstring>
#include <type_traits>

#include "plica/math/core/pair_sum.h"
#include "plica/math/core/polynomial.h"
#include "runtime/cpu/vector/intrinsics.h"

namespace plica::cpu {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): each instruction set needs its own

#if defined(PLICA_SET_scalar)

template <class T>
using Lanes = T;

template <class T>
constexpr int kLaneCount = 1;

template <class T, class Stored>
PLICA_FN T load(const Stored* from) {
  return *from;
}

template <class T, class Stored>
PLICA_FN void store(Stored* to, T value) {
  *to = static_cast<Stored>(value);
}

PLICA_FN math::U64 lanes_set(bool mask) { return mask ? 1 : 0; }

#else

// Two registers at a time, so that their chains of dependent operations overlap. A file may ask for
// one, which is then both the first part and the last.
#if !defined(PLICA_PARTS)
#define PLICA_PARTS 2
#endif
constexpr int kParts = PLICA_PARTS;
constexpr int kLastPart = kParts - 1;

// Written out, because a loop keeps every lane in memory through the compiler's first passes.
#define PLICA_PART(index, ...)    \
  {                               \
    constexpr int i = index;      \
    result.part[i] = __VA_ARGS__; \
  }
#define PLICA_EACH_PART(Result, ...) \
  Result result;                     \
  PLICA_PART(0, __VA_ARGS__)         \
  PLICA_PART(kLastPart, __VA_ARGS__) \
  return result

template <class T>
using WordOf = std::conditional_t<sizeof(T) == 4, math::U32, math::U64>;

template <class Word>
struct Mask {
  intrinsics::Vector<std::make_signed_t<Word>> part[kParts];

  friend PLICA_FN Mask operator&&(Mask a, Mask b) { PLICA_EACH_PART(Mask, a.part[i] & b.part[i]); }
  friend PLICA_FN Mask operator||(Mask a, Mask b) { PLICA_EACH_PART(Mask, a.part[i] | b.part[i]); }
  friend PLICA_FN Mask operator!(Mask a) { PLICA_EACH_PART(Mask, ~a.part[i]); }
};

template <class T>
struct Lanes {
  using Native = intrinsics::Vector<T>;
  using Test = Mask<WordOf<T>>;

  Native part[kParts];

  Lanes() = default;
  PLICA_FN explicit Lanes(T value) {
    part[0] = value - Native{};
    part[kLastPart] = part[0];
  }

  friend PLICA_FN Lanes operator-(Lanes a) { PLICA_EACH_PART(Lanes, -a.part[i]); }
  friend PLICA_FN Lanes operator+(Lanes a, Lanes b) {
    PLICA_EACH_PART(Lanes, a.part[i] + b.part[i]);
  }
  friend PLICA_FN Lanes operator-(Lanes a, Lanes b) {
    PLICA_EACH_PART(Lanes, a.part[i] - b.part[i]);
  }
  friend PLICA_FN Lanes operator*(Lanes a, Lanes b) {
    PLICA_EACH_PART(Lanes, a.part[i] * b.part[i]);
  }
  friend PLICA_FN Lanes operator/(Lanes a, Lanes b) {
    PLICA_EACH_PART(Lanes, a.part[i] / b.part[i]);
  }
  friend PLICA_FN Lanes operator&(Lanes a, Lanes b) {
    PLICA_EACH_PART(Lanes, a.part[i] & b.part[i]);
  }
  friend PLICA_FN Lanes operator|(Lanes a, Lanes b) {
    PLICA_EACH_PART(Lanes, a.part[i] | b.part[i]);
  }
  friend PLICA_FN Lanes operator^(Lanes a, Lanes b) {
    PLICA_EACH_PART(Lanes, a.part[i] ^ b.part[i]);
  }
  friend PLICA_FN Lanes operator<<(Lanes a, int by) { PLICA_EACH_PART(Lanes, a.part[i] << by); }
  friend PLICA_FN Lanes operator>>(Lanes a, int by) { PLICA_EACH_PART(Lanes, a.part[i] >> by); }
  friend PLICA_FN Test operator<(Lanes a, Lanes b) { PLICA_EACH_PART(Test, a.part[i] < b.part[i]); }
  friend PLICA_FN Test operator>(Lanes a, Lanes b) { return b < a; }
  friend PLICA_FN Test operator>=(Lanes a, Lanes b) {
    PLICA_EACH_PART(Test, a.part[i] >= b.part[i]);
  }
  friend PLICA_FN Test operator<=(Lanes a, Lanes b) { return b >= a; }
  friend PLICA_FN Test operator!=(Lanes a, Lanes b) { return !(a == b); }
  friend PLICA_FN Test operator==(Lanes a, Lanes b) {
    PLICA_EACH_PART(Test, a.part[i] == b.part[i]);
  }

  friend PLICA_FN Lanes select(Test test, Lanes a, Lanes b) {
    PLICA_EACH_PART(Lanes, test.part[i] ? a.part[i] : b.part[i]);
  }
  friend PLICA_FN Lanes fma(Lanes a, Lanes b, Lanes c) {
    PLICA_EACH_PART(Lanes, intrinsics::fma(a.part[i], b.part[i], c.part[i]));
  }
  friend PLICA_FN Lanes sqrt(Lanes x) { PLICA_EACH_PART(Lanes, intrinsics::sqrt(x.part[i])); }
  friend PLICA_FN Lanes rint(Lanes x) { PLICA_EACH_PART(Lanes, intrinsics::rint(x.part[i])); }
};

template <class T>
constexpr int kLanesPerPart = intrinsics::kBytes / sizeof(T);

template <class T>
constexpr int kLaneCount = kParts * kLanesPerPart<T>;

template <class To, class From>
PLICA_FN Lanes<To> reinterpreted(Lanes<From> from) {
  PLICA_EACH_PART(Lanes<To>, reinterpret_cast<intrinsics::Vector<To>>(from.part[i]));
}

template <class T>
PLICA_FN Lanes<WordOf<T>> to_bits(Lanes<T> x) {
  return reinterpreted<WordOf<T>>(x);
}

template <class Word>
PLICA_FN auto from_bits(Lanes<Word> bits) {
  return reinterpreted<std::conditional_t<sizeof(Word) == 4, float, double>>(bits);
}

template <class T>
PLICA_FN Lanes<T> abs(Lanes<T> x) {
  return from_bits(to_bits(x) & Lanes<WordOf<T>>(~WordOf<T>{0} >> 1));
}

// These two are as in plica/math/core/random.h.
template <class Word>
PLICA_FN math::Split<Lanes<Word>> word_product(Lanes<Word> a, Lanes<Word> b) {
  math::Split<Lanes<Word>> product;
  intrinsics::word_product(a.part[0], b.part[0], product.high.part[0], product.low.part[0]);
  intrinsics::word_product(a.part[kLastPart], b.part[kLastPart], product.high.part[kLastPart],
                           product.low.part[kLastPart]);
  return product;
}

PLICA_FN Lanes<float> to_real(Lanes<math::U32> whole) {
  PLICA_EACH_PART(Lanes<float>, __builtin_convertvector(
                                    reinterpret_cast<intrinsics::Vector<math::I32>>(whole.part[i]),
                                    intrinsics::F32));
}

PLICA_FN Lanes<double> to_real(Lanes<math::U64> whole) {
  const Lanes<double> shift(0x1p52);
  return from_bits(whole | to_bits(shift)) - shift;
}

// One bit for each lane.
template <class Word>
PLICA_FN math::U64 lanes_set(Mask<Word> mask) {
  using Part = intrinsics::Vector<Word>;
  return intrinsics::sign_bits(reinterpret_cast<Part>(mask.part[0])) |
         math::U64{intrinsics::sign_bits(reinterpret_cast<Part>(mask.part[kLastPart]))}
             << (kLastPart * kLanesPerPart<Word>);
}

template <class Word>
PLICA_FN bool any(Mask<Word> mask) {
  return intrinsics::sign_bits(
             reinterpret_cast<intrinsics::Vector<Word>>(mask.part[0] | mask.part[kLastPart])) != 0;
}

// Loads and stores convert between the lanes' type and the stored one.
template <class T, class Stored>
PLICA_FN Lanes<T> load(const Stored* from) {
  Lanes<T> result;
  for (int i = 0; i < kParts; ++i) {
    intrinsics::Vector<Stored, kLanesPerPart<T> * sizeof(Stored)> stored;
    std::memcpy(&stored, from + i * kLanesPerPart<T>, sizeof stored);
    result.part[i] = __builtin_convertvector(stored, intrinsics::Vector<T>);
  }
  return result;
}

template <class T, class Stored>
PLICA_FN void store(Stored* to, Lanes<T> value) {
  using Narrow = intrinsics::Vector<Stored, kLanesPerPart<T> * sizeof(Stored)>;
  for (int i = 0; i < kParts; ++i) {
    const Narrow stored = __builtin_convertvector(value.part[i], Narrow);
    std::memcpy(to + i * kLanesPerPart<T>, &stored, sizeof stored);
  }
}

// A table of pieces, one row after another. A row is filled up to a power of two.
template <class Table>
constexpr int kRowShift = std::bit_width(Table::kColumns - 1U);

template <class T, class Table>
alignas(64) constexpr auto kRows = [] {
  std::array<T, math::kPieceCount << kRowShift<Table>> rows{};
  for (int row = 0; row < math::kPieceCount; ++row) {
    for (int i = 0; i < Table::kColumns; ++i)
      rows[(row << kRowShift<Table>)+i] = Table::column(i)[row];
  }
  return rows;
}();

#undef PLICA_PART
#undef PLICA_EACH_PART
#endif

}  // namespace
}  // namespace plica::cpu

#if !defined(PLICA_SET_scalar)
namespace plica::math {

template <class T>
struct Lane<cpu::Lanes<T>> {
  using Scalar = T;
  using Bits = cpu::Lanes<cpu::WordOf<T>>;
};

template <class T>
struct PieceReader<cpu::Lanes<T>> {
  template <class Table>
  static PLICA_FN FourColumns<cpu::Lanes<T>> read(cpu::Lanes<cpu::WordOf<T>> piece,
                                                  int first_column) {
    FourColumns<cpu::Lanes<T>> result;
    PLICA_UNROLL
    for (int i = 0; i < cpu::kParts; ++i) {
      cpu::intrinsics::Vector<T> columns[4] = {};
#if defined(PLICA_SET_avx512)
      for (int c = 0; c < 4 && first_column + c < Table::kColumns; ++c) {
        columns[c] = cpu::intrinsics::look_up(Table::column(first_column + c), piece.part[i]);
      }
#else
      cpu::intrinsics::look_up_four(&cpu::kRows<T, Table>[first_column],
                                    piece.part[i] << cpu::kRowShift<Table>, columns);
#endif
      for (int c = 0; c < 4; ++c) result.at[c].part[i] = columns[c];
    }
    return result;
  }
};

}  // namespace plica::math
#endif
