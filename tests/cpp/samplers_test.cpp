#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "plica/math/variates/counts.h"
#include "plica/plica.h"

namespace {

using namespace plica;

// The known answers that Random123 publishes for Philox4x32-10.
TEST(Philox, GivesThePublishedAnswers) {
  const auto words = [](math::Block<math::U32> counter, math::U32 first, math::U32 second) {
    const auto found = math::philox(counter, first, second);
    return std::vector<math::U32>(found.at, found.at + 4);
  };
  using Words = std::vector<math::U32>;
  EXPECT_EQ(words({0, 0, 0, 0}, 0, 0), (Words{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
  EXPECT_EQ(words({~0U, ~0U, ~0U, ~0U}, ~0U, ~0U),
            (Words{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}));
  EXPECT_EQ(words({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, 0xa4093822, 0x299f31d0),
            (Words{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}));
}

// The greatest ratio of a count's probability to the hat over it. Poisson's has a chance of 0.
double tightest(double mean, double chance) {
  const math::Hat<double> hat(mean, chance);
  const double n = std::rint(mean / chance);
  double most = 0;
  for (int step = 1; step <= 4000; ++step) {
    const double e = step / 8000.0;
    for (const double side : {-1, 1}) {
      const double k = std::rint(mean + side * hat.distance(e));
      if (k < 0 || k > n) continue;
      const double logarithm = chance == 0
                                   ? k * std::log(mean) - mean
                                   : std::lgamma(n + 1) - std::lgamma(n - k + 1) +
                                         k * std::log(chance) + (n - k) * std::log1p(-chance);
      most = std::max(most, std::exp(logarithm - std::lgamma(k + 1)) / hat.height(e));
    }
  }
  return most;
}

// No number of draws could show a small gap in the hat.
TEST(Hat, LiesAboveEveryProbability) {
  double most = 0;
  for (int step = 0; step < 260; ++step) {
    const double mean = step < 200 ? 10 + step * 0.05 : 20 * std::pow(1.2, step - 200);
    most = std::max(most, tightest(mean, 0));
    for (const double chance : {0.01, 0.15, 0.35, 0.5}) {
      const double n = std::ceil(mean / chance);
      most = std::max(most, tightest(mean, mean / n));
    }
  }
  EXPECT_LT(most, 1);
  EXPECT_GT(most, 0.97);
}

TEST(Samplers, DrawAndDifferentiateThroughViews) {
  std::vector<double> draws(4096);
  std::vector<double> by_rate(draws.size());
  const Dims shape = {std::ssize(draws)};
  gamma_sample(3.0, 2.0, {.seed = 7}, View(draws.data(), DType::float64, shape));
  const double one = 1;
  const Argument parameters[] = {3.0, 2.0};
  const std::optional<View> outputs[] = {std::nullopt, View(by_rate.data(), DType::float64, shape)};
  sample_gradients(Sampler::gamma_sample, parameters, {.seed = 7},
                   ConstView(&one, DType::float64, Dims()), outputs);
  double sum = 0;
  for (std::size_t i = 0; i < draws.size(); ++i) {
    sum += draws[i];
    ASSERT_EQ(by_rate[i], -draws[i] / 2);
  }
  EXPECT_NEAR(sum / 4096, 1.5, 0.06);
  std::int64_t count = 0;
  EXPECT_THROW(gamma_sample(3.0, 2.0, {}, View(&count, DType::int64, Dims())), DTypeError);
}

}  // namespace
