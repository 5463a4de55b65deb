// Writes runs of bytes, while fetching those that come later.
#pragma once

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "runtime/cpu/prefetch.h"
#include "runtime/cpu/vector/intrinsics.h"
#include "runtime/grid/piece.h"

namespace plica::cpu {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): each instruction set needs its own

using intrinsics::kMovedBytes;

template <int64_t Size>
using Bytes = intrinsics::Vector<unsigned char, Size>;

template <int64_t Size>
using Piece = std::integral_constant<int64_t, Size>;

template <int64_t Size>
PLICA_FN Bytes<Size> load_piece(const void* from, Piece<Size> /*size*/) {
  Bytes<Size> bytes;
  std::memcpy(&bytes, from, Size);
  return bytes;
}

// An element, repeated.
struct Pattern {
  Bytes<kMovedBytes> bytes;
  int64_t element_size;

  Pattern(const grid::U128& fill, int64_t size)
      : bytes(reinterpret_cast<Bytes<kMovedBytes>>(intrinsics::load_sixteens(&fill, &fill))),
        element_size(size) {}
};

// Calls run(piece) with the largest power of two that fits in `count`, up to a cache line. A loop
// over runs of one length goes inside.
template <int64_t Size = kCacheLine, class Run>
PLICA_FN void with_piece(int64_t count, const Run& run) {
  if (count >= Size) return run(Piece<Size>());
  if constexpr (Size > 1) with_piece<Size / 2>(count, run);
}

// A gait is how a run is written: an Ahead, or one of these two.
struct Unfetched {};

// Wide pieces reach further lines sooner, and crowd out the fetching. From main memory, rows of a
// triangle move a third faster in narrow ones on a Zen 4.
struct Narrow : Ahead {};

// Calls run(gait) for a job that writes this many bytes in order. Within the cache any fetching is
// a loss.
template <class Run>
PLICA_FN void with_gait(int64_t bytes, Ahead ahead, const Run& run) {
  if (bytes <= 3 << 20) return run(Unfetched());
  run(Narrow{ahead});
}

// Covers a run with make(offset, size), which reads from `in` unless that is nullptr. Pieces start
// on whole elements, and may overlap.
template <int64_t Size, class In, class Gait, class Make>
PLICA_FN void write_run(In in, std::byte* out, int64_t count, Piece<Size> /*size*/,
                        int64_t element_size, Gait gait, const Make& make) {
  constexpr int64_t kPart = std::min(Size, std::is_same_v<Gait, Narrow> ? 16 : kMovedBytes);
  const auto fetch = [&](int64_t at) PLICA_INLINE {
    if constexpr (!std::is_same_v<Gait, Unfetched>) {
      if constexpr (!std::is_null_pointer_v<In>) prefetch(in + at, gait.in);
      prefetch(out + at, gait.out);
    }
  };
  const auto write = [&](int64_t at) PLICA_INLINE {
    PLICA_UNROLL
    for (int64_t part = 0; part < Size; part += kPart) {
      const auto bytes = make(at + part, Piece<kPart>());
      std::memcpy(out + at + part, &bytes, kPart);
    }
  };
  if constexpr (Size == kPart) {
    // In place, a load would wait for a store that it overlaps.
    const auto last = make(count - Size, Piece<Size>());
    fetch(0);
    write(0);
    std::memcpy(out + count - Size, &last, Size);
  } else if constexpr (Size < kCacheLine) {
    fetch(0);
    write(0);
    write(count - Size);
  } else {
    int64_t at = 0;
    // A store across two cache lines costs twice as much.
    if (count >= 4 * kCacheLine) {
      fetch(0);
      write(0);
      at = kCacheLine -
           (static_cast<int64_t>(addresses(nullptr, out).out % kCacheLine) & -element_size);
    }
    for (; at < count - kCacheLine; at += kCacheLine) {
      fetch(at);
      write(at);
    }
    fetch(at);
    write(count - kCacheLine);
  }
}

template <int64_t Size, class Gait>
PLICA_FN void copy_bytes(const std::byte* in, std::byte* out, int64_t count, Piece<Size> piece,
                         Gait gait) {
  write_run(in, out, count, piece, 1, gait,
            [=](int64_t at, auto size) PLICA_INLINE { return load_piece(in + at, size); });
}

template <class Gait>
PLICA_FN void copy_bytes(const std::byte* in, std::byte* out, int64_t count, Gait gait) {
  with_piece(count, [=](auto piece) PLICA_INLINE { copy_bytes(in, out, count, piece, gait); });
}

template <class Gait>
PLICA_FN void fill_bytes(std::byte* out, int64_t count, const Pattern pattern, Gait gait) {
  with_piece(count, [=](auto piece) PLICA_INLINE {
    write_run(nullptr, out, count, piece, pattern.element_size, gait,
              [=](int64_t, auto size) PLICA_INLINE { return load_piece(&pattern.bytes, size); });
  });
}

}  // namespace
}  // namespace plica::cpu
