#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <numbers>

#include "plica/plica.h"

namespace plica {
namespace {

TEST(Functions, AnEntryIsAFunction) {
  const std::array x = {5.0, 0.5};
  std::array<double, 2> out{};
  gamma({x.data(), {2}}, {out.data(), {2}});
  EXPECT_EQ(out[0], 24);
  EXPECT_DOUBLE_EQ(out[1], std::sqrt(std::numbers::pi));
}

TEST(Functions, ASumAndItsGradients) {
  const std::array counts = {0, 3, -1, 1, 2, 2};
  const std::array rates = {1.0, 2.0};
  const std::array kept = {true, false, true};
  const std::array<Argument, 2> arguments = {ConstView(counts.data(), {3, 2}),
                                             ConstView(rates.data(), {2})};
  const Options options = {.sum_over = Dims{0, 1}, .where = ConstView(kept.data(), {3, 1})};
  EXPECT_EQ(result_shape(Function::poisson_log_prob, arguments, options), Dims{});
  EXPECT_EQ(workspace_size(Function::poisson_log_prob, arguments, options), 0U);

  double total = 0;
  evaluate(Function::poisson_log_prob, arguments, options, {&total, {}});
  EXPECT_NEAR(total, 5 * std::log(2) - 6 - std::log(24), 1e-14);

  const double grad = 2;
  std::array<double, 2> by_rate{};
  const std::array<std::optional<View>, 2> outputs = {std::nullopt, View(by_rate.data(), {2})};
  gradients(Function::poisson_log_prob, arguments, options, {&grad, {}}, outputs);
  EXPECT_EQ(by_rate, (std::array{0.0, 1.0}));
}

TEST(Functions, ThePolygammaKernelsHaveGradientsToo) {
  const std::array x = {1.0, 0.0};
  const std::array grad = {2.0, 0.0};
  std::array<double, 2> by_x{};
  const std::array<Argument, 1> arguments = {ConstView(x.data(), {2})};
  const std::array<std::optional<View>, 1> outputs = {View(by_x.data(), {2})};
  gradients(Function::lgamma, arguments, {}, {grad.data(), {2}}, outputs);
  EXPECT_DOUBLE_EQ(by_x[0], -2 * std::numbers::egamma);
  EXPECT_EQ(by_x[1], 0);

  const std::array kept = {true, false, true, false};
  const Options options = {.sum_over = Dims{0, 1}, .where = ConstView(kept.data(), {2, 2})};
  gradients(Function::digamma, arguments, options, {grad.data(), {}}, outputs);
  EXPECT_DOUBLE_EQ(by_x[0], 4 * std::numbers::pi * std::numbers::pi / 6);
  EXPECT_EQ(by_x[1], 0);
}

TEST(Functions, RefusalsWriteNothing) {
  std::array x = {1.0F, 2.0F};
  const View view(x.data(), {2});
  const std::array<Argument, 2> arguments = {view, 2.0};
  const std::array<std::optional<View>, 2> outputs = {view, std::nullopt};
  EXPECT_THROW(gradients(Function::lbeta, arguments, {}, view, outputs), OverlapError);
  EXPECT_THROW(evaluate(Function::gamma, arguments, {}, view), ArgumentError);
  EXPECT_THROW(evaluate(Function::lbeta, arguments, {.sum_over = Dims{1}}, view), AxisError);
  EXPECT_EQ(x, (std::array{1.0F, 2.0F}));
}

}  // namespace
}  // namespace plica
