#include "cpu/box.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "plan/dispatch.h"

namespace plica::cpu {
namespace {

using plan::Axis;

// Puts the axis along which the output moves least last. Returns whether there are elements.
bool arrange(Box& box) {
  const auto is_finer = [](const Axis& a, const Axis& b) {
    return a.size > 1 && (b.size == 1 || std::abs(a.out_stride) < std::abs(b.out_stride));
  };
  for (const int i : {0, 1, 0}) {
    if (is_finer(box[i], box[i + 1])) std::swap(box[i], box[i + 1]);
  }
  for (const int i : {1, 0}) {
    Axis& row = box[2];
    if (row.in_stride == 1 && row.out_stride == 1 && box[i].in_stride == row.size &&
        box[i].out_stride == row.size) {
      row.size *= std::exchange(box[i].size, 1);
    }
  }
  return box[0].size > 0 && box[1].size > 0 && box[2].size > 0;
}

template <class T, class Visit>
void for_each_row(const std::byte* in, std::byte* out, const Axis outer, const Axis inner,
                  const Visit& visit) {
  constexpr int64_t kSize = sizeof(T);
  for (int64_t i = 0; i < outer.size; ++i) {
    for (int64_t j = 0; j < inner.size; ++j) {
      visit(in + (i * outer.in_stride + j * inner.in_stride) * kSize,
            out + (i * outer.out_stride + j * inner.out_stride) * kSize);
    }
  }
}

template <class Vector, std::size_t Half, std::size_t... Lane>
Vector zip(Vector a, Vector b, std::index_sequence<Lane...> /*lanes*/) {
  constexpr std::size_t kCount = sizeof...(Lane);
  return __builtin_shufflevector(a, b, (Half * kCount / 2 + Lane / 2 + Lane % 2 * kCount)...);
}

// Transposes Side by Side elements. Pitches are in bytes.
template <class T, int Side>
__attribute__((always_inline)) inline void transpose_square(const std::byte* in, int64_t in_pitch,
                                                            std::byte* out, int64_t out_pitch) {
  using Vector [[gnu::vector_size(Side * sizeof(T))]] = T;
  Vector rows[Side];
  PLICA_UNROLL
  for (int i = 0; i < Side; ++i) std::memcpy(&rows[i], in + i * in_pitch, sizeof(Vector));
  PLICA_UNROLL
  for (int round = 1; round < Side; round *= 2) {
    Vector zipped[Side];
    PLICA_UNROLL
    for (int i = 0; i < Side / 2; ++i) {
      zipped[2 * i] = zip<Vector, 0>(rows[i], rows[i + Side / 2], std::make_index_sequence<Side>());
      zipped[2 * i + 1] =
          zip<Vector, 1>(rows[i], rows[i + Side / 2], std::make_index_sequence<Side>());
    }
    PLICA_UNROLL
    for (int i = 0; i < Side; ++i) rows[i] = zipped[i];
  }
  PLICA_UNROLL
  for (int i = 0; i < Side; ++i) std::memcpy(out + i * out_pitch, &rows[i], sizeof(Vector));
}

// The input is contiguous along `down`, and the output along `across`. The last square of each
// overlaps the one before. Returns false if the box is too thin for any square.
template <class T, int Side>
bool transpose(const std::byte* in, std::byte* out, const Axis outer, const Axis down,
               const Axis across, const Ahead ahead) {
  if constexpr (Side * sizeof(T) < (Side < 4 ? 16 : 8)) {
    return false;
  } else {
    if (std::min(down.size, across.size) < std::max(Side, 4))
      return transpose<T, Side / 2>(in, out, outer, down, across, ahead);
    constexpr int64_t kSize = sizeof(T);
    constexpr int64_t kStrip = 128 / kSize;  // two cache lines of each output row
    constexpr int kBlock = std::max(Side, 4);
    const int64_t in_pitch = across.in_stride * kSize;
    const int64_t out_pitch = down.out_stride * kSize;
    for_each_row<T>(in, out, plan::kUnitAxis, outer, [=](const std::byte* from, std::byte* to) {
      for (int64_t strip = 0; strip < across.size; strip += kStrip) {
        const int64_t strip_end = std::min(strip + kStrip, across.size);
        for (int64_t i = 0; i < down.size; i += kBlock) {
          const int64_t row = std::min(i, down.size - kBlock);
          for (int64_t j = strip; j < strip_end; j += kBlock) {
            const int64_t col = std::min(j, across.size - kBlock);
            const std::byte* source = from + col * in_pitch + row * kSize;
            std::byte* target = to + row * out_pitch + col * kSize;
            // Several blocks share their cache lines, and each fetches its part of them.
            constexpr int kSharing = kSize == 8 ? 2 : 4;
            const int64_t in_turn = i / kBlock & (kSharing - 1);
            const int64_t out_turn = j / kBlock & (kSharing - 1);
            for (int k = 0; k < kBlock; k += kSharing) {
              prefetch(source + (k + in_turn) * in_pitch, ahead.in);
              prefetch(target + (k + out_turn) * out_pitch, ahead.out);
            }
            for (int a = 0; a < kBlock; a += Side) {
              for (int b = 0; b < kBlock; b += Side) {
                transpose_square<T, Side>(source + b * in_pitch + a * kSize, in_pitch,
                                          target + a * out_pitch + b * kSize, out_pitch);
              }
            }
          }
        }
      }
    });
    return true;
  }
}

// For a fold of stride 2 or 3: Count contiguous rows become one. The compiler vectorises it.
template <class T, int Count>
void interleave(const std::byte* in, std::byte* out, const Axis outer, int64_t length,
                int64_t pitch, const Ahead ahead) {
  using Unaligned [[gnu::aligned(1), gnu::may_alias]] = T;
  for_each_row<T>(in, out, plan::kUnitAxis, outer, [=](const std::byte* first, std::byte* row) {
    const auto* __restrict from = reinterpret_cast<const Unaligned*>(first);
    auto* __restrict to = reinterpret_cast<Unaligned*>(row);
    for (int64_t i = 0; i < length * Count; i += kCacheLine / sizeof(T))
      prefetch(to + i, ahead.out);
    for (int64_t i = 0; i < length; ++i) {
      for (int k = 0; k < Count; ++k) to[i * Count + k] = from[k * pitch + i];
    }
  });
}

// Shorter rows go faster element by element.
constexpr int64_t kShortestRun = 3;

template <class T>
void copy(const std::byte* in, std::byte* out, const Box& box, const Ahead ahead) {
  constexpr int64_t kSize = sizeof(T);
  const auto [outer, middle, row] = box;
  if (row.out_stride == 1 && row.in_stride == 1 && row.size >= kShortestRun) {
    const int64_t bytes = row.size * kSize;
    return for_each_row<T>(in, out, outer, middle, [=](const std::byte* from, std::byte* to) {
      copy_bytes(from, to, bytes, ahead);
    });
  }
  if constexpr (kSize < 16) {
    if (row.out_stride == 1) {
      if (middle.in_stride == 1 && middle.out_stride == row.size && middle.size >= 8) {
        if (row.size == 2)
          return interleave<T, 2>(in, out, outer, middle.size, row.in_stride, ahead);
        if (row.size == 3)
          return interleave<T, 3>(in, out, outer, middle.size, row.in_stride, ahead);
      }
      if (middle.in_stride == 1 && transpose<T, 16 / kSize>(in, out, outer, middle, row, ahead))
        return;
      if (outer.in_stride == 1 && transpose<T, 16 / kSize>(in, out, middle, outer, row, ahead))
        return;
    }
  }
  // Along a short row, the loop itself would cost more than the elements.
  Box order = box;
  Axis& longest = order[outer.size > middle.size ? 0 : 1];
  if (row.size < 8 && longest.size > row.size) std::swap(longest, order[2]);
  const Axis along = order[2];
  for_each_row<T>(in, out, order[0], order[1], [along](const std::byte* from, std::byte* to) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < along.size; ++i) {
      std::memcpy(to + i * along.out_stride * kSize, from + i * along.in_stride * kSize, kSize);
    }
  });
}

}  // namespace

void copy_box(const std::byte* in, std::byte* out, int64_t element_size, Box box, Ahead ahead) {
  if (!arrange(box)) return;
  plan::with_element_size(element_size,
                          [&](auto element) { copy<decltype(element)>(in, out, box, ahead); });
}

void fill_box(std::byte* out, int64_t element_size, Box box, portable::U128 fill, Ahead ahead) {
  const auto* source = reinterpret_cast<const std::byte*>(&fill);
  if (!arrange(box)) return;
  for (Axis& axis : box) axis.in_stride = 0;
  const int64_t bytes = box[2].size * element_size;
  plan::with_element_size(element_size, [&](auto element) {
    if (box[2].out_stride != 1 || box[2].size < kShortestRun)
      return copy<decltype(element)>(source, out, box, ahead);
    for_each_row<decltype(element)>(
        source, out, box[0], box[1],
        [=](const std::byte*, std::byte* to) { fill_bytes(to, bytes, fill, ahead); });
  });
}

}  // namespace plica::cpu
