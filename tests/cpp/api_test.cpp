// The public interface, as a C++ user calls it.
#include <gtest/gtest.h>

#include <cfenv>
#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <numbers>
#include <vector>

#include "plica/plica.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace {

using Ints = std::vector<int>;
using std::int64_t;

TEST(Gamma, KnownValues) {
  const std::vector<double> x = {0.5, 1};
  std::vector<double> y(2);
  const plica::ConstView in(x.data(), {2});
  const plica::View out(y.data(), {2});
  plica::lgamma(in, out);
  EXPECT_DOUBLE_EQ(y[0], std::log(std::numbers::pi) / 2);
  plica::digamma(in, out);
  EXPECT_DOUBLE_EQ(y[1], -std::numbers::egamma);
  plica::trigamma(in, out);
  EXPECT_DOUBLE_EQ(y[0], std::pow(std::numbers::pi, 2) / 2);
  plica::polygamma(3, in, out);
  EXPECT_DOUBLE_EQ(y[0], std::pow(std::numbers::pi, 4));
}

TEST(Gamma, ReadsIntegersBackwardsIntoFloats) {
  const Ints x = {4, 0, 1};
  std::vector<float> y(2);
  plica::lgamma({&x[2], plica::DType::int32, {2}, {-2}}, {y.data(), {2}});
  EXPECT_EQ(y, (std::vector<float>{0, std::log(6.0F)}));
}

TEST(Gamma, IgnoresAndKeepsTheCallersFloatingPointMode) {
  const std::vector<float> x = {3e38F, 1e-40F, 0.3F};
  const auto results = [&x] {
    std::vector<float> y(6);
    plica::trigamma({x.data(), {3}}, {y.data(), {3}});
    plica::lgamma({x.data(), {3}}, {&y[3], {3}});
    return y;
  };
  const std::vector<float> expected = results();
  EXPECT_EQ(std::fpclassify(expected[0]), FP_SUBNORMAL);

  std::fesetround(FE_UPWARD);
#if defined(__x86_64__)
  _mm_setcsr(_mm_getcsr() | 0x8040);  // flushes subnormal results and inputs
#endif
  std::feclearexcept(FE_ALL_EXCEPT);
  const std::vector<float> got = results();
  EXPECT_EQ(std::fetestexcept(FE_ALL_EXCEPT), 0);
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetenv(FE_DFL_ENV);
  EXPECT_EQ(got, expected);
}

TEST(Triangle, InPlaceAndIndices) {
  Ints matrix = {1, 2, 3, 4, 5, 6};
  const plica::View view(matrix.data(), {2, 3});
  plica::triu(view, 1, view);
  EXPECT_EQ(matrix, (Ints{0, 2, 3, 0, 0, 6}));
  plica::tril(view, 1, view);
  EXPECT_EQ(matrix, (Ints{0, 2, 0, 0, 0, 6}));
  plica::triu_indices(2, 3, 1, view);
  EXPECT_EQ(matrix, (Ints{0, 0, 1, 1, 2, 2}));
  EXPECT_EQ(plica::tril_indices_shape(3, 3, std::numeric_limits<int64_t>::max()),
            (plica::Dims{2, 9}));
}

TEST(Window, FoldCountsHowOftenUnfoldReads) {
  const Ints image = {1, 2, 3, 4, 5, 6};
  const plica::ConstView x(image.data(), {1, 2, 3});
  const plica::Window window = {.kernel_size = {2, 2}};
  Ints columns(8);
  const plica::View cols(columns.data(), plica::unfold_shape(x, window));
  plica::unfold(x, window, cols);
  EXPECT_EQ(columns, (Ints{1, 2, 2, 3, 4, 5, 5, 6}));
  Ints sums(6);
  plica::fold(cols, {2, 3}, window, {sums.data(), plica::fold_shape(cols, {2, 3}, window)});
  EXPECT_EQ(sums, (Ints{1, 4, 3, 4, 10, 6}));
}

TEST(Window, SumsComplexNumbers) {
  using Complex = std::complex<float>;
  const std::vector<Complex> grad = {{1, 1}, {2, 0}, {0, 3}, {4, 4}};
  std::vector<Complex> sums(3);
  plica::unfold_backward({grad.data(), {2, 2}}, {3}, -1, 2, 1, {sums.data(), {3}});
  EXPECT_EQ(sums, (std::vector<Complex>{{1, 1}, {2, 3}, {4, 4}}));
}

TEST(Refusals, ViewsThatNoProgramCouldHave) {
  std::vector<float> y(4, 7);
  const plica::View out(y.data(), {2, 2});
  const auto f32 = plica::DType::float32;
  const int64_t huge = std::numeric_limits<int64_t>::max();
  const std::vector<float> x(5);
  for (const plica::ConstView& bad : std::vector<plica::ConstView>{
           {nullptr, f32, {2, 2}},
           {reinterpret_cast<const char*>(x.data()) + 1, f32, {2, 2}},
           {x.data(), f32, {2, 2}, plica::Dims{1}},
           {x.data(), f32, {2, 2}, {huge, 1}},
           {x.data(), f32, {2, 2}, {-huge - 1, 1}},
           {x.data(), f32, {2, -2}},
           {x.data(), f32, {huge, 2}, {0, 0}},
           {x.data(), static_cast<plica::DType>(99), {2, 2}},
           {x.data(), {2, 2}, {plica::DeviceKind::cuda, 0}},
       }) {
    EXPECT_THROW(plica::lgamma(bad, out), plica::ArgumentError);
    EXPECT_THROW(plica::tril(bad, 0, out), plica::ArgumentError);
  }
  EXPECT_EQ(y, std::vector<float>(4, 7));
  const std::vector<int64_t> ones(plica::kMaxAxes + 1, 1);
  EXPECT_THROW(plica::Dims(ones.begin(), ones.end()), plica::ArgumentError);
}

TEST(Refusals, HaveTheirOwnTypes) {
  std::vector<std::complex<float>> z(1);
  EXPECT_THROW(plica::polygamma_shape(0, {z.data(), {1}}), plica::DTypeError);
  EXPECT_THROW(plica::unfold_backward_shape({z.data(), {1, 1}}, {1}, 1, 1, 1), plica::AxisError);
}

TEST(Cuda, AMissingDeviceIsAnException) {
  const plica::Device missing = {plica::DeviceKind::cuda,
                                 static_cast<int>(plica::cuda_devices().size())};
  float value = 1;
  const plica::View view(&value, {1}, missing);
  EXPECT_THROW(plica::lgamma(view, view), plica::DeviceError);
}

}  // namespace
