// Poisson's distribution of a rate, or of its logarithm.
#pragma once

#include "plica/math/distributions/parameters.h"
#include "plica/math/variates/counts.h"

namespace plica::math {

// The log probability x log(rate) - rate - lgamma(x + 1), as one deviance.
template <class Rate>
struct Poisson : Elementwise {
  static constexpr Domain kDomains[] = {kCount, Rate::kDomain};
  static constexpr unsigned kTakesPairs = 0b10;

  struct Shortcut : AtZero {
    static constexpr unsigned kGradients = 0;  // the derivative by the rate costs no more

    template <class F>
    static PLICA_FN F value(const F* in) {
      return -Rate::of(in[1]).value;
    }
  };

  template <class F>
  static PLICA_FN Deviation<F> deviation(const F* in, F rate) {
    return {in[0], rate, Rate::excess(rate, in[0], low_part(in, 1)) - F(1)};
  }

  template <class F>
  static PLICA_FN Estimate<F> value(const F* in) {
    const F rest = fma(F(0.5F), log(in[0] + F(1)), half_log_two_pi<F>());
    return discrete(deviation(in, Rate::of(in[1]).value).log_term().value - rest);
  }

  template <class F>
  static PLICA_FN auto is_degenerate(const F* in) {
    return in[1] == infinity<F>();
  }

  template <class D>
  static PLICA_FN D fallback(const D* in) {
    return plain_poisson(in[0], Rate::plain(in[1]), Rate::logarithm(in[1]));
  }

  template <class F>
  static PLICA_FN void gradients(const F* in, F* out, unsigned wanted) {
    const auto [rate, beyond] = Rate::of(in[1]);
    if ((wanted & 1U) != 0) out[0] = deviation(in, rate).derivative() + beyond;
    if ((wanted & 2U) != 0)
      out[1] = Rate::derivative(F(0) - Rate::excess(rate, in[0], low_part(in, 1)), rate, F(-1));
  }
};

struct PoissonByRate : Poisson<Mean> {
  static constexpr Example kExample = {{3, 2}, -1.7123179275482192};
};

struct PoissonByLogRate : Poisson<LogMean> {
  static constexpr Example kExample = {{3, 0}, -2.791759469228055};
};

// P(X > k) is the lower tail of Gamma(k + 1) at the rate.
template <class Rate>
struct PoissonLaw : Law {
  using Family = GammaTails;

  static constexpr Domain kDomains[] = {kAny, throughout(Rate::kDomain)};
  static constexpr unsigned kShapesFrom[2] = {0, 0};

  template <class F>
  static PLICA_FN auto is_certain(const F* in) {
    return in[0] < F(0) || in[0] == infinity<F>();
  }

  template <class F>
  static PLICA_FN F certain(const F* in) {
    return select(in[0] < F(0), F(0), F(1));
  }

  template <class F>
  static PLICA_FN Located<F> place(const F* in) {
    return {
        {whole_below(in[0]) + F(1), F(1)}, Rate::template point<Family>(in[1], F(1)), F(-1), F(0)};
  }

  template <class F>
  static PLICA_FN void chain(const F* in, const Located<F>& at, const Sensitivity<F>& by, F* out) {
    out[0] = F(0);
    out[1] = Rate::by_parameter(by, in[1], F(1), at.point);
  }

  template <class F>
  static PLICA_FN CountSearch<F> search(const F* /*in*/, const Located<F>& at, Chances<F> logs) {
    return {F(1), infinity<F>(), count_guess(at.point.p, at.point.p, F(1), normal_quantile(logs))};
  }
};

struct PoissonCdfByRate : Cdf<PoissonLaw<Mean>> {
  static constexpr Example kExample = {{3, 2}, 0.857123460498547};
};

struct PoissonCdfByLogRate : Cdf<PoissonLaw<LogMean>> {
  static constexpr Example kExample = {{1, 0}, 0.7357588823428847};
};

struct PoissonQuantileByRate : CountQuantile<PoissonLaw<Mean>> {
  static constexpr Example kExample = {{0.625, 4}, 4};
};

struct PoissonQuantileByLogRate : CountQuantile<PoissonLaw<LogMean>> {
  static constexpr Example kExample = {{0.5, 3}, 20};
};

template <class Rate>
struct PoissonDraws : ElementSampler {
  static constexpr Domain kDomains[] = {Rate::kDrawnDomain};
  static constexpr bool kCounts = true;

  template <class F>
  static PLICA_FN void draw(const F* in, Source<F> source, F* out) {
    out[0] = poisson_variate(Rate::plain(in[0]), source);
  }
};

struct PoissonSamplerByRate : PoissonDraws<Mean> {
  static constexpr Example kExample = {{4}, 4};
};

struct PoissonSamplerByLogRate : PoissonDraws<LogMean> {
  static constexpr Example kExample = {{3}, 20.085536923187668};
};

}  // namespace plica::math
