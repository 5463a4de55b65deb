// The kernels of the gamma functions.
#pragma once

#include "gamma/cuda_routines.cuh"
#include "gamma/plan.h"
#include "runtime/cuda/launch.cuh"
#include "runtime/cuda/occupancy.cuh"
#include "runtime/cuda/warp.cuh"
#include "runtime/grid/convert.h"

namespace plica::cuda {

using grid::Piece;
using math::U16;

// Where each thread's values share a piece, as large or tiny ones do, its table is read once.
template <class T, int Count>
PLICA_FN bool evaluated_in_one_piece(T (&values)[Count]) {
  const auto piece = math::piece_of(values[0]);
  if (!__all_sync(kWholeWarp, math::piece_of(values[1]) == piece)) return false;
  bool all = true;
#pragma unroll
  for (int i = 2; i < Count; ++i) all &= math::piece_of(values[i]) == piece;
  if (!__all_sync(kWholeWarp, all)) return false;
#pragma unroll
  for (T& value : values) value = math::Lgamma{}.in_piece(piece, value, T{0});
  return true;
}

// Replaces each value by the function's. The whole warp must call it. If any value needs
// reflection, the warp sorts its values by that, so that each kind keeps all its threads busy.
template <class T, int Count, class Function>
PLICA_FN void evaluate(const Function& function, T (&values)[Count]) {
  bool all_usual = true;
#pragma unroll
  for (const T value : values) all_usual &= math::is_usual(value);
  if (__all_sync(kWholeWarp, all_usual)) {
    // Only lgamma has enough arithmetic to gain by this, and in double it would spill.
    if constexpr (math::kIsLgamma<Function> && sizeof(T) == 4) {
      if (evaluated_in_one_piece(values)) return;
    }
#pragma unroll
    for (T& value : values) value = usual(function, value);
    return;
  }

  constexpr int kPooled = kWarp * Count;
  __shared__ T pools[kBlock / kWarp][kPooled];
  T* pool = pools[threadIdx.x / kWarp];
  const int lane = static_cast<int>(threadIdx.x % kWarp);
  unsigned usual_bits = 0;
#pragma unroll
  for (int i = 0; i < Count; ++i) usual_bits |= math::is_usual(values[i]) ? 1U << i : 0U;
  const int own = __popc(usual_bits);
  const int end = running_total(own);
  const int usual_count = __shfl_sync(kWholeWarp, end, kWarp - 1);
  // The usual values fill the pool from its start, and the others from its end.
  int next = end - own;
  int slots[Count];
#pragma unroll
  for (int i = 0; i < Count; ++i) {
    const int is_usual = static_cast<int>(usual_bits >> i & 1U);
    slots[i] = next + (1 - is_usual) * (kPooled - 1 - lane * Count - i);
    pool[slots[i]] = values[i];
    next += is_usual;
  }
  __syncwarp();
#pragma unroll 1
  for (int i = lane; i < usual_count; i += kWarp) pool[i] = usual(function, pool[i]);
  // The rare ones wait, so that the warp pays for their routine about once.
  unsigned left = 0;
#pragma unroll 1
  for (int i = usual_count + lane; i < kPooled; i += kWarp) {
    if (!try_reflected(function, pool[i])) left |= 1U << (i - usual_count) / kWarp;
  }
  for (; left != 0; left &= left - 1) {
    T& value = pool[usual_count + lane + (__ffs(static_cast<int>(left)) - 1) * kWarp];
    value = rarely_reflected(function, value);
  }
  __syncwarp();
#pragma unroll
  for (int i = 0; i < Count; ++i) values[i] = pool[slots[i]];
}

// On an H100, four pieces and five blocks gain 3 to 25% over two pieces. The routines that need
// more registers than that leaves would spill them.
template <class T, class Function>
inline constexpr bool kIsLight = sizeof(T) == 4 || math::kReflectsFloats<Function>;
template <class Function>
inline constexpr bool kIsLight<float, InPairs<Function>> = false;

template <class T, class Function>
inline constexpr int kPiecesInFlight = kIsLight<T, Function> ? 4 : 2;

// For aligned, contiguous float or double arrays of whole pieces.
template <class T, class Function>
__global__ void __launch_bounds__(kBlock, (kIsLight<T, Function> ? resident_blocks(kBlock, 5) : 0))
    dense_kernel(const __grid_constant__ Function function, const T* in, T* out, int64_t pieces) {
  constexpr int kSize = Piece<T>::kSize;
  constexpr int kInFlight = kPiecesInFlight<T, Function>;
  const int64_t first = int64_t{blockIdx.x} * (kInFlight * kBlock) + threadIdx.x;
  T values[kInFlight * kSize];
#pragma unroll
  for (int p = 0; p < kInFlight; ++p) {
    const int64_t number = math::min(first + p * kBlock, pieces - 1);
    const auto piece = math::load_sixteen<Piece<T>>(in + number * kSize);
#pragma unroll
    for (int i = 0; i < kSize; ++i) values[p * kSize + i] = piece.at[i];
  }
  evaluate(function, values);
#pragma unroll
  for (int p = 0; p < kInFlight; ++p) {
    Piece<T> piece;
#pragma unroll
    for (int i = 0; i < kSize; ++i) piece.at[i] = values[p * kSize + i];
    const int64_t number = first + p * kBlock;
    if (number < pieces) math::store_sixteen(out + number * kSize, piece);
  }
}

struct StridedArguments {
  int order;
  DType in_type;
  DType result_type;
  DType out_type;
  // Unless it is 1, a row of the grid runs through many short rows of this length.
  grid::Divider<int64_t> cols;
  int64_t in_row_step;
  grid::Grid<int64_t> grid;
};

// For any strides and dtypes. T is float for a float32 result, else double.
template <class T, class Function>
__global__ void __launch_bounds__(kBlock)
    strided_kernel(const __grid_constant__ Function function,
                   const __grid_constant__ StridedArguments arguments, const void* in, void* out) {
  constexpr int kSize = Piece<T>::kSize;
  constexpr DType kOwnType = sizeof(T) == 4 ? DType::float32 : DType::float64;
  const auto place = grid::locate(arguments.grid, int64_t{blockIdx.x} * kBlock + threadIdx.x);
  const auto span = grid::span_of<kSize>(arguments.grid, place);
  const auto from = grid::in_run<kSize>(arguments.grid, place, span);
  const auto to = grid::out_run<kSize>(arguments.grid, place, span);

  int64_t offsets[kSize];
#pragma unroll
  for (int i = 0; i < kSize; ++i) offsets[i] = from.offset + i * from.step;
  if (arguments.cols.value > 1) {
    int64_t row = span.first;
    int64_t col = grid::take_digit(row, arguments.cols);
#pragma unroll
    for (int64_t& offset : offsets) {
      offset = place.row.in + row * arguments.in_row_step + col * from.step;
      col = col + 1 == arguments.cols.value ? 0 : col + 1;
      row += col == 0 ? 1 : 0;
    }
  }

  Piece<T> x;
  if (arguments.in_type == kOwnType && from.whole && arguments.cols.value == 1) {
    x = math::load_sixteen<Piece<T>>(static_cast<const T*>(in) + from.offset);
  } else if (arguments.in_type == kOwnType) {
#pragma unroll
    for (int i = 0; i < kSize; ++i)
      x.at[i] = grid::read_if(i < span.count, static_cast<const T*>(in), offsets[i]);
  } else {
    const auto type = static_cast<grid::Stored>(arguments.in_type);
    math::U64 bits[kSize];
#pragma unroll
    for (int i = 0; i < kSize; ++i)
      bits[i] =
          i < span.count ? grid::read_bits(type, static_cast<const math::U8*>(in), offsets[i]) : 0;
#pragma unroll
    for (int i = 0; i < kSize; ++i) x.at[i] = grid::real_of<T>(type, bits[i]);
  }
  Piece<T> y;
#pragma unroll
  for (int i = 0; i < kSize; ++i) y.at[i] = i < span.count ? x.at[i] : T{1};
  evaluate(function, y.at);

  if (arguments.out_type == kOwnType && arguments.result_type == kOwnType) {
    grid::store(static_cast<T*>(out), to, y);
    return;
  }
#pragma unroll
  for (int i = 0; i < kSize; ++i) {
    if (i >= span.count) break;
    T result = y.at[i];
    if constexpr (sizeof(T) == 8) {
      if (arguments.result_type != kOwnType) {
        const auto half = static_cast<grid::Stored>(arguments.result_type);
        result = grid::with_tie_broken(arguments.order, x.at[i], result);
        result = grid::real_of<T>(half, grid::bits_of(half, result));
      }
    }
    const auto type = static_cast<grid::Stored>(arguments.out_type);
    grid::write_bits(type, static_cast<math::U8*>(out), to.offset + i * to.step,
                     grid::bits_of(type, result));
  }
}

inline constexpr int kLookUpBlock = 1024;
inline constexpr int kSharedEntries = 1 << 15;

// For aligned, contiguous 16-bit arrays of whole pieces. The table's positive half is copied to
// shared memory: at 64 KB, every card has room for it. Each block takes its turn through the array.
template <int InFlight>
__global__ void __launch_bounds__(kLookUpBlock, resident_blocks(kLookUpBlock, 2))
    dense_look_up_kernel(const U16* table, const U16* in, U16* out, int64_t pieces) {
  constexpr int kSize = Piece<U16>::kSize;
  extern __shared__ uint4 shared_pieces[];
  for (unsigned i = threadIdx.x; i < kSharedEntries / kSize; i += kLookUpBlock) {
    shared_pieces[i] = reinterpret_cast<const uint4*>(table)[i];
  }
  __syncthreads();
  const auto* positive = reinterpret_cast<const U16*>(shared_pieces);
  const auto look_up = [&](unsigned pair) -> unsigned {
    const unsigned low = pair & 0xFFFFU;
    const unsigned high = pair >> 16;
    return (low < kSharedEntries ? positive[low] : __ldg(table + low)) |
           (high < kSharedEntries ? positive[high] : __ldg(table + high)) << 16;
  };

  const int64_t stride = int64_t{gridDim.x} * (InFlight * kLookUpBlock);
  int64_t first = int64_t{blockIdx.x} * (InFlight * kLookUpBlock) + threadIdx.x;
  for (; first < pieces; first += stride) {
    uint4 words[InFlight];
#pragma unroll
    for (int p = 0; p < InFlight; ++p) {
      words[p] =
          reinterpret_cast<const uint4*>(in)[math::min(first + p * kLookUpBlock, pieces - 1)];
    }
#pragma unroll
    for (int p = 0; p < InFlight; ++p) {
      if (first + p * kLookUpBlock >= pieces) break;
      const auto [x, y, z, w] = words[p];
      reinterpret_cast<uint4*>(out)[first + p * kLookUpBlock] = {look_up(x), look_up(y), look_up(z),
                                                                 look_up(w)};
    }
  }
}

struct LookUpArguments {
  const U16* table;
  grid::Grid<int64_t> grid;
};

// For 16-bit arrays of any strides.
struct LookUpThread {
  static PLICA_FN void run(const LookUpArguments& arguments, const U16* in, U16* out,
                           int64_t number) {
    constexpr int kSize = Piece<U16>::kSize;
    const auto place = grid::locate(arguments.grid, number);
    const auto span = grid::span_of<kSize>(arguments.grid, place);
    if (span.count == 0) return;
    Piece<U16> piece = grid::load(in, grid::in_run<kSize>(arguments.grid, place, span));
#pragma unroll
    for (U16& bits : piece.at) bits = __ldg(arguments.table + bits);
    grid::store(out, grid::out_run<kSize>(arguments.grid, place, span), piece);
  }
};

}  // namespace plica::cuda
