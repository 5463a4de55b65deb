// The negative binomial's log probability of (x, mu, theta), as a formula like those of beta_f64.h.
//
// With Stirling's formula, the large terms gather in theta L(u) + x L(v), where L(u) is
// log(1 + u) - u, and u and v are small for x near mu. Both are negative, so nothing cancels
// (after Loader, "Fast and accurate computation of binomial probabilities", 2000).
#pragma once

#include "plica/math/differences.h"

namespace plica::math {

template <class F>
struct Counts {
  F x;
  F mu;
  F theta;
  F over_total;  // 1 / (theta + mu)
  F p;           // theta / (theta + mu)

  // Past the clamp, the distribution is Poisson's to the last bit.
  PLICA_FN explicit Counts(const F* in)
      : x(in[0]),
        mu(in[1]),
        theta(min(F(two_to<ScalarOf<F>>(Format<ScalarOf<F>>::kBias - 27)), in[2])),
        over_total(inverse(theta + mu)),
        p(theta * over_total) {}

  [[nodiscard]] PLICA_FN auto valid() const {
    return x >= F(0) && x < infinity<F>() && mu >= F(0) && mu < infinity<F>() && theta > F(0);
  }

  // The log probability of x = 0.
  [[nodiscard]] PLICA_FN F at_zero() const {
    return theta * log_one_plus(-mu * over_total, p).value;
  }
};

struct NbLogProb {
  static constexpr int kArguments = 3;

  template <class F>
  static PLICA_FN F value(const F* in) {
    const Counts<F> at(in);
    const auto [x, mu, theta, over_total, p] = at;
    const auto zero = x == F(0);
    const F q = mu * over_total;
    const F n = theta + x;
    const F c = n + F(1);
    const F over_a = inverse(theta + F(1));
    const F over_b = inverse(x + F(1));
    const F lead = fma(p, x - mu, -q);
    const F u = lead * over_a;
    const F v = (F(-1) - lead) * over_b;
    const F c_over_a = c * over_a;

    // At x = 0 the result is theta log p, and the same logarithm serves.
    const LogOnePlus<F> first = log_one_plus(select(zero, -q, u), select(zero, p, p * c_over_a));
    const LogOnePlus<F> second = log_one_plus(v, mu * (c * over_total) * over_b);
    const F remainders = stirling(inverse(c)) - stirling(over_a) - stirling(over_b);
    const Split<F> spread = split_log(c_over_a * over_b, F(0));
    const Split<F> share = any_split_log(theta * inverse(n));
    const F small =
        fma(F(0.5F), spread.low, share.low) + (remainders - F(SeriesOf<F>::half_log_two_pi()));
    const F rest = fma(F(0.5F), spread.high, share.high) + (small - (u + v));
    const F counted = fma(theta, first.excess, fma(x, second.excess, rest));
    return nan_unless(
        at.valid(), select(zero, theta * first.value, select(mu == F(0), -infinity<F>(), counted)));
  }

  template <class F>
  static PLICA_FN void slopes(const F* in, F* out, unsigned wanted) {
    const Counts<F> at(in);
    const auto [x, mu, theta, over_total, p] = at;
    const F n = theta + x;
    if ((wanted & 1U) != 0) {
      const F over_b = inverse(x + F(1));
      const F v = (F(-1) - fma(p, x - mu, -mu * over_total)) * over_b;
      const F log_ratio = log_one_plus(v, mu * ((n + F(1)) * over_total) * over_b).value;
      const F slope = log_ratio + (gap(over_b) - gap(inverse(n + F(1))) - inverse(n));
      out[0] = nan_unless(at.valid(), select(mu == F(0), -infinity<F>(), slope));
    }
    if ((wanted & 2U) != 0)
      out[1] = nan_unless(at.valid(), select(x == F(0), -p, p * (x - mu) * inverse(mu)));
    if ((wanted & 4U) != 0) {
      const F excess = log_one_plus((x - mu) * over_total, n * over_total).excess;
      out[2] = nan_unless(at.valid(), gap_fall(theta, x, n) + excess);
    }
  }
};

// The fourth argument is the logit of an extra zero.
struct ZinbLogProb {
  static constexpr int kArguments = 4;

  template <class F>
  static PLICA_FN F value(const F* in) {
    const F z = in[3];
    const F plain = NbLogProb::value(in);
    const auto zero = in[0] == F(0);
    // Each sum of exponentials is its larger term times 1 + exp(-distance).
    const F larger = select(zero, select(z > F(0), F(0), max(z, plain)), plain - max(z, F(0)));
    const F above = select(zero, decay(abs(z - plain)).left, F(0));
    const F below = decay(abs(z)).left;
    const F over = inverse(below + F(1));
    const F mixed = larger + log_one_plus((above - below) * over, (above + F(1)) * over).value;
    return nan_unless(plain == plain && z == z, mixed);  // NOLINT(misc-redundant-expression)
  }

  template <class F>
  static PLICA_FN void slopes(const F* in, F* out, unsigned wanted) {
    NbLogProb::slopes(in, out, wanted);
    const Counts<F> at(in);
    const F z = in[3];
    const F at_zero = at.at_zero();
    const auto zero = at.x == F(0);
    const auto valid = at.valid() && z == z;  // NOLINT(misc-redundant-expression)
    // The chance that a zero is the distribution's own.
    const F own = nan_unless(valid, select(zero, sigmoid(at_zero - z), F(1)));
    for (int i = 0; i < 3; ++i) {
      if ((wanted >> i & 1U) != 0) out[i] = out[i] * own;
    }
    const F if_zero = sigmoid(z - at_zero) * sigmoid(-z) * decay(-at_zero).gone;
    out[3] = nan_unless(valid, select(zero, if_zero, -sigmoid(z)));
  }
};

}  // namespace plica::math
