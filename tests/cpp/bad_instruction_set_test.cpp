// A program of its own, since a process chooses its instruction set once.
#include <gtest/gtest.h>

#include <cstdint>
#include <thread>
#include <vector>

#include "plica/plica.h"

namespace {

using std::int64_t;

void on_another_thread(int64_t count, int64_t /*grain*/, plica::RangeTask task, void* state) {
  std::thread(task, 0, count, state).join();
}

TEST(BadInstructionSet, IsRefusedOnTheCallersThread) {
  constexpr int64_t kSide = 1024;
  std::vector<float> values(kSide * kSide);
  const plica::View matrix(values.data(), {kSide, kSide});
  EXPECT_THROW(plica::triu(matrix, 0, matrix, {.parallel_for = on_another_thread}),
               plica::DeviceError);
}

}  // namespace
