// A location passes for an address, so that the checks and plans of the other back ends serve.
#include "metal/launch.h"
#include "plica/error.h"

namespace plica::metal {

constexpr int kOffsetBits = 48;
constexpr int kLastBuffer = 32766;

void* address_of(Location location) {
  if (location.buffer < 0 || location.buffer > kLastBuffer || location.offset < 0 ||
      location.offset >> kOffsetBits != 0) {
    throw ArgumentError("location is byte " + std::to_string(location.offset) + " of buffer " +
                        std::to_string(location.buffer) +
                        "; expected a byte below 2^48 of buffer 0 to 32766");
  }
  return reinterpret_cast<void*>((int64_t{location.buffer + 1} << kOffsetBits) + location.offset);
}

Location location_of(const void* address) {
  const auto bits = reinterpret_cast<int64_t>(address);
  return {static_cast<int>(bits >> kOffsetBits) - 1, bits & ((int64_t{1} << kOffsetBits) - 1)};
}

}  // namespace plica::metal
