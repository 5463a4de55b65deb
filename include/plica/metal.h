/// The host side of the Metal back end. It needs no Objective-C, and no Mac.
///
/// plica does not talk to Metal. On views of DeviceKind::metal, an operator appends to
/// Context::launches what to dispatch, in order, and the caller encodes that on its own queue.
/// Metal has no float64, so float64 and complex128 are refused.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "plica/export.h"

namespace plica::metal {

/// The shader, whole. Compile it with safe math.
PLICA_API std::string_view source();

/// The shader with only that kernel, which is far quicker to compile.
PLICA_API std::string source(std::string_view kernel);

/// A place in one of the caller's MTLBuffers.
struct Location {
  int buffer;           ///< a number of the caller's choice, from 0 to 32766
  std::int64_t offset;  ///< in bytes, below 2^48
};

/// What stands for a location as a view's `data`. Views of one buffer must use the same number, so
/// that overlaps are seen.
PLICA_API void* address_of(Location location);

/// One call of dispatchThreads, with any size of threadgroup. Each has a bounded amount of work, so
/// commit the command buffer between two launches of the same kernel.
struct Launch {
  std::string kernel;
  std::vector<std::byte> arguments;  ///< for setBytes at index 0; a multiple of 8, below 4 KB
  Location in;  ///< these two can stand for `buffers` where it has two, but may then alias
  Location out;
  std::span<const std::uint16_t> table;  ///< index 3, unless empty; never changes or goes away
  std::uint32_t threads;
  /// From index 1 on. No buffer comes twice, because Metal's arguments must not alias. Where there
  /// is none, bind a spare buffer of any size, and a different one each time.
  std::vector<std::optional<Location>> buffers{};
};

}  // namespace plica::metal
