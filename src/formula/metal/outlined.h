// The routines that stand once in the text. Any other is written out wherever it is used, and if it
// branches, so is all that follows it on each side.
#pragma once

#include "formula/metal/symbolic.h"
#include "plica/math/catalogue/entries.h"

namespace plica::metal {

#define PLICA_OUTLINE_1(name, Kind)                     \
  template <class T>                                    \
  auto name(Kind a) {                                   \
    return outlined(#name, math::name<Symbolic<T>>, a); \
  }
#define PLICA_OUTLINE_2(name, Kind)                        \
  template <class T>                                       \
  auto name(Kind a, Kind b) {                              \
    return outlined(#name, math::name<Symbolic<T>>, a, b); \
  }
#define PLICA_OUTLINE_3(name, Kind)                           \
  template <class T>                                          \
  auto name(Kind a, Kind b, Kind c) {                         \
    return outlined(#name, math::name<Symbolic<T>>, a, b, c); \
  }

// These have two forms, so the one meant is spelled out.
template <class T>
auto log1p(Symbolic<T> u, Symbolic<T> one_plus_u) {
  math::Log1p<Symbolic<T>> (*routine)(Symbolic<T>, Symbolic<T>) = math::log1p;
  return outlined("log1p", routine, u, one_plus_u);
}

template <class T>
auto long_log(Symbolic<T> above, Symbolic<T> below) {
  math::Split<Symbolic<T>> (*routine)(Symbolic<T>, Symbolic<T>) = math::long_log;
  return outlined("long_log", routine, above, below);
}

template <class T>
auto scaled(Symbolic<T> x, Symbolic<T> k) {
  if (is_paired<T>()) return Symbolic<T>::by("scaled(%, %)", x, k);
  return outlined("scaled", math::scaled<Symbolic<T>>, x, k);
}

inline Symbolic<double> binade(Symbolic<double> x) {
  return is_paired<double>() ? Symbolic<double>::by("binade(%)", x) : math::binade(x);
}

template <class T>
using SymbolicPair = math::DoublePair<Symbolic<T>>;

PLICA_OUTLINE_1(log, Symbolic<T>)
PLICA_OUTLINE_1(exponential, Symbolic<T>)
PLICA_OUTLINE_1(lgamma_remainder, Symbolic<T>)
PLICA_OUTLINE_1(digamma_remainder, Symbolic<T>)
PLICA_OUTLINE_1(log_abs_sin_pi, Symbolic<T>)
PLICA_OUTLINE_1(gamma_parts, Symbolic<T>)
PLICA_OUTLINE_1(pair_log, SymbolicPair<T>)
PLICA_OUTLINE_1(pair_lgamma, SymbolicPair<T>)
PLICA_OUTLINE_1(pair_reduced_lgamma, SymbolicPair<T>)
PLICA_OUTLINE_2(lgamma_remainder_slope, Symbolic<T>)
PLICA_OUTLINE_2(digamma_difference, Symbolic<T>)
PLICA_OUTLINE_2(digamma_reflection, Symbolic<T>)
PLICA_OUTLINE_2(shifted_lgamma_rise, Symbolic<T>)
PLICA_OUTLINE_2(log1p_of_ratio, Symbolic<T>)
PLICA_OUTLINE_2(lgamma_rise, Symbolic<T>)
PLICA_OUTLINE_2(lbeta_of_positive, Symbolic<T>)
PLICA_OUTLINE_2(pair_plus, SymbolicPair<T>)
PLICA_OUTLINE_2(pair_times, SymbolicPair<T>)
PLICA_OUTLINE_2(pair_over, SymbolicPair<T>)
PLICA_OUTLINE_2(pair_xlogy, SymbolicPair<T>)
PLICA_OUTLINE_2(pair_deviance, SymbolicPair<T>)
PLICA_OUTLINE_2(pair_lgamma_rise, SymbolicPair<T>)
PLICA_OUTLINE_3(pair_gamma_terms, SymbolicPair<T>)
PLICA_OUTLINE_3(digamma_remainder_fall, Symbolic<T>)
PLICA_OUTLINE_3(trigamma_less_inverse_fall, Symbolic<T>)
PLICA_OUTLINE_3(gamma_tail, Symbolic<T>)
PLICA_OUTLINE_3(lgamma_second_difference, Symbolic<T>)

template <class T>
using SymbolicDual = math::Dual<Symbolic<T>>;

template <class T>
auto gamma_tail(SymbolicDual<T> a, SymbolicDual<T> x, SymbolicDual<T> tolerance) {
  return outlined("gamma_tail", math::gamma_tail<SymbolicDual<T>>, a, x, tolerance);
}

template <class T>
auto beta_tail(Symbolic<T> a, Symbolic<T> b, Symbolic<T> x, Symbolic<T> tolerance) {
  return outlined("beta_tail", math::beta_tail<Symbolic<T>>, a, b, x, tolerance);
}

template <class T>
auto beta_tail(SymbolicDual<T> a, SymbolicDual<T> b, SymbolicDual<T> x, SymbolicDual<T> tolerance) {
  return outlined("beta_tail", math::beta_tail<SymbolicDual<T>>, a, b, x, tolerance);
}

template <class Family, class T>
auto solve_quantile(Symbolic<T> a, Symbolic<T> b, math::Chances<Symbolic<T>> chances,
                    Symbolic<T> tolerance) {
  using F = Symbolic<T>;
  math::Solution<F> (*routine)(F, F, math::Chances<F>, F) = math::solve_quantile<Family>;
  return outlined("quantile", routine, a, b, chances, tolerance);
}

template <class F>
  requires std::same_as<decltype(F(0) < F(0)), Symbolic<bool>>
auto moved_beyond(math::Tail<F> tail, F shape, F beyond) {
  return outlined("moved_beyond", math::moved_beyond<F>, tail, shape, beyond);
}

template <class Family, class T>
auto tail_slopes(math::Split<Symbolic<T>> shapes, math::Point<Symbolic<T>> at,
                 math::Split<Symbolic<T>> wanted, Symbolic<T> tolerance) {
  return outlined("tail_slopes", math::tail_slopes<Family, Symbolic<T>>, shapes, at, wanted,
                  tolerance);
}

template <class Family, class T>
auto solve_count(math::CountSearch<Symbolic<T>> search, math::Point<Symbolic<T>> at,
                 math::Chances<Symbolic<T>> logs, Symbolic<T> tolerance) {
  return outlined("solve_count", math::solve_count<Family, Symbolic<T>>, search, at, logs,
                  tolerance);
}

template <class T>
auto inflated(Symbolic<T> inner, Symbolic<T> shrinking, Symbolic<T> logit,
              math::Chances<Symbolic<T>> extra, math::Asked<Symbolic<T>> asked) {
  return outlined("inflated", math::inflated<Symbolic<T>>, inner, shrinking, logit, extra, asked);
}

template <class T>
using SymbolicSource = math::Source<Symbolic<T>>;

template <class T>
auto further_bits(SymbolicSource<T> source, math::BitsOf<Symbolic<T>> attempt) {
  return outlined("further_bits", math::further_bits<Symbolic<T>>, source, attempt);
}

template <class T>
auto uniforms(SymbolicSource<T> source, math::BitsOf<Symbolic<T>> attempt) {
  return outlined("uniforms", math::uniforms<Symbolic<T>>, source, attempt);
}

template <class T>
auto gamma_variate(Symbolic<T> a, SymbolicSource<T> source) {
  return outlined("gamma_variate", math::gamma_variate<Symbolic<T>>, a, source);
}

template <class T>
auto gamma_log_derivative(Symbolic<T> a, math::GammaVariate<Symbolic<T>> draw) {
  return outlined("gamma_log_derivative", math::gamma_log_derivative<Symbolic<T>>, a, draw);
}

template <class T>
auto poisson_variate(Symbolic<T> mean, SymbolicSource<T> source) {
  return outlined("poisson_variate", math::poisson_variate<Symbolic<T>>, mean, source);
}

template <class T>
auto binomial_variate(Symbolic<T> n, math::Chances<Symbolic<T>> chances, SymbolicSource<T> source) {
  return outlined("binomial_variate", math::binomial_variate<Symbolic<T>>, n, chances, source);
}

#undef PLICA_OUTLINE_1
#undef PLICA_OUTLINE_2
#undef PLICA_OUTLINE_3

}  // namespace plica::metal
