// A lane whose operations are written as Metal text. Running a function's mathematics on it gives
// that function in Metal's dialect, with soft_double.h or pair_arithmetic.h in place of double.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <sstream>

#include "formula/metal/writer.h"
#include "plica/math/catalogue/entry.h"

namespace plica::metal {

template <class T>
bool is_paired() {
  return std::is_same_v<T, double> && Writer::current().in_pairs;
}

template <class T>
std::string type_in_text() {
  if (std::is_integral_v<T>) return sizeof(T) == 1 ? "bool" : sizeof(T) == 4 ? "U32" : "U64";
  return sizeof(T) == 4 ? "float" : is_paired<T>() ? "FloatPair" : "Soft";
}

template <class T>
std::string literal_of(T value) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  if constexpr (std::is_same_v<T, double>) {
    if (is_paired<T>()) {
      // The constants near the ends of double guard against underflow and overflow.
      const bool is_ordinary = std::isfinite(value) && value != 0;
      using Limits = std::numeric_limits<float>;
      const double size = std::clamp<double>(std::abs(value), Limits::min(), Limits::max());
      const double kept = is_ordinary ? std::copysign(size, value) : value;
      const auto high = static_cast<float>(kept);
      const auto low = static_cast<float>(kept - high);
      return "FloatPair{" + literal_of(high) + ", " + literal_of(std::isnormal(low) ? low : 0) +
             "}";
    }
    text << "Soft{0x" << std::hex << math::to_bits(value) << "UL}";
  } else if constexpr (std::is_same_v<T, float>) {
    text.precision(9);
    if (std::isfinite(value)) text << "(" << std::showpoint << value << "F)";
    if (!std::isfinite(value)) text << "from_bits(" << math::to_bits(value) << "U)";
  } else {
    text << type_in_text<T>() << "{" << value << "U}";
  }
  return text.str();
}

template <class T>
struct Symbolic {
  using Test = Symbolic<bool>;

  const Term* term;

  [[gnu::noinline]] Symbolic(T value = {})
      : term(Writer::current().literal(type_in_text<T>(), literal_of(value))) {}

  // Each % in the pattern stands for the next part.
  template <class... Parts>
  [[gnu::noinline]] static Symbolic of(std::string pattern, Parts... parts) {
    for (const Term* part : Terms{parts.term...}) pattern.replace(pattern.find('%'), 1, part->text);
    Symbolic result;
    result.term = Writer::current().step(type_in_text<T>(), pattern);
    return result;
  }

  template <class... Parts>
  static Symbolic by(const char* function, Parts... parts) {
    const char* wide = is_paired<T>() ? "paired_" : "soft_";
    return of(std::string(sizeof(T) == 8 ? wide : "plica::math::").append(function), parts...);
  }

  explicit operator bool() const { return Writer::current().branch(term); }

// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot have them
#define PLICA_OPERATOR(Result, symbol)                                      \
  [[gnu::noinline]] friend Result operator symbol(Symbolic a, Symbolic b) { \
    return Result::of("% " #symbol " %", a, b);                             \
  }
  PLICA_OPERATOR(Symbolic, +)
  PLICA_OPERATOR(Symbolic, -)
  PLICA_OPERATOR(Symbolic, *)
  PLICA_OPERATOR(Symbolic, /)
  PLICA_OPERATOR(Symbolic, &)
  PLICA_OPERATOR(Symbolic, |)
  PLICA_OPERATOR(Symbolic, ^)
  PLICA_OPERATOR(Symbolic, <<)
  PLICA_OPERATOR(Symbolic, >>)
  PLICA_OPERATOR(Symbolic, &&)
  PLICA_OPERATOR(Symbolic, ||)
  PLICA_OPERATOR(Test, <)
  PLICA_OPERATOR(Test, <=)
  PLICA_OPERATOR(Test, ==)
#undef PLICA_OPERATOR
  // NOLINTEND(bugprone-macro-parentheses)

  friend Test operator>(Symbolic a, Symbolic b) { return b < a; }
  friend Test operator>=(Symbolic a, Symbolic b) { return b <= a; }
  friend Test operator!=(Symbolic a, Symbolic b) { return !(a == b); }
  [[gnu::noinline]] friend Symbolic operator!(Symbolic x) { return of("!%", x); }
  [[gnu::noinline]] friend Symbolic operator-(Symbolic x) { return of("-%", x); }
  [[gnu::noinline]] friend Symbolic select(Test test, Symbolic a, Symbolic b) {
    return of("plica::math::select(%, %, %)", test, a, b);
  }
  [[gnu::noinline]] friend Symbolic fma(Symbolic a, Symbolic b, Symbolic c) {
    return by("fma(%, %, %)", a, b, c);
  }
  friend Symbolic abs(Symbolic x) { return by("abs(%)", x); }
  friend Symbolic rint(Symbolic x) { return by("rint(%)", x); }
  friend Symbolic sqrt(Symbolic x) { return by("sqrt(%)", x); }
};

// A guard costs more text than it saves time, because what follows would stand on both its sides.
inline bool any(Symbolic<bool> /*test*/) { return true; }

inline auto to_bits(Symbolic<float> x) { return Symbolic<math::U32>::of("to_bits(%)", x); }
inline auto to_bits(Symbolic<double> x) { return Symbolic<math::U64>::of("%.bits", x); }
inline auto from_bits(Symbolic<math::U32> bits) {
  return Symbolic<float>::of("from_bits(%)", bits);
}
inline auto from_bits(Symbolic<math::U64> bits) { return Symbolic<double>::of("Soft{%}", bits); }

// A pair has no bits to take apart.
inline math::NearOne<Symbolic<double>> near_one(Symbolic<double> x) {
  if (!is_paired<double>()) return math::near_one(x);
  return {Symbolic<double>::by("mantissa(%)", x), Symbolic<double>::by("exponent(%)", x)};
}

inline Symbolic<double> power_of_two(Symbolic<double> k) {
  using F = Symbolic<double>;
  return is_paired<double>() ? F::by("scaled(%, %)", F(1), k) : math::power_of_two(k);
}

inline math::Split<Symbolic<math::U32>> word_product(Symbolic<math::U32> a, Symbolic<math::U32> b) {
  return {Symbolic<math::U32>::of("static_cast<U32>(U64{%} * % >> 32)", a, b), a * b};
}
inline math::Split<Symbolic<math::U64>> word_product(Symbolic<math::U64> a, Symbolic<math::U64> b) {
  const auto whole = (a & 0xFFFFFFFFU) * b;
  return {whole >> 32, whole};
}
inline auto to_real(Symbolic<math::U32> whole) {
  return Symbolic<float>::of("static_cast<float>(%)", whole);
}
inline auto to_real(Symbolic<math::U64> whole) {
  return Symbolic<double>::of("softened(kI64, %)", whole);
}

// These two take a lane, or a struct of nothing but lanes.
template <class... Wholes>
Terms terms_of(const Wholes&... wholes) {
  Terms terms((sizeof(Wholes) + ...) / sizeof(void*));
  auto* next = reinterpret_cast<char*>(terms.data());
  ((std::memcpy(next, static_cast<const void*>(&wholes), sizeof(Wholes)), next += sizeof(Wholes)),
   ...);
  return terms;
}

template <class... Wholes>
void set_terms(const Terms& terms, Wholes&... wholes) {
  const auto* next = reinterpret_cast<const char*>(terms.data());
  ((std::memcpy(static_cast<void*>(&wholes), next, sizeof(Wholes)), next += sizeof(Wholes)), ...);
}

// Calls a routine that stands once in the text.
template <class Result, class... Arguments>
Result outlined(const char* name, Result (*routine)(Arguments...), Arguments... arguments) {
  Result result;
  const auto body = [&](const Terms& parameters) {
    set_terms(parameters, arguments...);
    return terms_of(routine(arguments...));
  };
  const auto* key = reinterpret_cast<const void*>(routine);
  set_terms(Writer::current().call(name, key, terms_of(arguments...), body), result);
  return result;
}

}  // namespace plica::metal

namespace plica::math {

template <class T>
struct Lane<metal::Symbolic<T>> {
  using Scalar = T;
  using Bits = metal::Symbolic<typename Format<T>::Word>;
};

template <>
struct Control<metal::Symbolic<bool>> {
  using Test = metal::Symbolic<bool>;

  template <class State, class Round>
  static void loop(State& state, const Round& round, const metal::Term* guard = nullptr) {
    const auto written = [&](metal::Terms& terms) {
      set_terms(terms, state);
      const Test more = round();
      terms = metal::terms_of(state);
      return more.term;
    };
    set_terms(metal::Writer::current().loop(guard, metal::terms_of(state), written), state);
  }

  // A loop of one round, so that what follows stands only once.
  template <class State, class Body>
  static void branch(Test test, State& state, const Body& body) {
    const auto once = [&] {
      body();
      return Test(false);
    };
    loop(state, once, test.term);
  }
};

}  // namespace plica::math
