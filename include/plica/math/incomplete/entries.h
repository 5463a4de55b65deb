// The regularised incomplete gamma and beta functions, their logarithms and their inverses. Side is
// 1 for the lower tail, and -1 for the upper. gamma_tail.h and beta_tail.h have the methods.
#pragma once

#include "plica/math/distributions/beta.h"
#include "plica/math/distributions/gamma.h"

namespace plica::math {

template <class Family, class F>
PLICA_FN auto has_usual_shapes(const F* in) {
  const F last = in[Family::kShapes - 1];
  return min(in[0], last) > F(0) && max(in[0], last) < infinity<F>();
}

// P(a, x) or I_x(a, b) (DLMF 8.2.4, 8.17.2), its complement, or the logarithm of either. In double
// the bound grows by 8 |log result| ULP, or for a logarithm by 8 max(0, -log |result|).
template <class Tails, int Side, bool Logarithm>
struct Distribution : Tails::OfPoint {
  using Family = Tails;

  static constexpr int kLast = Family::kShapes;
  static constexpr Bound kBound = {2, Logarithm ? 64 : 32, false};
  static constexpr unsigned kClosedForms = Logarithm ? 0 : 1U << kLast;

  template <class F>
  static PLICA_FN Asked<F> asked(F tolerance) {
    return {F(Side), F(Logarithm ? 1 : 0), tolerance};
  }

  template <class F>
  static PLICA_FN F group(const F* in) {
    return Family::method(in, Family::point(in[kLast]));
  }

  template <class F>
  static PLICA_FN F value(const F* in, F tolerance) {
    const Point<F> at = Family::point(in[kLast]);
    return chance_from(Family::tail(in, at, tolerance), at, asked(tolerance));
  }

  template <class D>
  static PLICA_FN D fallback(const D* in) {
    return asked(D(0)).of_lower(Family::limit(in));
  }

  template <class F>
  static PLICA_FN void closed_forms(const F* in, F* out) {
    out[kLast] = select(has_usual_shapes<Family>(in), F(Side) * density_of(Family(), in), F(0));
  }

  template <class F>
  static PLICA_FN void gradients(const F* in, F* out, unsigned wanted, F tolerance) {
    const Sensitivity<F> by =
        sensitivity_at<Family>(in, Family::point(in[kLast]), asked(tolerance), wanted);
    PLICA_UNROLL
    for (int i = 0; i <= kLast; ++i)
      out[i] =
          select(has_usual_shapes<Family>(in), i < kLast ? by.by_shape[i % 2] : by.by_point, F(0));
  }
};

// The x at which a tail is p, by solve_quantile. In double the bound grows by 8 |log p| ULP. It is
// multiplied by the condition number where that is over 1.
template <class Tails, int Side>
struct Quantile : Tails::OfChance {
  using Family = Tails;

  static constexpr bool kSolves = true;
  static constexpr int kLast = Family::kShapes;
  static constexpr Bound kBound = kQuantileBound;

  template <class F>
  static PLICA_FN Asked<F> asked(F tolerance) {
    return {F(Side), F(0), tolerance};
  }

  template <class F>
  static PLICA_FN F group(const F* in) {
    return quantile_group(Family::size(in), in[kLast]);
  }

  template <class F>
  static PLICA_FN Solution<F> solved(const F* in, F tolerance) {
    return quantile_of<Family>(in, log_chances(in[kLast], asked(tolerance)), tolerance);
  }

  template <class F>
  static PLICA_FN F value(const F* in, F tolerance) {
    return outcome_of<Family>(solved(in, tolerance), F(1));
  }

  template <class D>
  static PLICA_FN D fallback(const D* in) {
    const auto at_end = Family::has_ends(in) && (in[kLast] == 0 || in[kLast] == 1);
    return nan_unless(at_end, select(in[kLast] == (Side == 1 ? 0 : 1), D(0), D(Family::kEnd)));
  }

  template <class F>
  static PLICA_FN void gradients(const F* in, F* out, unsigned wanted, F tolerance) {
    const QuantileSlopes<F> by =
        quantile_slopes<Family>(in, solved(in, tolerance), in[kLast], asked(tolerance), wanted);
    PLICA_UNROLL
    for (int i = 0; i <= kLast; ++i)
      out[i] = nan_unless(has_usual_shapes<Family>(in),
                          i < kLast ? by.by_shape[i % 2] * by.span : by.by_chance);
  }
};

struct LowerGamma : Distribution<GammaTails, 1, false> {
  static constexpr Example kExample = {{2.5, 2}, 0.4505840486472198};
};

struct UpperGamma : Distribution<GammaTails, -1, false> {
  static constexpr Example kExample = {{2.5, 2}, 0.5494159513527802};
};

struct LogLowerGamma : Distribution<GammaTails, 1, true> {
  static constexpr Example kExample = {{2.5, 2}, -0.7972106518608857};
};

struct LogUpperGamma : Distribution<GammaTails, -1, true> {
  static constexpr Example kExample = {{2.5, 2}, -0.5988994716092456};
};

struct LowerGammaInverse : Quantile<GammaTails, 1> {
  static constexpr Example kExample = {{2.5, 0.25}, 1.3373014047160816};
};

struct UpperGammaInverse : Quantile<GammaTails, -1> {
  static constexpr Example kExample = {{2.5, 0.25}, 3.312839881914625};
};

struct LowerBeta : Distribution<BetaTails, 1, false> {
  static constexpr Example kExample = {{1.5, 3, 0.25}, 0.3974609375};
};

struct UpperBeta : Distribution<BetaTails, -1, false> {
  static constexpr Example kExample = {{1.5, 3, 0.25}, 0.6025390625};
};

struct LogLowerBeta : Distribution<BetaTails, 1, true> {
  static constexpr Example kExample = {{1.5, 3, 0.25}, -0.9226586201568581};
};

struct LogUpperBeta : Distribution<BetaTails, -1, true> {
  static constexpr Example kExample = {{1.5, 3, 0.25}, -0.5066027816940653};
};

struct LowerBetaInverse : Quantile<BetaTails, 1> {
  static constexpr Example kExample = {{1.5, 3, 0.25}, 0.17112824273900182};
};

struct UpperBetaInverse : Quantile<BetaTails, -1> {
  static constexpr Example kExample = {{1.5, 3, 0.25}, 0.47151896849523717};
};

}  // namespace plica::math
