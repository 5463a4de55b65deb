// The reference of sweep.py, in long double. It shares no code and no coefficient with plica.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

namespace {

using Real = long double;

// B(2j) from j = 1.
constexpr std::array<Real, 8> kBernoulli = {1.0L / 6,  -1.0L / 30,     1.0L / 42, -1.0L / 30,
                                            5.0L / 66, -691.0L / 2730, 7.0L / 6,  -3617.0L / 510};

Real power(Real x, int exponent) {
  Real product = x;
  for (int i = 1; i < exponent; ++i) product *= x;
  return product;
}

// The sum of (x + k)^-s over k from 0, for x > 0. At s = 1 it is -psi(x).
Real zeta(int s, Real x) {
  Real sum = 0;
  while (x < 12 + s) sum += 1 / power(x++, s);
  const Real t = 1 / x;
  Real series = 0.5L;
  Real factor = s * t / 2;
  for (int j = 1; j <= std::ssize(kBernoulli); ++j) {
    series += kBernoulli[j - 1] * factor;
    factor *= t * t * (Real((s + 2 * j - 1) * (s + 2 * j)) / ((2 * j + 1) * (2 * j + 2)));
  }
  return sum + series * power(t, s) + (s == 1 ? -std::log(x) : power(t, s - 1) / (s - 1));
}

// Order -1 is lgamma. x is finite, and no pole.
Real exact(int order, Real x) {
  int ignored = 0;
  if (order < 0) return lgammal_r(x, &ignored);
  const int s = order + 1;
  const int sign = s % 2 == 0 ? 1 : -1;
  Real factor = sign;
  for (int k = 2; k <= order; ++k) factor *= k;
  if (x > 0) return factor * zeta(s, x);
  const Real poles = zeta(s, x - std::floor(x)) + sign * zeta(s, std::ceil(x) - x);
  return factor * (poles - sign * zeta(s, 1 - x));
}

float number(std::int64_t bits) { return std::bit_cast<float>(static_cast<std::uint32_t>(bits)); }

// A polynomial through exact values stands for a run of floats, where it matches at both ends and
// in the middle to a ten-thousandth of a float's last place.
bool interpolate(int order, std::int64_t first, int count, double* values) {
  constexpr int kNodes = 6;
  const Real start = number(first);
  const Real end = number(first + count - 1);
  if (start < 0 && std::floor(start) != std::floor(end)) return false;
  std::array<double, kNodes> nodes{};
  std::array<Real, kNodes> newton{};
  for (int i = 0; i < kNodes; ++i) {
    nodes[i] = std::round((count - 1) * (1 - std::cos(std::numbers::pi * (i + 0.5) / kNodes)) / 2);
    newton[i] = exact(order, number(first + static_cast<int>(nodes[i])));
  }
  for (int level = 1; level < kNodes; ++level) {
    for (int i = kNodes - 1; i >= level; --i) {
      newton[i] = (newton[i] - newton[i - 1]) / (nodes[i] - nodes[i - level]);
    }
  }
  std::array<double, kNodes> terms{};
  std::ranges::copy(newton, terms.begin());
  const auto at = [&](int k) {
    double sum = terms[kNodes - 1];
    for (int i = kNodes - 2; i >= 0; --i) sum = sum * (k - nodes[i]) + terms[i];
    return sum;
  };
  for (const int k : {0, count / 2, count - 1}) {
    const Real error = std::abs(at(k) - exact(order, number(first + k)));
    const bool fits = error <= 6e-12 * std::abs(at(k)) && at(k) / at(0) > 0.25;
    if (!fits) return false;
  }
  for (int k = 0; k < count; ++k) values[k] = at(k);
  return true;
}

}  // namespace

// The true values at `count` consecutive floats of one binade, given the bits of the first.
// Poles give NaN. NOLINTNEXTLINE(misc-no-recursion): halves the run
extern "C" void true_values(int order, std::int64_t first, int count, double* values) {
  const auto is_pole = [](float x) { return x <= 0 && x == std::floor(x); };
  if (count >= 64 && number(first) > -0x1p23F) {
    if (!is_pole(number(first)) && interpolate(order, first, count, values)) return;
    true_values(order, first, count / 2, values);
    true_values(order, first + count / 2, count - count / 2, values + count / 2);
    return;
  }
  for (int k = 0; k < count; ++k) {
    const float x = number(first + k);
    values[k] = is_pole(x) ? NAN : static_cast<double>(exact(order, x));
  }
}

extern "C" double true_value(int order, double x) { return static_cast<double>(exact(order, x)); }

// The errors in units in the last place of max(|truth|, floor), or -1 where the truth is NaN.
// Infinity stands for 2^128, and for all beyond.
extern "C" void errors_of(const float* got, const double* truths, double floor, int count,
                          double* errors) {
  const auto capped = [](double y) { return std::max(std::min(y, 0x1p128), -0x1p128); };
  for (int k = 0; k < count; ++k) {
    const double size = std::clamp(std::max(std::abs(truths[k]), floor), 0x1p-126, 0x1p127);
    const auto binade = std::bit_cast<double>(std::bit_cast<std::uint64_t>(size) >> 52 << 52);
    const double error = std::abs(capped(got[k]) - capped(truths[k])) * 0x1p23 / binade;
    errors[k] = std::isnan(truths[k]) ? -1 : std::isnan(got[k]) ? INFINITY : error;
  }
}
