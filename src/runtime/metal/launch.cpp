// A location passes for an address, so that the checks and plans of the other back ends serve.
#include "runtime/metal/launch.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "plica/error.h"

namespace plica::metal {

namespace {

constexpr int kOffsetBits = 48;
constexpr int kLastBuffer = 32766;

// The system ends work that keeps the GPU for seconds. An M1 runs about 2^40 instructions a second,
// and one thread 2^30.
constexpr double kMostStepsOfLaunch = 0x1p36;
constexpr double kMostStepsOfThread = 0x1p30;

// A power of two, and at most 2^30, which is far from the 32 bits of a grid's extent.
int64_t most_threads(const std::string& kernel, double steps) {
  if (steps > kMostStepsOfThread) {
    throw DeviceError("one thread of " + kernel +
                      " would run until the system ended it; expected shorter rows, sums or "
                      "windows on Metal, or the CPU");
  }
  const double fitting = kMostStepsOfLaunch / std::max(steps, kStepsOfCopy);
  return static_cast<int64_t>(std::bit_floor(static_cast<std::uint64_t>(fitting)));
}

}  // namespace

Location location_of(const void* address) {
  const auto bits = reinterpret_cast<int64_t>(address);
  return {static_cast<int>(bits >> kOffsetBits) - 1, bits & ((int64_t{1} << kOffsetBits) - 1)};
}

void* address_of(Location location) {
  if (location.buffer < 0 || location.buffer > kLastBuffer || location.offset < 0 ||
      location.offset >> kOffsetBits != 0) {
    throw ArgumentError("location is byte " + std::to_string(location.offset) + " of buffer " +
                        std::to_string(location.buffer) +
                        "; expected a byte below 2^48 of buffer 0 to 32766");
  }
  return reinterpret_cast<void*>((int64_t{location.buffer + 1} << kOffsetBits) + location.offset);
}

void list_launches(Launches& launches, const std::string& kernel, std::span<std::byte> submitted,
                   int64_t threads, double steps, std::span<const void* const> arrays,
                   std::span<const std::uint16_t> table) {
  // A buffer takes the slot of its first array, at its least offset.
  std::vector<std::optional<Location>> buffers(arrays.size());
  std::array<Location, grid::kMostArrays> bound{};
  grid::Header header{};
  const auto any = std::ranges::find_if(arrays, [](const void* each) { return each != nullptr; });
  const auto location = [&](std::size_t i) {
    return location_of(arrays[i] != nullptr ? arrays[i] : *any);
  };
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    const Location own = bound[i] = location(i);
    std::size_t slot = i;
    for (std::size_t other = 0; other < arrays.size(); ++other) {
      if (location(other).buffer != own.buffer) continue;
      slot = std::min(slot, other);
      bound[i].offset = std::min(bound[i].offset, location(other).offset);
    }
    buffers[slot] = bound[i];
    header.places[i] =
        static_cast<int64_t>(slot) << grid::kSlotShift | (own.offset - bound[i].offset);
  }
  const int64_t most = most_threads(kernel, steps);
  for (; header.first_thread < threads; header.first_thread += most) {
    std::memcpy(submitted.data(), &header, sizeof header);
    const int64_t count = std::min(threads - header.first_thread, most);
    launches.push_back({kernel,
                        {submitted.begin(), submitted.end()},
                        bound[0],
                        bound[1],
                        table,
                        static_cast<std::uint32_t>(count),
                        buffers});
  }
}

}  // namespace plica::metal
