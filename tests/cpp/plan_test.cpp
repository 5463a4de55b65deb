// The integer work, at sizes that no test could allocate.
#include <gtest/gtest.h>

#include <limits>

#include "random_arrays.h"
#include "runtime/grid/layout.h"
#include "triangle/band/plan.h"
#include "triangle/packing/plan.h"

namespace plica::test {
namespace {

template <class Index>
void expect_exact_division() {
  constexpr int64_t kLargest = std::numeric_limits<Index>::max();
  Random random;
  const auto any = [&] {
    return random.between(1, kLargest >> random.between(0, 8 * sizeof(Index) - 2));
  };
  for (int i = 0; i < 100000; ++i) {
    const int64_t divisor = i == 0 ? kLargest : any();
    const auto divider = plan::divider<Index>(divisor);
    const int64_t multiple = kLargest / divisor * divisor;
    for (const int64_t dividend : {int64_t{0}, any(), multiple - 1, multiple, kLargest}) {
      ASSERT_EQ(divider.divide(static_cast<Index>(dividend)), dividend / divisor);
    }
  }
}

TEST(Divider, IsExactIn32Bits) { expect_exact_division<std::int32_t>(); }

TEST(Divider, IsExactIn64Bits) { expect_exact_division<int64_t>(); }

TEST(Staircase, FindsTheEndsOfRowsFarPast32Bits) {
  const int64_t side = 1000000007;
  const grid::Staircase stairs = plan::staircase(side, side, 0, false);
  EXPECT_EQ(stairs.count, side * (side + 1) / 2);
  Random random;
  for (int i = 0; i < 10000; ++i) {
    const int64_t row = random.between(1, side - 1);
    const grid::Cell first = stairs.cell(row * (row + 1) / 2);
    const grid::Cell before = stairs.cell(row * (row + 1) / 2 - 1);
    ASSERT_EQ((Dims{first.row, first.col, before.row, before.col}),
              (Dims{row, 0, row - 1, row - 1}));
  }
}

TEST(Axes, MergeWhereBothArraysContinue) {
  const plan::Axes axes = plan::merged({{5, 1, 1}, {1, 99, 7}, {2, 40, 15}, {3, 5, 5}});
  ASSERT_EQ(axes.size(), 2U);
  EXPECT_EQ((Dims{axes[0].size, axes[0].in_stride, axes[1].size, axes[1].in_stride}),
            (Dims{2, 40, 15, 1}));
}

TEST(Layout, WidensItsIndicesBeforeTheyOverflow) {
  const auto is_narrow = [](int64_t rows, int64_t in_stride) {
    plan::Layout layout(nullptr, nullptr, 4, 4, {1024, 1, 1});
    layout.add(plan::row_axis({rows, in_stride, 1024}));
    return layout.is_narrow();
  };
  EXPECT_TRUE(is_narrow(1 << 20, 1024));
  EXPECT_FALSE(is_narrow(1 << 21, 0));
  EXPECT_FALSE(is_narrow(2, -(int64_t{1} << 31)));
}

}  // namespace
}  // namespace plica::test
