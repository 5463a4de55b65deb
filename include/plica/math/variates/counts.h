// Draws of the Poisson and binomial distributions: by inversion below a mean of 10, and from there
// by transformed rejection. The binomial's chance p is the smaller one, and Poisson's is 0.
#pragma once

#include "plica/math/catalogue/sampler.h"
#include "plica/math/distributions/deviance.h"

namespace plica::math {

inline constexpr float kLeastMeanToReject = 10;
// A float then finds a count's place to 1e-4 of a step.
inline constexpr float kMostMeanInFloat = 0x1p16F;

template <class F>
struct PoissonTerms {
  F mean;

  [[nodiscard]] PLICA_FN F chance() const { return F(0); }
  [[nodiscard]] PLICA_FN F mean_beyond(F whole) const { return mean - whole; }
  [[nodiscard]] PLICA_FN F log_of_none() const { return -mean; }
  // (k + 1) P(k + 1) / P(k)
  [[nodiscard]] PLICA_FN F growth(F /*k*/) const { return mean; }

  // Whether k can occur, and has a probability of at least `height`. `shortfall` is mean - k.
  [[nodiscard]] PLICA_FN auto reaches(F k, F shortfall, F height) const {
    const F over_spread = root(k + F(1)) * F(SeriesOf<F>::root_two_pi());
    return k >= F(0) &&
           log(height * over_spread) <= Deviation<F>(k, mean, shortfall - F(1)).log_term().value;
  }
};

template <class F>
struct BinomialTerms {
  F mean;
  F n;
  Chances<F> chances;
  F odds;

  [[nodiscard]] PLICA_FN F chance() const { return chances.p; }
  [[nodiscard]] PLICA_FN F mean_beyond(F whole) const { return fma(n, chances.p, -whole); }
  [[nodiscard]] PLICA_FN F log_of_none() const { return n * log1p(-chances.p, chances.q).value; }
  [[nodiscard]] PLICA_FN F growth(F k) const { return (n - k) * odds; }

  [[nodiscard]] PLICA_FN auto reaches(F k, F shortfall, F height) const {
    const Trials<F> trials(k, n - k, chances, shortfall);
    return k >= F(0) && k <= n &&
           log(quotient(height, trials.spread())) <= trials.log_terms().value;
  }
};

// The first count whose CDF reaches |u|. In double the search ends where the probabilities fall
// below 2^-64. In float it gives NaN if u is within the CDF's error of a step, or far in the tail.
template <class F, class Terms, class Test>
PLICA_FN F count_by_inversion(const Terms& law, F u, Test wanted) {
  const F none = exp(law.log_of_none());
  struct {
    F term;
    F left;
    F nearest;
    F count;
  } at = {none, select(wanted, abs(u) - none, F(-1)), abs(abs(u) - none), F(0)};
  if constexpr (kWide<F>) {
    iterate(at, [&] {
      at.term = at.term * (law.growth(at.count) / (at.count + F(1)));
      const auto goes_on = at.left > F(0) && at.term > F(0x1p-64F);
      at.count = select(goes_on, at.count + F(1), at.count);
      at.left = select(goes_on, at.left - at.term, F(-1));
      return at.left > F(0);
    });
    return at.count;
  } else {
    // Written out, so that each divisor is a constant.
    PLICA_UNROLL
    for (int first = 0; first < 24; first += 4) {
      when(at.left > F(0), at, [&] {
        PLICA_UNROLL
        for (int k = first; k < first + 4; ++k) {
          at.term = at.term * (law.growth(F(k)) * F(1.0F / static_cast<float>(k + 1)));
          at.count = select(at.left > F(0), F(k + 1), at.count);
          at.left = at.left - at.term;
          at.nearest = min(at.nearest, abs(at.left));
        }
      });
    }
    return nan_unless(at.left < F(0) && at.nearest > F(0x1p-17F), at.count);
  }
}

// A candidate lies at the mean + 1/2 + (2 a / e + b) (1/2 - e), on either side, for a uniform e
// below 1/2 (Hormann, "The generation of binomial random variates", 1993). `area` times that
// density lies above every probability, as tests/cpp/samplers_test.cpp checks.
template <class F>
struct Hat {
  F b;
  F a;
  F area;

  PLICA_FN Hat(F mean, F chance)
      : b(fma(root(fma(-mean, chance, mean)), F(2.53), F(1.15))),
        a(fma(b, F(0.0248), fma(chance, F(0.01), F(-0.0873)))),
        area(fma(F(1.8), inverse(b), F(1.135))) {}

  [[nodiscard]] PLICA_FN F distance(F e) const { return (quotient(a + a, e) + b) * (F(0.5F) - e); }
  [[nodiscard]] PLICA_FN F height(F e) const { return quotient(area * (e * e), fma(b, e * e, a)); }
};

// Each block of uniforms serves two attempts.
template <class F, class Terms, class Test>
PLICA_FN F count_by_rejection(const Terms& law, Source<F> source, Block<F> first, Test wanted) {
  const Hat<F> hat(law.mean, law.chance());
  const F whole = rint(law.mean);
  const F beyond = law.mean_beyond(whole);
  struct {
    BitsOf<F> attempt;
    Block<F> u;
    F count;
  } at = {BitsOf<F>(0), first, nan_unless(!wanted, F(0))};
  iterate(at, [&] {
    const F e = abs(at.u.at[0]) * F(0.5F);
    const F distance = hat.distance(e);
    const F steps = rint(select(at.u.at[0] < F(0), -distance, distance) + beyond);
    const auto accepts =
        law.reaches(whole + steps, beyond - steps, hat.height(e) * abs(at.u.at[1]));
    at = {at.attempt + BitsOf<F>(1),
          {at.u.at[2], at.u.at[3], F(0), F(0)},
          select(isnan(at.count) && accepts, whole + steps, at.count)};
    const auto goes_on = isnan(at.count) && at.attempt < source.attempts;
    when(goes_on && at.u.at[0] == F(0), at.u, [&] { at.u = uniforms(source, at.attempt); });
    return goes_on;
  });
  return at.count;
}

template <class F, class Terms>
PLICA_FN F count_variate(const Terms& law, Source<F> source) {
  const Block<F> u = uniforms(source, BitsOf<F>(0));
  const auto is_small = law.mean < F(kLeastMeanToReject);
  // In double, a mean past this is its own draw to the last bit.
  const auto is_large = !is_small && law.mean <= F(kWide<F> ? 0x1p120 : kMostMeanInFloat);
  F count = kWide<F> ? law.mean : F(not_a_number<ScalarOf<F>>());
  when(is_small, count,
       [&] { count = select(is_small, count_by_inversion(law, u.at[0], is_small), count); });
  when(is_large, count,
       [&] { count = select(is_large, count_by_rejection(law, source, u, is_large), count); });
  return count;
}

// For a mean of 0 or more.
template <class F>
PLICA_ROUTINE F poisson_variate(F mean, Source<F> source) {
  return count_variate(PoissonTerms<F>{mean}, source);
}

// For a whole, finite n of 0 or more.
template <class F>
PLICA_WHOLE F binomial_variate(F n, Chances<F> chances, Source<F> source) {
  const F p = min(chances.p, chances.q);
  const F q = max(chances.p, chances.q);
  const F count = count_variate(BinomialTerms<F>{n * p, n, {p, q}, quotient(p, q)}, source);
  return select(chances.q < chances.p, n - count, count);
}

}  // namespace plica::math
