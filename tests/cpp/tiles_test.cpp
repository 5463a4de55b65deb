#include <gtest/gtest.h>

#include <array>
#include <vector>

#include "plica/plica.h"

namespace plica {
namespace {

TEST(Tiles, RangesOfWindowsGiveTheImageBack) {
  const std::array<std::uint8_t, 7> image = {9, 200, 3, 255, 0, 17, 80};
  std::array<std::uint8_t, 7> result{};
  const ConstView x(image.data(), {1, 7});
  const View out(result.data(), {1, 7});
  const Window window = {.kernel_size = {4}, .stride = {2}, .edge = Edge::shift};
  ASSERT_EQ(window_count(x.shape, window), 3);
  std::vector<float> sums(window_sums_size(x.dtype, window, out.shape, out.dtype));
  EXPECT_EQ(sums.size(), 4U);

  std::array<std::uint8_t, 8> buffer{};
  for (const auto& [first, count] : {std::pair(0, 2), std::pair(2, 1)}) {
    const View tiles(buffer.data(), take_windows_shape(x, window, first, count));
    take_windows(x, window, first, tiles);
    EXPECT_THROW(add_windows(tiles, window, first, {Reduce::mean}, out), ArgumentError);
    add_windows(tiles, window, first, {Reduce::mean}, out, View(sums.data(), {4}));
  }
  EXPECT_EQ(result, image);
  EXPECT_THROW(take_windows_shape(x, window, 2, 2), ArgumentError);
}

TEST(Tiles, AFilterAndItsGradients) {
  const std::array x = {1.0F, 2.0F, 4.0F};
  const std::array weights = {1.0F, 2.0F, 3.0F, 4.0F};
  const std::array grad = {1.0F, 10.0F};
  const Window window = {.kernel_size = {2}};
  std::array<float, 2> filtered{};
  std::array<float, 3> by_x{};
  std::array<float, 4> by_weights{};
  local_filter({x.data(), {1, 3}}, {weights.data(), {1, 2, 2}}, window, {filtered.data(), {1, 2}});
  local_filter_x_gradient({grad.data(), {1, 2}}, {weights.data(), {1, 2, 2}}, window,
                          {by_x.data(), {1, 3}});
  local_filter_weights_gradient({grad.data(), {1, 2}}, {x.data(), {1, 3}}, window,
                                {by_weights.data(), {1, 2, 2}});
  EXPECT_EQ(filtered, (std::array{7.0F, 20.0F}));
  EXPECT_EQ(by_x, (std::array{1.0F, 23.0F, 40.0F}));
  EXPECT_EQ(by_weights, (std::array{1.0F, 20.0F, 2.0F, 40.0F}));
}

}  // namespace
}  // namespace plica
