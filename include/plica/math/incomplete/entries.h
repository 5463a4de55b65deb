// The regularised incomplete gamma and beta functions, their logarithms and their inverses. Side is
// 1 for the lower tail, and -1 for the upper. gamma_tail.h and beta_tail.h have the methods.
#pragma once

#include "plica/math/incomplete/densities.h"
#include "plica/math/incomplete/quantile.h"

namespace plica::math {

template <class Family, class Arguments>
struct OfTails : Arguments {
  static constexpr bool kValueInDouble = true;
  static constexpr bool kGradientsInDouble = true;
  static constexpr bool kIterates = true;
  static constexpr int kLast = Family::kShapes;

  // The derivative by a shape of the logarithm of whichever tail `tail` then holds.
  template <class F>
  static PLICA_FN F log_derivative_by(int shape, const F* in, Point<F> at, F tolerance,
                                      Tail<F>& tail) {
    const Dual<F> shapes[2] = {{in[0], F(shape == 0 ? 1 : 0)}, {in[kLast - 1], F(shape)}};
    const auto [exponent, factor, rate, side] =
        Family::tail(shapes, Point<Dual<F>>{{at.p, F(0)}, {at.q, F(0)}}, Dual<F>(tolerance, F(0)));
    tail = {exponent.value, factor.value, rate.value, side.value};
    return exponent.derivative +
           select(factor.value == F(0), F(0), factor.derivative / factor.value);
  }

  // Sets out[i] to that for each shape that is wanted.
  template <class F>
  static PLICA_FN Tail<F> tail_and_gradients(const F* in, Point<F> at, F* out, unsigned wanted,
                                             F tolerance) {
    Tail<F> tail = {};
    if ((wanted & ~(1U << kLast)) == 0) return Family::tail(in, at, tolerance);
    PLICA_UNROLL
    for (int i = 0; i < kLast; ++i) {
      if ((wanted >> i & 1U) != 0) out[i] = log_derivative_by(i, in, at, tolerance, tail);
    }
    return tail;
  }

  template <class F>
  static PLICA_FN auto has_usual_shapes(const F* in) {
    return min(in[0], in[kLast - 1]) > F(0) && max(in[0], in[kLast - 1]) < infinity<F>();
  }

  // The density's limit at x = 0, or else at the other end.
  template <class F, class Test>
  static PLICA_FN F density_at_end(const F* in, Test at_zero) {
    const F own = select(at_zero, in[0], kLast == 2 ? in[1] : infinity<F>());
    const F other = select(at_zero, Family::second_shape(in), in[0]);
    return select(own < F(1), infinity<F>(), select(own == F(1), other, F(0)));
  }
};

// P(a, x) or I_x(a, b) (DLMF 8.2.4, 8.17.2), its complement, or the logarithm of either. In double
// the bound grows by 8 |log result| ULP, or for a logarithm by 8 max(0, -log |result|).
template <class Family, int Side, bool Logarithm>
struct Distribution : OfTails<Family, typename Family::OfPoint> {
  using Base = OfTails<Family, typename Family::OfPoint>;
  using Base::kLast;

  static constexpr Bound kBound = {2, Logarithm ? 64 : 32, false};
  static constexpr bool kHasDensity = !Logarithm;

  template <class F>
  static PLICA_FN F group(const F* in) {
    return Family::method(in, Family::point(in[kLast]));
  }

  template <class F>
  static PLICA_FN F value(const F* in, F tolerance) {
    const Tail<F> tail = Family::tail(in, Family::point(in[kLast]), tolerance);
    if constexpr (Logarithm) return log_tail_and_rate(tail, F(Side)).high;
    const F own = tail.value();
    return select(tail.side == F(Side), own, F(1) - own);
  }

  template <class D>
  static PLICA_FN D fallback(const D* in) {
    const D chance = Side == 1 ? Family::limit(in) : 1 - Family::limit(in);
    return Logarithm ? log(chance) : chance;
  }

  template <class F>
  static PLICA_FN F density(const F* in) {
    return select(Base::has_usual_shapes(in), F(Side) * density_of(Family(), in), F(0));
  }

  template <class F>
  static PLICA_FN void gradients(const F* in, F* out, unsigned wanted, F tolerance) {
    const Point<F> at = Family::point(in[kLast]);
    const Tail<F> tail = Base::tail_and_gradients(in, at, out, wanted, tolerance);
    const auto is_own = tail.side == F(Side);
    const F size = tail.value();
    // From the derivative of the tail's logarithm to that of the result, but for its sign.
    const F weight = Logarithm ? select(is_own, F(1), size / (F(1) - size)) : size;
    const auto at_end = in[kLast] == F(0) || in[kLast] == F(Family::kEnd);
    const auto is_usual = Base::has_usual_shapes(in);
    PLICA_UNROLL
    for (int i = 0; i < kLast; ++i)
      out[i] = select(is_usual && !at_end, select(is_own, weight, -weight) * out[i], F(0));

    // A tail may underflow where the density does not.
    const F span = at.p * at.q;
    F density = weight * tail.rate / span;
    if (const auto is_tiny = weight < F(0x1p-960); any(is_tiny)) {
      density = select(is_tiny, exp(tail.logarithm() - log(span)) * tail.rate, density);
    }
    const auto at_zero = in[kLast] == F(0);
    const auto vanishes = Side == 1 ? at_zero : !at_zero;
    const F limit = Base::density_at_end(in, at_zero);
    density = select(at_end, Logarithm ? select(vanishes, F(0), limit) : limit, density);
    out[kLast] = select(is_usual, F(Side) * density, F(0));
  }
};

// The x at which a tail is p, by solve_quantile. In double the bound grows by 8 |log p| ULP. It is
// multiplied by the condition number where that is over 1.
template <class Family, int Side>
struct Quantile : OfTails<Family, typename Family::OfChance> {
  using Base = OfTails<Family, typename Family::OfChance>;
  using Base::kLast;

  static constexpr Bound kBound = {2, 32, false};

  // The method that its steps are likely to take.
  template <class F>
  static PLICA_FN F group(const F* in) {
    const F far = select(in[kLast] < F(0.5), F(kBelowMean), F(kAboveMean));
    return select(Family::size(in) < F(1), F(kSmallShape),
                  select(Family::size(in) < F(24), far, F(kUniform)));
  }

  template <class F>
  static PLICA_FN Chances<F> chances(const F* in) {
    const F other = F(1) - in[kLast];
    return {Side == 1 ? in[kLast] : other, Side == 1 ? other : in[kLast]};
  }

  template <class F>
  static PLICA_FN Solution<F> solved(const F* in, F tolerance) {
    return solve_quantile<Family>(in[0], Family::second_shape(in), chances(in), tolerance);
  }

  template <class F>
  static PLICA_FN F value(const F* in, F tolerance) {
    const auto [odds, beyond] = solved(in, tolerance);
    const F x = Family::point_of_odds(odds).p;
    return any(beyond < F(0)) ? x * exp(min(beyond, F(0))) : x;
  }

  template <class D>
  static PLICA_FN D fallback(const D* in) {
    const Chances<D> given = chances(in);
    const auto at_end = Family::has_ends(in) && (given.p == 0 || given.q == 0);
    return nan_unless(at_end, select(given.p == 0, D(0), D(Family::kEnd)));
  }

  // By the implicit function.
  template <class F>
  static PLICA_FN void gradients(const F* in, F* out, unsigned wanted, F tolerance) {
    const Chances<F> given = chances(in);
    const auto [odds, beyond] = solved(in, tolerance);
    const Point<F> at = Family::point_of_odds(odds);
    const Tail<F> tail = Base::tail_and_gradients(in, at, out, wanted, tolerance);
    const F span = at.p * at.q;
    const F shrunk = exp(-abs(beyond));
    const auto at_end = given.p == F(0) || given.q == F(0);
    const auto is_usual = Base::has_usual_shapes(in);
    PLICA_UNROLL
    for (int i = 0; i < kLast; ++i) {
      const F further = i == 0 ? min(beyond, F(0)) : max(beyond, F(0));
      const F by_shape = -(tail.side * out[i] / tail.rate + further / in[i]) * span * shrunk;
      out[i] = nan_unless(is_usual, select(at_end, F(0), by_shape));
    }
    const auto is_lower = select(beyond == F(0), tail.side, -beyond) > F(0);
    const F rate = select(beyond == F(0), tail.rate, select(is_lower, in[0], in[kLast - 1]));
    const F inside = span / select(is_lower, given.p, given.q) * shrunk / rate;
    const F limit = inverse(Base::density_at_end(in, given.p == F(0)));
    out[kLast] = nan_unless(is_usual, F(Side) * select(at_end, limit, inside));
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
