// The negative binomial distribution of a parameter and theta, with or without extra zeros.
//
// A count x has theta / (theta + x) times the probability of x successes and theta failures, at the
// chance p = mu / (theta + mu). So its log is two deviances, and for x = 0 one logarithm.
#pragma once

#include "plica/math/distributions/parameters.h"
#include "plica/math/variates/counts.h"
#include "plica/math/variates/gamma.h"

namespace plica::math {

// What the formulas need, from mu or its logarithm.
template <class Given, class F>
struct CountsByMean {
  Exponentiated<F> given;
  F low;
  F mu;
  F theta;
  F over_total;
  Chances<F> chances;

  // Past the clamp, and for a negligible mean, the distribution is Poisson's to the last bit.
  PLICA_FN explicit CountsByMean(const F* in)
      : given(Given::of(in[1])),
        low(low_part(in, 1)),
        mu(given.value),
        theta(kWide<F> ? min(F(two_to<ScalarOf<F>>(kWide<F> ? 500 : 0)), in[2]) : in[2]),
        over_total(inverse(theta + mu)),
        chances{mu * over_total, theta * over_total} {}

  [[nodiscard]] PLICA_FN F odds() const { return quotient(mu, theta); }
  [[nodiscard]] PLICA_FN F shortfall(F x) const { return chances.q * Given::excess(mu, x, low); }
  [[nodiscard]] PLICA_FN F by_parameter(F x) const {
    return Given::derivative(-shortfall(x), mu, -chances.q);
  }
  [[nodiscard]] PLICA_FN F by_parameter_at_zero() const { return Given::chained(-chances.q, mu); }
  [[nodiscard]] PLICA_FN F by_theta_at_zero() const {
    return log1p(-chances.p, chances.q).nonlinear;
  }
  [[nodiscard]] PLICA_FN F by_theta(F x) const {
    const F n = theta + x;
    return log_less_digamma_fall(theta, x, n) +
           log1p(-Given::excess(mu, x, low) * over_total, n * over_total).nonlinear;
  }
};

// The same from log(mu / theta), which then stays as theta changes.
template <class F>
struct CountsByLogits {
  Exponentiated<F> given;
  F theta;
  F low;  // of theta
  Chances<F> chances;

  PLICA_FN explicit CountsByLogits(const F* in)
      : given(exponentiated(in[1])),
        theta(in[2]),
        low(low_part(in, 2)),
        chances{F(0), inverse(odds() + F(1))} {
    chances.p = odds() * chances.q;
  }

  [[nodiscard]] PLICA_FN F odds() const { return given.value; }
  [[nodiscard]] PLICA_FN F shortfall(F x) const {
    return chances.q * plus_low(fma(theta, odds(), -x), odds(), low);
  }
  [[nodiscard]] PLICA_FN F by_parameter(F x) const {
    return plus_low(fma(x, chances.q, -theta * chances.p), -chances.p, low);
  }
  [[nodiscard]] PLICA_FN F by_parameter_at_zero() const { return -theta * chances.p; }
  [[nodiscard]] PLICA_FN F by_theta_at_zero() const { return -log1p(odds()); }
  [[nodiscard]] PLICA_FN F by_theta(F x) const {
    const F rise = digamma_rise(theta, x);
    return (kWide<F> ? select(theta + x == F(0), F(0), rise) : rise) + by_theta_at_zero();
  }
};

template <class Given>
struct ByMean {
  static constexpr Domain kDomain = Given::kDomain;
  static constexpr Domain kThetaDomain = kPositiveOfAnySize;
  static constexpr Domain kDrawnDomain = Given::kDrawnDomain;
  static constexpr double kNegligible = Given::kNegligible;
  static constexpr double kMostTheta = 0x1p500;  // from here on the distribution is Poisson's

  template <class F>
  using Counts = CountsByMean<Given, F>;

  // Past the clamp, the tails are Poisson's to the last bit.
  template <class F>
  static PLICA_FN F shape(F theta) {
    return min(F(0x1p300), theta);
  }
  template <class F>
  static PLICA_FN Point<F> point(const F* in) {
    return Given::template point<BetaTails>(in[1], shape(in[2]));
  }
  template <class F>
  static PLICA_FN void chain(const F* in, Point<F> at, const Sensitivity<F>& by, F* out) {
    out[1] = Given::by_parameter(by, in[1], shape(in[2]), at);
    out[2] = select(in[2] > shape(in[2]), F(0), by.by_shape[1] - by.by_log_odds / in[2]);
  }

  // Poisson's rate, from a gamma variate of shape theta.
  template <class F>
  static PLICA_FN F rate(F parameter, F theta, GammaVariate<F> variate) {
    const auto [mu, beyond] = Given::of(parameter);
    const NearOne<F> parts = log_argument(theta);
    const F power = fma(beyond, F(SeriesOf<F>::log2_e()), variate.power());
    return weighted(times_exp2(variate.factor / parts.mantissa, power, -parts.exponent), mu);
  }

  template <class D>
  static PLICA_FN D mean(const D* in) {
    return Given::plain(in[1]);
  }
  template <class D>
  static PLICA_FN D log_mean(const D* in) {
    return Given::logarithm(in[1]);
  }
  template <class F>
  static PLICA_FN auto is_mean_infinite(const F* in) {
    return in[1] == infinity<F>();
  }
  template <class F>
  static PLICA_FN auto has_mean(const F* /*in*/) {
    return F(0) == F(0);
  }
};

struct ByLogits {
  static constexpr Domain kDomain = kLogarithm;
  static constexpr Domain kThetaDomain = kNotNegative;  // at 0, as in PyTorch, every count is 0
  static constexpr Domain kDrawnDomain = LogMean::kDrawnDomain;
  static constexpr double kNegligible = -kInfinity;
  static constexpr double kMostTheta = kMostDouble;

  template <class F>
  using Counts = CountsByLogits<F>;

  // At 0, the gradients are those beside it.
  template <class F>
  static PLICA_FN F shape(F theta) {
    return select(theta == F(0), theta + F(kWide<F> ? kBroad.least : kModerate.least), theta);
  }
  template <class F>
  static PLICA_FN Point<F> point(const F* in) {
    return point_of_log_odds<BetaTails>(in[1]);
  }
  template <class F>
  static PLICA_FN void chain(const F* /*in*/, Point<F> /*at*/, const Sensitivity<F>& by, F* out) {
    out[1] = by.by_log_odds;
    out[2] = by.by_shape[1];
  }

  template <class F>
  static PLICA_FN F rate(F logit, F /*theta*/, GammaVariate<F> variate) {
    const auto [odds, beyond] = exponentiated(logit);
    const F power = fma(beyond, F(SeriesOf<F>::log2_e()), variate.power());
    return times_exp2(variate.factor, power) * odds;
  }

  template <class D>
  static PLICA_FN D mean(const D* in) {
    return in[2] * exp(in[1]);
  }
  template <class D>
  static PLICA_FN D log_mean(const D* in) {
    return in[1] + log(in[2]);
  }
  template <class F>
  static PLICA_FN auto is_mean_infinite(const F* in) {
    return max(in[1], in[2]) == infinity<F>();
  }
  // It is not 0 times infinity.
  template <class F>
  static PLICA_FN auto has_mean(const F* in) {
    return in[1] > -infinity<F>() && in[2] > F(0);
  }
};

// The formula at the top, for x > 0. NegativeBinomial's bound covers it.
template <class F>
PLICA_FN F log_negative_binomial(F x, F theta, Chances<F> chances, F shortfall) {
  return Trials<F>(x, theta, chances, shortfall).log_probability(quotient(theta, theta + x)).value;
}

// log(Gamma(x + theta) / (Gamma(theta) x!) p^x (1 - p)^theta)
template <class By>
struct NegativeBinomial : Elementwise {
  static constexpr Domain kDomains[] = {kCount, By::kDomain, By::kThetaDomain};
  static constexpr unsigned kTakesPairs = 0b110;

  template <class F>
  using Counts = typename By::template Counts<F>;

  template <class F>
  static PLICA_FN auto is_usual(const F* in) {
    if constexpr (kWide<F>) {
      return in[2] <= F(kBroad.most) ||
             (in[0] < F(Mean::kNegligible) && in[1] < F(By::kNegligible));
    } else {
      return Elementwise::is_usual(in);
    }
  }

  template <class F>
  static PLICA_FN auto is_degenerate(const F* in) {
    return By::is_mean_infinite(in);
  }

  template <class F>
  static PLICA_FN F limit(const F* in) {
    return nan_unless(By::has_mean(in), -infinity<F>());
  }

  struct Shortcut : AtZero {
    static constexpr unsigned kGradients = 6;

    template <class F>
    static PLICA_FN F value(const F* in) {
      const Counts<F> at(in);
      return -at.theta * log1p(at.odds());
    }

    template <class F>
    static PLICA_FN void gradients(const F* in, F* out, unsigned wanted) {
      const Counts<F> at(in);
      if ((wanted & 2U) != 0) out[1] = at.by_parameter_at_zero();
      if ((wanted & 4U) != 0) out[2] = at.by_theta_at_zero();
    }
  };

  template <class F>
  static PLICA_FN Estimate<F> value(const F* in) {
    const Counts<F> at(in);
    return discrete(log_negative_binomial(in[0], at.theta, at.chances, at.shortfall(in[0])));
  }

  // Term by term, each to its own relative accuracy.
  template <class D>
  static PLICA_RARE D fallback(const D* in) {
    const D x = in[0];
    const D theta = in[2];
    if (theta == 0) return select(x == 0, D(0), D(-kInfinity));
    const D mu = By::mean(in);
    const D log_mu = By::log_mean(in);
    if (theta == kInfinity || log_mu == kInfinity || (theta > kBroad.most && is_usual(in)))
      return plain_poisson(x, mu, log_mu);
    const D odds = mu / theta;
    const D logit = log_mu - log(theta);
    const D at_zero =
        select(odds < kBroad.least, -mu, -theta * select(odds < kBroad.most, log1p(odds), logit));
    const D log_p =
        select(odds > kBroad.least && odds < kBroad.most, -log1p(1 / odds), -softplus(-logit));
    return at_zero + weighted(x, log_p) +
           (lgamma_second_difference(D(1), x, theta) - log1p_of_ratio(x, theta));
  }

  template <class F>
  static PLICA_FN void gradients(const F* in, F* out, unsigned wanted) {
    const Counts<F> at(in);
    const F x = in[0];
    if ((wanted & 1U) != 0) {
      const Trials<F> trials(x, at.theta, at.chances, at.shortfall(x));
      out[0] = trials.derivative(trials.successes, at.theta) - inverse(at.theta + x) +
               min(at.given.beyond, F(0));
    }
    if ((wanted & 2U) != 0) out[1] = at.by_parameter(x);
    if ((wanted & 4U) != 0) out[2] = at.by_theta(x) - max(at.given.beyond, F(0));
  }
};

// log(w [x = 0] + (1 - w) NB(x)). The fourth argument is the logit of w, an extra zero's chance.
template <class By>
struct ZeroInflated : Elementwise {
  using Plain = NegativeBinomial<By>;

  static constexpr Domain kDomains[] = {kCount, By::kDomain, By::kThetaDomain, kLogarithm};
  static constexpr unsigned kTakesPairs = 0b1110;

  template <class F>
  static PLICA_FN auto is_usual(const F* in) {
    return Plain::is_usual(in);
  }

  // The extra zeros stay where the mean leaves for infinity.
  template <class F>
  static PLICA_FN auto is_degenerate(const F* in) {
    return Plain::is_degenerate(in) &&
           (in[0] != F(0) || in[3] == -infinity<F>() || !By::has_mean(in));
  }

  template <class F>
  static PLICA_FN F limit(const F* in) {
    return Plain::limit(in);
  }

  struct Shortcut : AtZero {
    static constexpr unsigned kGradients = 14;

    template <class F>
    static PLICA_FN F value(const F* in) {
      const Exponential<F> own = exponential(Plain::Shortcut::value(in));
      const F odds = exp(in[3]);
      const F kept = inverse(odds + F(1));
      return log1p(own.less_one * kept, (odds + own.value) * kept).value;
    }

    template <class F>
    static PLICA_FN void gradients(const F* in, F* out, unsigned wanted) {
      Plain::Shortcut::gradients(in, out, wanted);
      const Exponential<F> own = exponential(Plain::Shortcut::value(in));
      const F odds = exp(in[3]);
      const F over_both = inverse(odds + own.value);
      if ((wanted & 2U) != 0) out[1] = out[1] * (own.value * over_both);
      if ((wanted & 4U) != 0) out[2] = out[2] * (own.value * over_both);
      out[3] = -own.less_one * (odds * over_both) * inverse(odds + F(1));
    }
  };

  template <class F>
  static PLICA_FN Estimate<F> value(const F* in) {
    return discrete(Plain::value(in).value - log1p(exp(in[3])));
  }

  template <class D>
  static PLICA_FN D fallback(const D* in) {
    const D z = in[3];
    const D own = is_positive_count(in) ? plain_value(in) : Plain::fallback(in);
    if (in[0] != 0 || z == -kInfinity) return own - softplus(z);
    const D loss = sigmoids(z).q * expm1(own);
    return select(loss > -0.5, log1p(loss), max(z, own) + softplus(-abs(z - own)) - softplus(z));
  }

  // The logit alone may have sent an element here.
  template <class D>
  static PLICA_FN auto is_positive_count(const D* in) {
    return in[0] >= 1 && tier_takes<Plain>(in);
  }
  template <class D>
  static PLICA_RARE D plain_value(const D* in) {
    return Plain::value(in).value;
  }

  template <class F>
  static PLICA_FN void gradients(const F* in, F* out, unsigned wanted) {
    Plain::gradients(in, out, wanted);
    const auto zero = in[0] == F(0);
    const Chances<F> extra = sigmoids(in[3]);
    out[3] = -extra.p;
    if (!any(zero)) return;
    const typename Plain::template Counts<F> at(in);
    const F at_zero = Plain::Shortcut::value(in) - at.theta * max(at.given.beyond, F(0));
    // The chances that a zero is the distribution's own, and that it is not.
    const Chances<F> own = sigmoids(at_zero - in[3]);
    const auto is_lost = Plain::is_degenerate(in);
    PLICA_UNROLL
    for (int i = 0; i < 3; ++i) {
      if ((wanted >> i & 1U) != 0)
        out[i] = select(zero, select(is_lost, F(0), out[i] * own.p), out[i]);
    }
    out[3] = select(zero, select(is_lost, extra.q, -own.q * extra.q * expm1(at_zero)), out[3]);
  }
};

struct NbByMu : NegativeBinomial<ByMean<Mean>> {
  static constexpr Example kExample = {{3, 1, 1}, -2.772588722239781};
};

struct NbByLogMu : NegativeBinomial<ByMean<LogMean>> {
  static constexpr Example kExample = {{3, 0, 1}, -2.772588722239781};
};

struct NbByLogits : NegativeBinomial<ByLogits> {
  static constexpr Example kExample = {{1, 0, 2}, -1.3862943611198906};
};

struct ZinbByMu : ZeroInflated<ByMean<Mean>> {
  static constexpr Example kExample = {{0, 1, 1, 0}, -0.2876820724517809};
};

struct ZinbByLogMu : ZeroInflated<ByMean<LogMean>> {
  static constexpr Example kExample = {{3, 0, 1, 0}, -3.4657359027997265};
};

struct ZinbByLogits : ZeroInflated<ByLogits> {
  static constexpr Example kExample = {{1, 0, 2, 0}, -2.0794415416798357};
};

// P(X > k) is the lower tail of Beta(k + 1, theta) at the odds mu / theta. The last argument is the
// logit of an extra zero.
template <class By>
struct NegativeBinomialLaw : Law {
  using Family = BetaTails;

  static constexpr Domain kDomains[] = {kAny, throughout(By::kDomain), throughout(By::kThetaDomain),
                                        kAny};
  static constexpr unsigned kShapesFrom[2] = {0, 0b100};
  static constexpr int kShrinkingSide = 1;

  template <class F>
  static PLICA_FN auto is_certain(const F* in) {
    return in[0] < F(0) || max(in[0], By::shape(in[2])) == infinity<F>();
  }

  template <class F>
  static PLICA_FN auto is_usual(const F* in) {
    return in[2] != F(0);
  }

  template <class F>
  static PLICA_FN F certain(const F* in) {
    const F zeros = nan_unless(By::has_mean(in), sigmoids(in[3]).p);
    return select(in[0] < F(0), F(0), select(in[0] == infinity<F>() || in[2] == F(0), F(1), zeros));
  }

  template <class F>
  static PLICA_FN Located<F> place(const F* in) {
    return {{whole_below(in[0]) + F(1), By::shape(in[2])}, By::point(in), F(-1), in[3]};
  }

  template <class F>
  static PLICA_FN void chain(const F* in, const Located<F>& at, const Sensitivity<F>& by,
                             const Inflated<F>& whole, F* out) {
    out[0] = F(0);
    By::chain(in, at.point, by, out);
    out[3] = whole.by_logit;
  }

  // Where the rate varies more than the count around it, the quantile is nearly the rate's.
  template <class F>
  static PLICA_FN CountSearch<F> search(const F* /*in*/, const Located<F>& at, Chances<F> logs) {
    const F theta = at.shapes[1];
    const F odds = at.point.p / at.point.q;
    const F z = normal_quantile(logs);
    F guess = count_guess(theta * odds, theta * odds / at.point.q, fma(odds, F(2), F(1)), z);
    const auto is_skewed = theta < F(8) && odds > F(1);
    when(is_skewed, guess, [&] {
      const F rate = GammaTails::guess(at.shapes + 1, logs, z).odds * (odds + F(0.5));
      guess = select(is_skewed, fma(theta, F(-0.5), rate), guess);
    });
    return {theta, infinity<F>(), guess};
  }
};

struct NbCdfByMu : Cdf<NegativeBinomialLaw<ByMean<Mean>>> {
  static constexpr Example kExample = {{1, 2, 2, 0}, 0.75};
};

struct NbCdfByLogMu : Cdf<NegativeBinomialLaw<ByMean<LogMean>>> {
  static constexpr Example kExample = {{1, 0, 1, 0}, 0.875};
};

struct NbCdfByLogits : Cdf<NegativeBinomialLaw<ByLogits>> {
  static constexpr Example kExample = {{1, 0, 2, 0}, 0.75};
};

struct NbQuantileByMu : CountQuantile<NegativeBinomialLaw<ByMean<Mean>>> {
  static constexpr Example kExample = {{0.5, 7.5, 5, -40}, 7};
};

struct NbQuantileByLogMu : CountQuantile<NegativeBinomialLaw<ByMean<LogMean>>> {
  static constexpr Example kExample = {{0.5, 2, 5, -40}, 7};
};

struct NbQuantileByLogits : CountQuantile<NegativeBinomialLaw<ByLogits>> {
  static constexpr Example kExample = {{0.5, 0, 5, -40}, 4};
};

// Poisson's count at a rate that is drawn from a gamma distribution. The last parameter is the
// logit of an extra zero.
template <class By>
struct NegativeBinomialDraws : ElementSampler {
  static constexpr Domain kDomains[] = {
      By::kDrawnDomain, {By::kThetaDomain.valid, kModerate, kWholeLine}, kAny};
  static constexpr bool kCounts = true;

  // The parameters as the log probability has them.
  template <class F>
  static PLICA_FN Block<F> after_a_count(const F* in) {
    return {F(0), in[0], in[1], in[2]};
  }

  template <class F>
  static PLICA_FN auto in_support(const F* in) {
    const Block<F> all = after_a_count(in);
    return !By::is_mean_infinite(all.at) || By::has_mean(all.at);
  }

  template <class F>
  static PLICA_FN void draw(const F* in, Source<F> source, F* out) {
    F theta = in[1];
    if constexpr (kWide<F>) theta = max(F(kLeastDouble), min(F(By::kMostTheta), theta));
    F rate = By::rate(in[0], theta, gamma_variate(theta, source.next()));
    if constexpr (kWide<F>) {
      rate = select(in[1] == F(0), F(0), rate);
      rate = select(By::is_mean_infinite(after_a_count(in).at), infinity<F>(), rate);
    }
    when(in[2] > -infinity<F>(), rate, [&] {
      const F u = uniforms(source.next().next(), BitsOf<F>(0)).at[0];
      rate = select(exponential_variate(u) > softplus(-in[2]), F(0), rate);
    });
    out[0] = poisson_variate(rate, source);
  }
};

struct NbSamplerByMu : NegativeBinomialDraws<ByMean<Mean>> {
  static constexpr Example kExample = {{8, 4, -kInfinity}, 8};
};

struct NbSamplerByLogMu : NegativeBinomialDraws<ByMean<LogMean>> {
  static constexpr Example kExample = {{0, 4, 0}, 0.5};
};

struct NbSamplerByLogits : NegativeBinomialDraws<ByLogits> {
  static constexpr Example kExample = {{0, 4, -kInfinity}, 4};
};

}  // namespace plica::math
