// The samplers' kernels. A block has a tile of elements. It gives each one attempt, lists those
// that were rejected, and works through that list together.
#pragma once

#include "sampler/launch.h"

namespace plica::cuda {

struct DrawJob {
  grid::DrawArguments arguments;
  math::U8* arrays[plan::kOperands + 1];
  int sizes[plan::kOperands];  // of an element
  int tile;                    // in elements, or for shares in rows

  // A tile of shares has its elements in the order of the output's memory.
  bool rows_come_first;
  grid::Divider<int> inner;
};

inline constexpr int kDrawBlock = 128;
inline constexpr int kElementDrawBlock = 256;
inline constexpr int kMostDrawsEach = 16;
// That leaves 64 registers. The double tier would otherwise take those that hide a float's latency.
inline constexpr int kMostDrawThreads = 1024;

// A thread has a bit for each of its elements.
inline constexpr int kLongestTile = 32 * kMostDrawThreads;

// `draw(is_usual, element, is_hasty)` returns whether that is done. The first is a constant.
template <class Draw>
PLICA_FN void draw_tile(bool is_usual, int count, math::U16* rejected, const Draw& draw) {
  __shared__ int listed;
  if (threadIdx.x == 0) listed = 0;
  __syncthreads();
  const auto take = [&](auto usual, bool is_hasty) {
    unsigned missed = 0;
    unsigned own = 1;
#pragma unroll 1
    for (int i = static_cast<int>(threadIdx.x); i < count;
         i += static_cast<int>(blockDim.x), own *= 2) {
      if (!draw(usual, is_hasty ? i : rejected[i], is_hasty)) missed |= own;
    }
#pragma unroll 1
    for (; missed != 0; missed &= missed - 1)
      rejected[atomicAdd(&listed, 1)] =
          static_cast<math::U16>(threadIdx.x + (__ffs(static_cast<int>(missed)) - 1) * blockDim.x);
  };
  if (is_usual) take(std::true_type(), true);
#pragma unroll 1
  for (int pass = is_usual ? 1 : 0; pass < 2; ++pass) {
    __syncthreads();
    if (pass == 1) count = listed;
    take(std::false_type(), pass == 0);
  }
}

// Of the block's elements or rows.
struct DrawTile {
  int64_t first;
  int count;
  grid::DrawPlace origin;

  PLICA_FN explicit DrawTile(const DrawJob& job)
      : first(int64_t{blockIdx.x} * job.tile),
        count(static_cast<int>(math::min<int64_t>(job.arguments.grid.threads - first, job.tile))),
        origin(grid::first_draw(job.arguments, job.arrays)) {}
};

// A thread has one element at a time, and would otherwise wait for memory at each.
template <class Tiers>
PLICA_FN void prefetch(const DrawJob& job, const DrawTile& tile) {
  constexpr int kFloatsOfSector = 8;
#pragma unroll 1
  for (int i = kFloatsOfSector * static_cast<int>(threadIdx.x); i < tile.count;
       i += kFloatsOfSector * kElementDrawBlock) {
    const grid::DrawPlace place = tile.origin.moved<true>(tile.first + i);
#pragma unroll
    for (int j = 0; j <= grid::kDrawWeight; ++j) {
      const bool is_read = j < Tiers::kArity || (j == grid::kDrawWeight && Tiers::kOutputs > 1);
      if (is_read && job.arrays[j] != nullptr)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(job.arrays[j] + place.at[j] * job.sizes[j]));
    }
  }
}

template <class Tiers>
__global__ void __launch_bounds__(kMostDrawThreads)
    element_draw_kernel(const __grid_constant__ DrawJob job) {
  __shared__ math::U16 rejected[kElementDrawBlock * kMostDrawsEach];
  const DrawTile tile(job);
  if (grid::is_usual(job.arguments)) prefetch<Tiers>(job, tile);
  draw_tile(grid::is_usual(job.arguments), tile.count, rejected,
            [&](auto usual, int i, bool is_hasty) {
              return grid::ElementDrawThread<Tiers>::template draw_at<usual()>(
                  tile.origin, tile.first + i, is_hasty);
            });
}

// The shared memory of a tile of shares: the parts of each element, the totals of the first level
// of plan::kFanIn's order, and the list.
struct ShareRoom {
  int elements;  // with a gap after each row, so that neighbouring rows lie in different banks
  int totals;

  PLICA_CONSTEXPR ShareRoom(int rows, int length)
      : elements(rows * (length | 1)), totals(rows * ((length - 1) / int{plan::kFanIn} + 1)) {}

  static PLICA_CONSTEXPR int parts(bool gradients) { return gradients ? 4 : 2; }

  [[nodiscard]] PLICA_CONSTEXPR int numbers(bool gradients) const {
    return elements * parts(gradients) + totals * math::total_parts(gradients);
  }
};

// Rows that fit in shared memory are drawn once.
template <class Tiers, class T>
__global__ void __launch_bounds__(kMostDrawThreads)
    share_draw_kernel(const __grid_constant__ DrawJob job) {
  constexpr bool kGradients = Tiers::kOutputs == 3;
  constexpr int kParts = ShareRoom::parts(kGradients);
  constexpr int kTotalParts = math::total_parts(kGradients);
  using Threads = grid::ShareThreads<Tiers, T>;
  extern __shared__ double room_for_shares[];
  const DrawTile tile(job);
  const int length = static_cast<int>(job.arguments.length);
  const int pitch = static_cast<int>(job.arguments.pitch);
  const ShareRoom room(job.tile, length);
  T* const parts = reinterpret_cast<T*>(room_for_shares);
  T* const totals = parts + room.elements * kParts;
  const int count = job.rows_come_first ? job.tile * length : tile.count * length;
  const auto place_of = [&](int element) {
    const int digit = grid::take_digit(element, job.inner);
    return job.rows_come_first ? int2{digit, element} : int2{element, digit};
  };
  const auto load = [&](T* to, const T* from, int stride, int how_many) {
    for (int i = 0; i < how_many; ++i) to[i] = from[i * stride];
  };

  draw_tile(sizeof(T) == 4 && grid::is_usual(job.arguments), count,
            reinterpret_cast<math::U16*>(parts + room.numbers(kGradients)),
            [&](auto usual, int element, bool is_hasty) {
              const auto [row, k] = place_of(element);
              if (row >= tile.count) return true;
              const auto own =
                  Threads::template parts_at<usual()>(tile.origin, tile.first + row, k, is_hasty);
              for (int i = 0; i < kParts; ++i)
                parts[i * room.elements + row * (length | 1) + k] = own.at[i];
              return !is_hasty || !math::isnan(own.at[0]);
            });

#pragma unroll 1
  for (int entries = length, level = 0; level == 0 || entries > 1; ++level) {
    __syncthreads();
    const int fewer = (entries - 1) / int{plan::kFanIn} + 1;
#pragma unroll 1
    for (int i = static_cast<int>(threadIdx.x); i < tile.count * fewer;
         i += static_cast<int>(blockDim.x)) {
      const int row = i / fewer;
      const auto entry = [&](int k, T* total) {
        if (level > 0) return load(total, totals + row * pitch + k, room.totals, kTotalParts);
        T own[4] = {};
        load(own, parts + row * (length | 1) + k, room.elements, kParts);
        Tiers::start(own, total);
      };
      T total[math::kTotalParts] = {};
      entry(i % fewer, total);
#pragma unroll 2
      for (int k = i % fewer + fewer; k < entries; k += fewer) {
        T other[math::kTotalParts] = {};
        entry(k, other);
        Tiers::merge(total, other);
      }
      for (int j = 0; j < kTotalParts; ++j)
        totals[j * room.totals + row * pitch + i % fewer] = total[j];
    }
    entries = fewer;
  }
  __syncthreads();

#pragma unroll 1
  for (int element = static_cast<int>(threadIdx.x); element < count;
       element += static_cast<int>(blockDim.x)) {
    const auto [row, k] = place_of(element);
    if (row >= tile.count) continue;
    T own[4] = {};
    T total[math::kTotalParts] = {};
    load(own, parts + row * (length | 1) + k, room.elements, kParts);
    load(total, totals + row * pitch, room.totals, kTotalParts);
    T result = 0;
    Tiers::finish(own, total, &result);
    tile.origin.moved(tile.first + row, k).write(0, result);
  }
}

template <class Thread>
__global__ void __launch_bounds__(kMostDrawThreads)
    thread_draw_kernel(const __grid_constant__ DrawJob job) {
  const int64_t number = int64_t{blockIdx.x} * kDrawBlock + threadIdx.x;
  if (number < job.arguments.grid.threads) Thread::run(job.arguments, job.arrays, number);
}

}  // namespace plica::cuda
