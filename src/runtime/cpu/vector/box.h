// Copies and fills small strided boxes of elements: the inner loops of triangle and unfold.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "runtime/cpu/copy_kernels.h"
#include "runtime/cpu/vector/pick.h"
#include "runtime/cpu/vector/runs.h"
#include "runtime/cpu/vector/transpose.h"
#include "runtime/type_dispatch.h"

namespace plica::cpu {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): each instruction set needs its own

using plan::Axis;

// Puts the axis along which the output moves least last. Returns whether there are elements.
inline bool arrange(Box& box) {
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

template <class T, class Visit>
void for_each_element(const std::byte* in, std::byte* out, Box box, const Visit visit) {
  // Along a short row, the loop itself would cost more than the elements. But steps of a multiple
  // of 1 KB would fall in a few sets of the cache.
  const bool collides = box[0].out_stride * int64_t{sizeof(T)} % 1024 == 0;
  Axis& longer = box[box[0].size > box[1].size && !collides ? 0 : 1];
  if (box[2].size < std::min<int64_t>(longer.size, 8)) std::swap(longer, box[2]);
  const Axis along = in_bytes(box[2], sizeof(T));
  for_each_row<T>(in, out, box[0], box[1], [=](const std::byte* from, std::byte* to) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < along.size; ++i)
      visit(from + i * along.in_stride, to + i * along.out_stride);
  });
}

// For a fold of stride 2 to 4: Count contiguous rows become one. The compiler vectorises it.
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

// For an unfold of stride 2 to 4, or of as many interleaved channels.
template <class T, int Step, int Bytes = kMovedBytes>
void pick_rows(const std::byte* in, std::byte* out, const Box box, const Ahead ahead) {
  if constexpr (Bytes > 16) {
    if (box[2].size * int64_t{sizeof(T)} < Bytes)
      return pick_rows<T, Step, 16>(in, out, box, ahead);
  }
  for_each_row<T>(in, out, box[0], box[1], [=](const std::byte* from, std::byte* to) PLICA_INLINE {
    Picker<T, Step, Bytes / sizeof(T)>::run(from, to, box[2].size, ahead);
  });
}

// Strides count bytes.
inline void copy_rows(const std::byte* in, std::byte* out, const Axis outer, const Axis inner,
                      int64_t length, const Ahead ahead) {
  // A long row streams, as a triangle's does.
  if (length >= 512) {
    return for_each_row<std::byte>(
        in, out, outer, inner, [=](const std::byte* from, std::byte* to) PLICA_INLINE {
          copy_bytes(from, to, length, Piece<kCacheLine>(), Narrow{ahead});
        });
  }
  with_piece(length, [=](auto piece) PLICA_INLINE {
    for_each_row<std::byte>(in, out, outer, inner,
                            [=](const std::byte* from, std::byte* to)
                                PLICA_INLINE { copy_bytes(from, to, length, piece, ahead); });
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
    return copy_rows(in, out, in_bytes(outer, kSize), in_bytes(middle, kSize), bytes, ahead);
  }
  if constexpr (kSize < 16) {
    if (row.out_stride == 1) {
      if (is_picked(row.in_stride, row.size, kSize)) {
        if (row.in_stride == 2) return pick_rows<T, 2>(in, out, box, ahead);
        if (row.in_stride == 3) return pick_rows<T, 3>(in, out, box, ahead);
        return pick_rows<T, 4>(in, out, box, ahead);
      }
      if (middle.in_stride == 1 && middle.out_stride == row.size && middle.size >= 8) {
        if (row.size == 2)
          return interleave<T, 2>(in, out, outer, middle.size, row.in_stride, ahead);
        if (row.size == 3)
          return interleave<T, 3>(in, out, outer, middle.size, row.in_stride, ahead);
        if (row.size == 4)
          return interleave<T, 4>(in, out, outer, middle.size, row.in_stride, ahead);
      }
      if (middle.in_stride == 1 && transpose<T>(in, out, outer, middle, row, ahead)) return;
      if (outer.in_stride == 1 && transpose<T>(in, out, middle, outer, row, ahead)) return;
    }
  }
  for_each_element<T>(in, out, box,
                      [](const std::byte* from, std::byte* to) { std::memcpy(to, from, kSize); });
}

inline void copy_box(const std::byte* in, std::byte* out, int64_t element_size, Box box,
                     Ahead ahead) {
  if (!arrange(box)) return;
  plan::with_element_size(element_size,
                          [&](auto element) { copy<decltype(element)>(in, out, box, ahead); });
}

inline void fill_box(std::byte* out, int64_t element_size, Box box, grid::U128 fill, Ahead ahead) {
  if (!arrange(box)) return;
  for (Axis& axis : box) axis.in_stride = 0;
  const Pattern pattern(fill, element_size);
  plan::with_element_size(element_size, [&]<class T>(T element) {
    const int64_t bytes = box[2].size * element_size;
    if (box[2].out_stride == 1 && box[2].size >= kShortestRun) {
      return for_each_row<T>(out, out, box[0], box[1], [=](const std::byte*, std::byte* to) {
        fill_bytes(to, bytes, pattern, ahead);
      });
    }
    std::memcpy(&element, &fill, sizeof element);
    for_each_element<T>(out, out, box, [element](const std::byte*, std::byte* to) {
      std::memcpy(to, &element, sizeof element);
    });
  });
}

}  // namespace
}  // namespace plica::cpu
