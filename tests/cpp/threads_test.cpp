// How work is split among threads.
#include <gtest/gtest.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <thread>
#include <vector>

#include "plica/plica.h"
#include "runtime/cpu/thread_pool.h"

namespace {

using std::int64_t;

constexpr int64_t kCores = 64;

// The share of the work that the busiest of 64 cores would get, were all items alike.
double busiest_share = 0;

void on_64_cores(int64_t count, int64_t grain, plica::RangeTask task, void* state) {
  const int64_t each = std::max(grain, (count + kCores - 1) / kCores);
  busiest_share = static_cast<double>(each) / static_cast<double>(count);
  for (int64_t end = count; end > 0; end -= each)
    task(std::max<int64_t>(end - each, 0), end, state);
}

TEST(Split, OneLargeArrayFills64Cores) {
  constexpr int64_t kSide = 2048;
  constexpr int64_t kCount = kSide * kSide;
  std::vector<float> input(kCount);
  for (int64_t i = 0; i < kCount; ++i) input[i] = static_cast<float>(i % 1013 + 1);
  const float* x = input.data();
  const plica::Window patches = {.kernel_size = {16, 16}, .stride = {16}};
  const plica::Window audio = {.kernel_size = {1, 1024}, .stride = {1, 1024}};

  using Operation = std::function<void(float*, const plica::Context&)>;
  const std::vector<Operation> operations = {
      [&](float* y, auto& on) { plica::digamma({x, {kCount}}, {y, {kCount}}, on); },
      [&](float* y, auto& on) { plica::triu({x, {kSide, kSide}}, 0, {y, {kSide, kSide}}, on); },
      [&](float* y, auto& on) { plica::triu({x, {1, kCount}}, 9, {y, {1, kCount}}, on); },
      [&](float* y, auto& on) {
        plica::tril({x, {kCount / 16, 4, 4}}, 0, {y, {kCount / 16, 4, 4}}, on);
      },
      [&](float* y, auto& on) {
        plica::tril_indices(kSide - 1, kSide, 0,
                            {y, plica::DType::int32, {2, kSide * (kSide - 1) / 2}}, on);
      },
      [&](float* y, auto& on) {
        plica::unfold({x, {1, kSide, kSide}}, patches, {y, {256, kCount / 256}}, on);
      },
      [&](float* y, auto& on) {
        plica::unfold({x, {1, 1, kCount}}, audio, {y, {1024, kCount / 1024}}, on);
      },
      [&](float* y, auto& on) {
        plica::fold({x, {256, kCount / 256}}, {kSide}, patches, {y, {1, kSide, kSide}}, on);
      },
      [&](float* y, auto& on) {
        plica::unfold_backward({x, {kCount / 64, 64}}, {kCount / 2 + 32}, 0, 64, 32,
                               {y, {kCount / 2 + 32}}, on);
      },
  };
  for (std::size_t i = 0; i < operations.size(); ++i) {
    SCOPED_TRACE(i);
    std::vector<float> expected(kCount);
    std::vector<float> got(kCount);
    operations[i](expected.data(), {});
    busiest_share = 1;
    operations[i](got.data(), {.parallel_for = on_64_cores});
    EXPECT_LE(busiest_share, 1.2 / kCores);
    EXPECT_TRUE(got == expected);
  }
}

TEST(Pool, DoesEachItemOnceForConcurrentCallers) {
  const int before = plica::get_num_threads();
  plica::set_num_threads(5);
  const auto call_often = [] {
    for (int64_t count = 1; count < 400; ++count) {
      std::vector<int> visits(count);
      plica::cpu::run_on_pool(
          count, 1,
          [](int64_t begin, int64_t end, void* state) {
            for (int64_t i = begin; i < end; ++i) ++static_cast<int*>(state)[i];
          },
          visits.data());
      EXPECT_EQ(visits, std::vector<int>(count, 1));
    }
  };
  std::thread other(call_often);
  call_often();
  other.join();
  plica::set_num_threads(before);
}

}  // namespace
