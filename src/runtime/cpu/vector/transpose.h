// Transposes a box through registers.
#pragma once

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/axes.h"
#include "runtime/cpu/prefetch.h"
#include "runtime/cpu/vector/intrinsics.h"

namespace plica::cpu {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): each instruction set needs its own

// Interleaves one half of each group of Side lanes. No lane leaves its group, so it is one
// instruction on every set.
template <int Side, int Half, class Vector, std::size_t... Lane>
PLICA_FN Vector zip(Vector a, Vector b, std::index_sequence<Lane...> /*lanes*/) {
  return __builtin_shufflevector(
      a, b,
      (Lane / Side * Side + Half * Side / 2 + Lane % Side / 2 + Lane % 2 * sizeof...(Lane))...);
}

// Transposes Count squares of Side by Side elements, whose outputs lie side by side. Pitches are in
// bytes.
template <class T, int Side, int Count>
PLICA_FN void transpose_squares(const std::byte* in, int64_t in_pitch, std::byte* out,
                                int64_t out_pitch) {
  using Vector = intrinsics::Vector<T, Count * Side * sizeof(T)>;
  constexpr std::make_index_sequence<std::size_t{Count} * Side> kLanes;
  Vector rows[Side];
  PLICA_UNROLL
  for (int i = 0; i < Side; ++i) {
    if constexpr (Count == 1) {
      std::memcpy(&rows[i], in + i * in_pitch, sizeof(Vector));
    } else {
      rows[i] = reinterpret_cast<Vector>(
          intrinsics::load_sixteens(in + i * in_pitch, in + (i + Side) * in_pitch));
    }
  }
  PLICA_UNROLL
  for (int round = 1; round < Side; round *= 2) {
    Vector zipped[Side];
    PLICA_UNROLL
    for (int i = 0; i < Side / 2; ++i) {
      zipped[2 * i] = zip<Side, 0>(rows[i], rows[i + Side / 2], kLanes);
      zipped[2 * i + 1] = zip<Side, 1>(rows[i], rows[i + Side / 2], kLanes);
    }
    PLICA_UNROLL
    for (int i = 0; i < Side; ++i) rows[i] = zipped[i];
  }
  PLICA_UNROLL
  for (int i = 0; i < Side; ++i) std::memcpy(out + i * out_pitch, &rows[i], sizeof(Vector));
}

// The last block of each axis overlaps the one before.
template <class T, int Side, int Count>
void transpose_blocks(const std::byte* in, std::byte* out, const plan::Axis outer,
                      const plan::Axis down, const plan::Axis across, const Ahead ahead) {
  constexpr int64_t kSize = sizeof(T);
  constexpr int64_t kStrip = 128 / kSize;  // two cache lines of each output row
  constexpr int kDown = std::max(Side, 4);
  constexpr int kAcross = std::max(Side * Count, 4);
  const int64_t in_pitch = across.in_stride * kSize;
  const int64_t out_pitch = down.out_stride * kSize;
  for (int64_t layer = 0; layer < outer.size; ++layer) {
    for (int64_t strip = 0; strip < across.size; strip += kStrip) {
      const int64_t strip_end = std::min(strip + kStrip, across.size);
      for (int64_t i = 0; i < down.size; i += kDown) {
        const int64_t row = std::min(i, down.size - kDown);
        for (int64_t j = strip; j < strip_end; j += kAcross) {
          const int64_t col = std::min(j, across.size - kAcross);
          const std::byte* source = in + col * in_pitch + (layer * outer.in_stride + row) * kSize;
          std::byte* target = out + row * out_pitch + (layer * outer.out_stride + col) * kSize;
          // Several blocks share their cache lines, and each fetches its part of them.
          constexpr int kSharingIn = std::min<int>(kCacheLine / (kDown * kSize), 4);
          constexpr int kSharingOut = std::min<int>(kCacheLine / (kAcross * kSize), 4);
          for (int k = 0; k < kAcross; k += kSharingIn)
            prefetch(source + (k + (i / kDown & (kSharingIn - 1))) * in_pitch, ahead.in);
          for (int k = 0; k < kDown; k += kSharingOut)
            prefetch(target + (k + (j / kAcross & (kSharingOut - 1))) * out_pitch, ahead.out);
          for (int a = 0; a < kDown; a += Side) {
            for (int b = 0; b < kAcross; b += Side * Count) {
              transpose_squares<T, Side, Count>(source + b * in_pitch + a * kSize, in_pitch,
                                                target + a * out_pitch + b * kSize, out_pitch);
            }
          }
        }
      }
    }
  }
}

// The input is contiguous along `down`, and the output along `across`. Returns false if the box is
// too thin for any square.
template <class T, int Side = 16 / sizeof(T)>
bool transpose(const std::byte* in, std::byte* out, const plan::Axis outer, const plan::Axis down,
               const plan::Axis across, const Ahead ahead) {
  if constexpr (Side * sizeof(T) < (Side < 4 ? 16 : 8)) {
    return false;
  } else {
    if (std::min(down.size, across.size) < std::max(Side, 4))
      return transpose<T, Side / 2>(in, out, outer, down, across, ahead);
    constexpr int kMost = Side * sizeof(T) == 16 ? intrinsics::kMovedBytes / 16 : 1;
    (across.size >= Side * kMost
         ? transpose_blocks<T, Side, kMost>
         : transpose_blocks<T, Side, 1>)(in, out, outer, down, across, ahead);
    return true;
  }
}

}  // namespace
}  // namespace plica::cpu
