// The distribution of k successes in n trials, at a fixed chance or one drawn from Beta(a, b).
#pragma once

#include "plica/math/distributions/beta.h"
#include "plica/math/distributions/parameters.h"
#include "plica/math/variates/counts.h"

namespace plica::math {

struct OutOfTrials : Elementwise {
  template <class F>
  static PLICA_FN auto in_support(const F* in) {
    return in[0] <= in[1];
  }
};

struct GivenProbability {
  static constexpr Domain kDomain = kProbability;

  template <class F>
  static PLICA_FN Chances<F> of(F p, F low) {
    return {p, plus_low(F(1) - p, F(-1), low)};
  }
  template <class F>
  static PLICA_FN Chances<F> chances(const F* in) {
    return of(in[2], low_part(in, 2));
  }
  template <class F>
  static PLICA_FN F shortfall(const F* in, Chances<F> at) {
    return plus_low(fma(in[1], at.p, -in[0]), in[1], low_part(in, 2));
  }
  template <class F>
  static PLICA_FN F derivative(const F* in, Chances<F> at) {
    const F inside = quotient(-shortfall(in, at), at.p * at.q);
    if constexpr (!kWide<F>) return inside;
    return select(at.p * at.q == F(0),
                  xlogy_derivative(in[0], at.p) - xlogy_derivative(in[1] - in[0], at.q), inside);
  }
  template <class F>
  static PLICA_FN Point<F> point(F p) {
    return BetaTails::point(p);
  }
  template <class F>
  static PLICA_FN F by_parameter(const Sensitivity<F>& by) {
    return by.by_point;
  }
  template <class F>
  static PLICA_FN auto never_succeeds(F p) {
    return p == F(0);
  }
  template <class F>
  static PLICA_FN F beyond(F /*p*/) {
    return F(0);
  }
  template <class D>
  static PLICA_FN Chances<D> logarithms(D p) {
    return {log(p), log1p(-p, 1 - p).value};
  }
};

struct GivenLogits {
  static constexpr Domain kDomain = kLogarithm;

  template <class F>
  static PLICA_FN Chances<F> of(F logit, F /*low*/) {
    return sigmoids(logit);
  }
  template <class F>
  static PLICA_FN Point<F> point(F logit) {
    return point_of_log_odds<BetaTails>(logit);
  }
  template <class F>
  static PLICA_FN F by_parameter(const Sensitivity<F>& by) {
    return by.by_log_odds;
  }
  template <class F>
  static PLICA_FN auto never_succeeds(F logit) {
    return logit == -infinity<F>();
  }
  // What `chances` leaves out of a logit that would underflow.
  template <class F>
  static PLICA_FN F beyond(F logit) {
    return kWide<F> ? logit - max(F(-700), min(F(700), logit)) : F(0);
  }
  template <class F>
  static PLICA_FN Chances<F> chances(const F* in) {
    return sigmoids(kWide<F> ? max(F(-700), min(F(700), in[2])) : in[2]);
  }
  template <class F>
  static PLICA_FN F shortfall(const F* in, Chances<F> at) {
    const F k = in[0];
    const F n = in[1];
    return select(at.p < at.q, fma(n, at.p, -k), fma(-n, at.q, n - k));
  }
  template <class F>
  static PLICA_FN F derivative(const F* in, Chances<F> at) {
    return -shortfall(in, at);
  }
  template <class D>
  static PLICA_FN Chances<D> logarithms(D logit) {
    return {-softplus(-logit), -softplus(logit)};
  }
};

// log(C(n, k) p^k q^(n - k)), as two deviances, or one logarithm where all trials end alike.
template <class Given>
struct Binomial : OutOfTrials {
  static constexpr Domain kDomains[] = {kCount, kTrials, Given::kDomain};
  static constexpr unsigned kTakesPairs = 0b100;

  struct Shortcut {
    static constexpr unsigned kGradients = 0;  // the derivative by the chance costs no more

    template <class F>
    static PLICA_FN auto applies(const F* in) {
      return in[0] == F(0) || in[0] == in[1];
    }

    template <class F>
    static PLICA_FN F value(const F* in) {
      const auto [p, q] = Given::chances(in);
      const auto none = in[0] == F(0);
      return in[1] * log1p(-select(none, p, q), select(none, q, p)).value;
    }
  };

  template <class F>
  static PLICA_FN auto is_degenerate(const F* in) {
    return in[1] == infinity<F>();
  }

  template <class F>
  static PLICA_FN F limit(const F* in) {
    return select(in[0] == F(0) && Given::never_succeeds(in[2]), F(0), -infinity<F>());
  }

  template <class F>
  static PLICA_FN Trials<F> trials(const F* in) {
    const Chances<F> at = Given::chances(in);
    return {in[0], in[1] - in[0], at, Given::shortfall(in, at)};
  }

  template <class F>
  static PLICA_FN Estimate<F> value(const F* in) {
    return discrete(trials(in).log_probability(F(1)).value);
  }

  template <class D>
  static PLICA_FN D fallback(const D* in) {
    const D m = in[1] - in[0];
    const Chances<D> logs = Given::logarithms(in[2]);
    return weighted(in[0], logs.p) + weighted(m, logs.q) + lgamma_second_difference(D(1), in[0], m);
  }

  template <class F>
  static PLICA_FN void gradients(const F* in, F* out, unsigned wanted) {
    if ((wanted & 3U) != 0) {
      const Trials<F> at = trials(in);
      const F beyond = Given::beyond(in[2]);
      const F by_failures = at.derivative(at.failures, in[0]) - max(beyond, F(0));
      out[0] = at.derivative(at.successes, at.failures.k) + min(beyond, F(0)) - by_failures;
      out[1] = by_failures;
    }
    if ((wanted & 4U) != 0) out[2] = Given::derivative(in, Given::chances(in));
  }
};

struct BinomialByP : Binomial<GivenProbability> {
  static constexpr Example kExample = {{1, 3, 0.5}, -0.9808292530117262};
};

struct BinomialByLogits : Binomial<GivenLogits> {
  static constexpr Example kExample = {{1, 3, 0}, -0.9808292530117262};
};

// Counts k and m beside their concentrations a and b: a table of two rows and two columns.
template <class F>
struct Contingency {
  F k;
  F m;
  F a;
  F b;
  F cross;  // a m - b k, to its own relative accuracy

  [[nodiscard]] PLICA_FN Contingency swapped() const { return {m, k, b, a, -cross}; }
  [[nodiscard]] PLICA_FN F total() const { return (a + b) + (k + m); }

  // psi(a + k) - psi(a) - psi(total) + psi(a + b). Its four logarithms are merged, and so are its
  // four poles.
  [[nodiscard]] PLICA_ROUTINE F by_a() const {
    const F prior = a + b;
    const F t = inverse(a + F(1));
    const F end = inverse(total() + F(1));
    const F logs = log1p(-(cross + m) * t * end, (a + k + F(1)) * t * ((prior + F(1)) * end)).value;
    const F remainders = digamma_remainder_fall(t, k, inverse(a + k + F(1))) -
                         digamma_remainder_fall(inverse(prior + F(1)), k + m, end);
    const F over_own = inverse(a + k);
    const F over_total = inverse(total());
    const F poles = k * over_own * quotient(b, prior) * (inverse(a) + over_total) -
                    quotient(m * over_total * (a * over_own), prior);
    return logs + remainders + poles;
  }

  // The derivative by k at a fixed m: psi(k + m + 1) - psi(k + 1) + psi(a + k) - psi(total).
  [[nodiscard]] PLICA_ROUTINE F by_k() const {
    const F t = inverse(k + F(1));
    const F own = a + k;
    const F end = inverse(total() + F(1));
    const F logs = log1p((cross - b) * t * end, (k + m + F(1)) * t * ((own + F(1)) * end)).value;
    const F remainders = digamma_remainder_fall(t, m, inverse(k + m + F(1))) -
                         digamma_remainder_fall(inverse(own + F(1)), b + m, end);
    return logs + remainders - quotient(quotient(b + m, total()), own);
  }
};

// log(C(n, k) B(a + k, b + m) / B(a, b)), with m = n - k.
// At any one chance p, it is the probability of (k, m), times that of (a, b), over that of their
// sums. With p = (a + k) / total, the third has no deviance, and the other two the same shortfall.
struct BetaBinomial : OutOfTrials {
  static constexpr Domain kDomains[] = {kCount, kTrials, kPositive, kPositive};
  static constexpr unsigned kTakesPairs = 0b1100;
  static constexpr Example kExample = {{1, 3, 1, 1}, -1.3862943611198906};

  template <class F>
  static PLICA_FN auto is_degenerate(const F* in) {
    return max(in[1], max(in[2], in[3])) == infinity<F>();
  }

  // An infinite a makes every trial succeed, and an infinite b none.
  template <class F>
  static PLICA_FN F limit(const F* in) {
    const F most = infinity<F>();
    const auto is_certain = (in[2] == most && in[0] == in[1]) || (in[3] == most && in[0] == F(0));
    return nan_unless(in[3] < most || max(in[1], in[2]) < most || in[1] == F(0),
                      select(is_certain, F(0), -most));
  }

  template <class F>
  static PLICA_FN Contingency<F> table(const F* in) {
    const F m = in[1] - in[0];
    const F lost = (in[1] - m) - in[0];
    const F cross = fma(in[2], lost, cross_difference(in[2], m, in[3], in[0]));
    return {in[0], m, in[2], in[3],
            plus_low(plus_low(cross, m, low_part(in, 2)), -in[0], low_part(in, 3))};
  }

  template <class F>
  static PLICA_FN Estimate<F> value(const F* in) {
    const Contingency<F> at = table(in);
    const auto [k, m, a, b, cross] = at;
    const F over_total = inverse(at.total());
    const Chances<F> chances = {(a + k) * over_total, (b + m) * over_total};
    const Trials<F> counts(k, m, chances, cross * over_total);
    const Trials<F> prior(a, b, chances, -cross * over_total);
    const Trials<F> both(a + k, b + m, chances, F(0));
    const F factor = quotient(quotient(a, a + b), chances.p) * quotient(b, b + m);
    const F terms = counts.log_terms().value + (prior.log_terms().value - both.log_terms().value);
    const F sum = terms + log(quotient(counts.spread() * prior.spread(), both.spread()) * factor);
    return {select(in[1] == F(0), F(0), sum), select(in[1] == F(0), F(0), F(kDiscreteSize))};
  }

  // The larger count by itself, and then what the smaller one changes.
  template <class D>
  static PLICA_FN D fallback(const D* in) {
    const Contingency<D> given = table(in);
    const auto [k, m, a, b, cross] = given.k <= given.m ? given : given.swapped();
    const D alone = -lgamma_second_difference(b, a, m);
    if (k == 0) return alone;
    return alone +
           (lgamma_second_difference(D(1), k, m) + lgamma_rise(a, k) - lgamma_rise(a + b + m, k));
  }

  template <class F>
  static PLICA_FN void gradients(const F* in, F* out, unsigned wanted) {
    const Contingency<F> at = table(in);
    if ((wanted & 3U) != 0) {
      out[1] = at.swapped().by_k();
      out[0] = at.by_k() - out[1];
    }
    if ((wanted & 4U) != 0) out[2] = at.by_a();
    if ((wanted & 8U) != 0) out[3] = at.swapped().by_a();
  }
};

// P(X > k) is the lower tail of Beta(k + 1, n - k) at the chance.
template <class Given>
struct BinomialLaw : Law {
  using Family = BetaTails;

  static constexpr Domain kDomains[] = {kAny, throughout(kTrials), throughout(Given::kDomain)};
  static constexpr unsigned kShapesFrom[2] = {0, 0b10};

  template <class F>
  static PLICA_FN auto is_certain(const F* in) {
    return in[0] < F(0) || whole_below(in[0]) >= in[1] || in[1] == infinity<F>();
  }

  template <class F>
  static PLICA_FN F certain(const F* in) {
    return select(in[0] >= F(0) && (in[0] >= in[1] || Given::never_succeeds(in[2])), F(1), F(0));
  }

  template <class F>
  static PLICA_FN Located<F> place(const F* in) {
    const F k = whole_below(in[0]);
    return {{k + F(1), in[1] - k}, Given::point(in[2]), F(-1), F(0)};
  }

  template <class F>
  static PLICA_FN void chain(const F* /*in*/, const Located<F>& /*at*/, const Sensitivity<F>& by,
                             F* out) {
    out[0] = F(0);
    out[1] = by.by_shape[1];
    out[2] = Given::by_parameter(by);
  }

  template <class F>
  static PLICA_FN CountSearch<F> search(const F* in, const Located<F>& at, Chances<F> logs) {
    const F mean = in[1] * at.point.p;
    return {in[1], F(0) - whole_below(-in[1]),
            count_guess(mean, mean * at.point.q, at.point.q - at.point.p, normal_quantile(logs))};
  }
};

struct BinomialCdfByP : Cdf<BinomialLaw<GivenProbability>> {
  static constexpr Example kExample = {{1, 4, 0.25}, 0.73828125};
};

struct BinomialCdfByLogits : Cdf<BinomialLaw<GivenLogits>> {
  static constexpr Example kExample = {{1, 4, 0}, 0.3125};
};

struct BinomialQuantileByP : CountQuantile<BinomialLaw<GivenProbability>> {
  static constexpr Example kExample = {{0.5, 20, 0.25}, 5};
};

struct BinomialQuantileByLogits : CountQuantile<BinomialLaw<GivenLogits>> {
  static constexpr Example kExample = {{0.5, 5, 0}, 2};
};

// The first parameter is a whole number of trials.
struct DrawsOutOfTrials : ElementSampler {
  static constexpr bool kCounts = true;

  template <class F>
  static PLICA_FN auto in_support(const F* in) {
    return rint(in[0]) == in[0] && low_part(in, 0) == F(0);
  }
};

template <class Given>
struct BinomialDraws : DrawsOutOfTrials {
  static constexpr Domain kDomains[] = {kDrawnTrials,
                                        {Given::kDomain.valid, Given::kDomain.valid, kWholeLine}};

  // A number just past 1 has 1 as its high part.
  template <class F>
  static PLICA_FN auto is_usual(const F* in) {
    return in[1] != F(1) || low_part(in, 1) <= F(0);
  }

  template <class F>
  static PLICA_FN auto is_degenerate(const F* in) {
    return in[0] == infinity<F>();
  }

  template <class F>
  static PLICA_FN F limit(const F* in) {
    return select(Given::never_succeeds(in[1]), F(0), in[0]);
  }

  template <class F>
  static PLICA_FN void draw(const F* in, Source<F> source, F* out) {
    out[0] = binomial_variate(in[0], Given::of(in[1], low_part(in, 1)), source);
  }
};

struct BinomialSamplerByP : BinomialDraws<GivenProbability> {
  static constexpr Example kExample = {{8, 0.25}, 2};
};

struct BinomialSamplerByLogits : BinomialDraws<GivenLogits> {
  static constexpr Example kExample = {{60, 0}, 30};
};

struct BetaBinomialSampler : DrawsOutOfTrials {
  static constexpr Domain kDomains[] = {kDrawnTrials, kDrawnShape, kDrawnShape};
  static constexpr Example kExample = {{40, 2, 6}, 10};

  template <class F>
  static PLICA_FN auto is_degenerate(const F* in) {
    return max(in[0], max(in[1], in[2])) == infinity<F>();
  }

  template <class F>
  static PLICA_FN F limit(const F* in) {
    return select(in[2] < infinity<F>() || in[0] == F(0), in[0],
                  nan_unless(max(in[0], in[1]) < infinity<F>(), F(0)));
  }

  template <class F>
  static PLICA_FN void draw(const F* in, Source<F> source, F* out) {
    out[0] = binomial_variate(in[0], BetaSampler::chances(in[1], in[2], source.next()), source);
  }
};

}  // namespace plica::math
