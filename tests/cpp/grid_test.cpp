// The GPU's thread routines, run one thread after another here, must agree with the CPU back end.
#include <gtest/gtest.h>

#include "random_arrays.h"
#include "triangle/band/launch.h"
#include "triangle/packing/launch.h"
#include "triangle/segsum/launch.h"
#include "window/local_filter/centred_launch.h"
#include "window/tiles/launch.h"

namespace plica::test {
namespace {

constexpr int kCases = 3000;

DType any_dtype(Random& random) {
  return static_cast<DType>(random.between(0, static_cast<int64_t>(DType::complex128)));
}

constexpr auto kPlay = []<class Thread>(Thread, const auto& arguments, auto... arrays) {
  for (auto number = arguments.grid.threads; number-- > 0;)
    Thread::run(arguments, arrays..., number);
};

// `make` gives the plan that writes to an array.
template <class MakePlan>
void expect_agreement(const Array& initial, const MakePlan& make) {
  Array on_cpu = initial;
  Array on_grid = initial;
  cpu::run(make(on_cpu.view()), nullptr);
  plan::launch_on_grid(make(on_grid.view()), kPlay);
  ASSERT_TRUE(on_cpu.bytes() == on_grid.bytes());
}

TEST(Grid, Bands) {
  Random random;
  for (int i = 0; i < kCases && !HasFailure(); ++i) {
    SCOPED_TRACE(i);
    const Dims shape = {random.among({1, 2}), random.among({1, 3, 16}), random.between(1, 40),
                        random.between(1, 40)};
    const DType dtype = any_dtype(random);
    Array in(random, dtype, shape);
    const int64_t lowest = random.between(-45, 20);
    const int64_t highest = lowest + random.between(0, 70);
    const bool in_place = random.between(0, 3) == 0;
    expect_agreement(Array(random, dtype, shape), [&](const View& out) {
      return plan::band(in_place ? out : in.view(), lowest, highest, out);
    });
  }
}

TEST(Grid, Indices) {
  Random random;
  for (int i = 0; i < kCases && !HasFailure(); ++i) {
    SCOPED_TRACE(i);
    const auto stairs = plan::staircase(random.between(1, 40), random.between(1, 40),
                                        random.between(-40, 40), i % 2 == 0);
    if (stairs.count == 0) continue;
    const bool wide = random.between(0, 1) == 0;
    expect_agreement(Array(random, wide ? DType::int64 : DType::int32, {2, stairs.count}),
                     [&](const View& out) {
                       return plan::Indices{stairs, out.data, wide, out.strides[1], out.strides[0]};
                     });
  }
}

TEST(Grid, Packing) {
  Random random;
  for (int i = 0; i < kCases && !HasFailure(); ++i) {
    SCOPED_TRACE(i);
    const Dims shape = {random.among({1, 3, 16}), random.between(1, 20), random.between(1, 20)};
    const auto stairs = plan::staircase(shape[1], shape[2], random.between(-9, 9), i % 2 == 0);
    if (stairs.count == 0) continue;
    const DType dtype = any_dtype(random);
    Array matrices(random, dtype, shape);
    Array lists(random, dtype, {shape[0], stairs.count});
    expect_agreement(lists,
                     [&](const View& out) { return plan::packing(matrices.view(), out, stairs); });
    expect_agreement(matrices,
                     [&](const View& out) { return plan::packing(lists.view(), out, stairs); });
  }
}

TEST(Grid, CentredFilters) {
  using enum plan::Filter::Finds;
  Random random;
  for (int i = 0; i < kCases / 10 && !HasFailure(); ++i) {
    SCOPED_TRACE(i);
    const int64_t taps = random.among({3, 5, 7, 9, 11});
    const int64_t channels = random.between(1, 3) + (taps <= 5 && i % 2 == 0 ? 31 : 0);
    const int64_t width = 4 * random.between(1, 6);
    const int64_t plane = 5 * width;
    std::vector<float> pixels(2 * channels * plane);
    std::vector<float> by(2 * 3 * taps * plane);
    for (auto* values : {&pixels, &by})
      std::ranges::generate(*values,
                            [&] { return static_cast<float>(random.between(-99, 99)) / 7; });
    const auto finds = std::array{filtered, image, weights}[i % 3];
    const auto make = [&](const View& out) {
      const auto array = [&](auto own, std::vector<float>& values, int64_t step) {
        return plan::FilterArray{finds == own ? out.data : values.data(), 0, step, {0, width, 1}};
      };
      const plan::WindowAxis rows = {5, 3, 1, 1, 1, 5, 0, taps * plane, width};
      const plan::WindowAxis cols = {width, taps, 1, taps / 2, 1, width, 0, plane, 1};
      return plan::CentredFilter{{finds,
                                  DType::float32,
                                  1,
                                  2,
                                  channels,
                                  {plan::unwindowed(1, 0, 0), rows, cols},
                                  PaddingMode::zeros,
                                  array(image, pixels, plane),
                                  array(weights, by, 3 * taps * plane),
                                  array(filtered, pixels, plane)}};
    };
    std::vector<float> on_cpu(finds == weights ? by.size() : pixels.size());
    std::vector<float> on_grid = on_cpu;
    cpu::run(make({on_cpu.data(), {}}), nullptr);
    const plan::CentredFilter job = make({on_grid.data(), {}});
    ASSERT_TRUE(plan::is_centred(job));
    plan::launch_on_grid(job, kPlay);
    ASSERT_EQ(on_cpu, on_grid);
  }
}

plan::WindowAxis any_axis(Random& random, int64_t longest) {
  plan::WindowAxis axis{};
  axis.kernel = random.between(1, random.among({4, longest}));
  axis.dilation = random.among({1, 1, 1, 2, 3});
  axis.padding = random.among({0, 0, 1, 5});
  axis.stride = random.between(1, random.among({3, longest}));
  // Now and then so far apart that 32 bits do not hold the positions.
  if (random.between(0, 9) == 0) axis.padding = axis.stride = int64_t{1} << 40;
  const int64_t reach = axis.dilation * (axis.kernel - 1) + 1;
  axis.size = reach + random.between(0, 3 * longest);
  axis.windows = (axis.size + 2 * axis.padding - reach) / axis.stride + 1;
  return axis;
}

TEST(Grid, Windows) {
  Random random;
  for (int i = 0; i < kCases && !HasFailure(); ++i) {
    SCOPED_TRACE(i);
    const DType dtype = i % 2 == 0 ? DType::float32 : any_dtype(random);
    const int64_t planes = random.among({1, 2, 9});
    const plan::WindowAxis down = i % 3 == 0 ? plan::unwindowed(1, 0, 0) : any_axis(random, 4);
    const plan::WindowAxis across = any_axis(random, 40);
    Array image(random, dtype, {planes, down.size, across.size});
    Array columns(random, dtype,
                  {planes, down.kernel, across.kernel, down.windows * across.windows});
    const bool can_mirror = down.padding < down.size && across.padding < across.size;
    const auto mode = static_cast<PaddingMode>(
        can_mirror && random.between(0, 1) == 0 ? random.between(1, 3) : 0);
    const auto windows = [&](const View& from, const View& to, const Dims& pixels,
                             const Dims& taps) {
      plan::WindowAxis rows = down;
      plan::WindowAxis cols = across;
      rows.image_stride = pixels[1];
      cols.image_stride = pixels[2];
      rows.tap_stride = taps[1];
      cols.tap_stride = taps[2];
      rows.window_stride = taps[3] * cols.windows;
      cols.window_stride = taps[3];
      plan::Windows job = {from.data,
                           to.data,
                           dtype,
                           plan::merged({{planes, from.strides[0], to.strides[0]}}),
                           plan::simplified(rows),
                           plan::simplified(cols)};
      job.mode = mode;
      return job;
    };
    if (mode != PaddingMode::zeros) {
      expect_agreement(columns, [&](const View& out) {
        return plan::GeneralUnfold{
            plan::Unfold(windows(image.view(), out, image.view().strides, out.strides))};
      });
      const auto fold = [&](const View& out) {
        return plan::GeneralFold{
            plan::Fold(windows(columns.view(), out, out.strides, columns.view().strides))};
      };
      // Each back end has its own order for mirrored terms, which all its routines keep.
      if (plan::is_whole(dtype)) expect_agreement(image, fold);
      std::array<Array, 2> by_width = {image, image};
      for (const bool wide : {true, false}) {
        plan::prefers_wide_indices() = wide;
        plan::launch_on_grid(fold(by_width[wide].view()), kPlay);
      }
      ASSERT_TRUE(by_width[0].bytes() == by_width[1].bytes());
      continue;
    }
    expect_agreement(columns, [&](const View& out) {
      return plan::Unfold(windows(image.view(), out, image.view().strides, out.strides));
    });
    expect_agreement(image, [&](const View& out) {
      return plan::Fold(windows(columns.view(), out, out.strides, columns.view().strides));
    });
  }
}

}  // namespace
}  // namespace plica::test
