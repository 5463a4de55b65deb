// The routines that stand once in the text. Any other is written out wherever it is used, and if it
// branches, so is all that follows it on each side.
#pragma once

#include "entries.h"
#include "metal/written.h"

namespace plica::metal {

#define PLICA_OUTLINE_1(name, Kind)                    \
  template <class T>                                   \
  auto name(Kind a) {                                  \
    return outlined(#name, math::name<Written<T>>, a); \
  }
#define PLICA_OUTLINE_2(name, Kind)                       \
  template <class T>                                      \
  auto name(Kind a, Kind b) {                             \
    return outlined(#name, math::name<Written<T>>, a, b); \
  }
#define PLICA_OUTLINE_3(name, Kind)                          \
  template <class T>                                         \
  auto name(Kind a, Kind b, Kind c) {                        \
    return outlined(#name, math::name<Written<T>>, a, b, c); \
  }

// It has two forms, so the one meant is spelled out.
template <class T>
auto log1p(Written<T> u, Written<T> one_plus_u) {
  math::Log1p<Written<T>> (*routine)(Written<T>, Written<T>) = math::log1p;
  return outlined("log1p", routine, u, one_plus_u);
}

template <class T>
using WrittenPair = math::DoublePair<Written<T>>;

PLICA_OUTLINE_1(log, Written<T>)
PLICA_OUTLINE_1(exponential, Written<T>)
PLICA_OUTLINE_1(lgamma_remainder, Written<T>)
PLICA_OUTLINE_1(digamma_remainder, Written<T>)
PLICA_OUTLINE_1(log_abs_sin_pi, Written<T>)
PLICA_OUTLINE_1(gamma_parts, Written<T>)
PLICA_OUTLINE_1(pair_log, WrittenPair<T>)
PLICA_OUTLINE_1(pair_lgamma, WrittenPair<T>)
PLICA_OUTLINE_1(pair_reduced_lgamma, WrittenPair<T>)
PLICA_OUTLINE_2(scaled, Written<T>)
PLICA_OUTLINE_2(lgamma_remainder_slope, Written<T>)
PLICA_OUTLINE_2(digamma_difference, Written<T>)
PLICA_OUTLINE_2(digamma_reflection, Written<T>)
PLICA_OUTLINE_2(shifted_lgamma_rise, Written<T>)
PLICA_OUTLINE_2(log1p_of_ratio, Written<T>)
PLICA_OUTLINE_2(lgamma_rise, Written<T>)
PLICA_OUTLINE_2(lbeta_of_positive, Written<T>)
PLICA_OUTLINE_2(pair_plus, WrittenPair<T>)
PLICA_OUTLINE_2(pair_times, WrittenPair<T>)
PLICA_OUTLINE_2(pair_over, WrittenPair<T>)
PLICA_OUTLINE_2(pair_xlogy, WrittenPair<T>)
PLICA_OUTLINE_2(pair_deviance, WrittenPair<T>)
PLICA_OUTLINE_2(pair_lgamma_rise, WrittenPair<T>)
PLICA_OUTLINE_3(pair_gamma_terms, WrittenPair<T>)
PLICA_OUTLINE_3(digamma_remainder_fall, Written<T>)
PLICA_OUTLINE_3(trigamma_less_inverse_fall, Written<T>)
PLICA_OUTLINE_2(long_log, Written<T>)
PLICA_OUTLINE_3(gamma_tail, Written<T>)
PLICA_OUTLINE_3(lgamma_second_difference, Written<T>)

template <class T>
using WrittenDual = math::Dual<Written<T>>;

template <class T>
auto gamma_tail(WrittenDual<T> a, WrittenDual<T> x, WrittenDual<T> tolerance) {
  return outlined("gamma_tail", math::gamma_tail<WrittenDual<T>>, a, x, tolerance);
}

template <class T>
auto beta_tail(Written<T> a, Written<T> b, Written<T> x, Written<T> tolerance) {
  return outlined("beta_tail", math::beta_tail<Written<T>>, a, b, x, tolerance);
}

template <class T>
auto beta_tail(WrittenDual<T> a, WrittenDual<T> b, WrittenDual<T> x, WrittenDual<T> tolerance) {
  return outlined("beta_tail", math::beta_tail<WrittenDual<T>>, a, b, x, tolerance);
}

template <class Family, class T>
auto solve_quantile(Written<T> a, Written<T> b, math::Chances<Written<T>> chances,
                    Written<T> tolerance) {
  return outlined("quantile", math::solve_quantile<Family, Written<T>>, a, b, chances, tolerance);
}

#undef PLICA_OUTLINE_1
#undef PLICA_OUTLINE_2
#undef PLICA_OUTLINE_3

}  // namespace plica::metal
