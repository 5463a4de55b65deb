// local_filter and its gradients on CUDA, for windows that slide by one over rows and columns.
#pragma once

#include "runtime/cuda/warp.cuh"
#include "window/local_filter/staged_border.cuh"

namespace plica::cuda {

// A bit for each tap whose window at this position does not exist.
PLICA_FN unsigned missing_windows(const StagedAxis& axis, int position) {
  const int padded = position + axis.padding;
  const int first = padded < axis.size ? 0 : axis.dilation.divide(padded - axis.size) + 1;
  const int end = axis.dilation.divide(padded) + 1;
  return ((1U << math::min(first, kMostStagedKernel)) - 1 |
          ~0U << math::min(end, kMostStagedKernel)) &
         (1U << kMostStagedKernel) - 1;
}

// The filter, or its adjoint.
template <class T, int Pieces>
__global__ void __launch_bounds__(kStagedThreads, 3)
    staged_filter_kernel(const __grid_constant__ StagedFilter job, const T* __restrict__ in,
                         T* __restrict__ out, const T* __restrict__ weights) {
  using Total = typename grid::Sum<T>::Total;
  constexpr int kSize = grid::Piece<T>::kSize;
  constexpr int kChannels = Pieces * kSize;
  // The weights of so many readings are on their way while as many are used.
  constexpr int kAtOnce = (kChannels * sizeof(Total) > 32 ? 20 : 40) / sizeof(Total);
  const StagedTile<T> tile(job);
  unsigned missing[kPositionsEach];
#pragma unroll
  for (int i = 0; i < kPositionsEach; ++i) {
    missing[i] = i < tile.positions ? kNoTap : ~0U;
    if (job.is_adjoint)
      missing[i] |= missing_windows(job.rows, tile.y(i)) | missing_windows(job.cols, tile.x)
                                                               << kMostStagedKernel;
  }
  const T* own_weights = weights + tile.place(job.weights, tile.group);
  T next[kAtOnce][kPositionsEach];
  const auto fetch = [&](const Reading& reading, T* to) {
#pragma unroll
    for (int i = 0; i < kPositionsEach; ++i) {
      to[i] = {};
      if ((reading.bits[i] & missing[i]) == 0) to[i] = *at_offset(own_weights, reading.weights[i]);
    }
  };
#pragma unroll
  for (int r = 0; r < kAtOnce; ++r) fetch(job.table[r], next[r]);
  const int first_channel = tile.part * kChannels;
  tile.template stage<Pieces>(in, first_channel);
  __syncthreads();

  Total totals[kPositionsEach][kChannels] = {};
#pragma unroll 1
  for (int first = 0; first < job.readings; first += kAtOnce) {
    Total factors[kAtOnce][kPositionsEach];
#pragma unroll
    for (int r = 0; r < kAtOnce; ++r) {
#pragma unroll
      for (int i = 0; i < kPositionsEach; ++i) factors[r][i] = grid::widened(next[r][i]);
    }
    if (first + kAtOnce < job.readings) {
#pragma unroll
      for (int r = 0; r < kAtOnce; ++r) fetch(job.table[first + kAtOnce + r], next[r]);
    }
#pragma unroll
    for (int r = 0; r < kAtOnce; ++r) {
      const Reading& reading = job.table[first + r];
      if (first + r >= job.readings) break;
      Total pixel[kChannels];
#pragma unroll
      for (int p = 0; p < Pieces; ++p) {
        const auto piece = tile.pixel(tile.pixels(p), reading);
#pragma unroll
        for (int c = 0; c < kSize; ++c) pixel[p * kSize + c] = grid::widened(piece.at[c]);
      }
#pragma unroll
      for (int i = 0; i < kPositionsEach; ++i) {
        if (reading.bits[i] == kNoTap) continue;
#pragma unroll
        for (int c = 0; c < kChannels; ++c)
          totals[i][c] = math::fma(factors[r][i], pixel[c], totals[i][c]);
      }
    }
  }

  const int channel = tile.group * job.channels + first_channel;
  const int channels = job.channels - first_channel;
  out += tile.plane(job.others, channel);
  const bool folds = job.folded != grid::kZeros;
  using Border = StagedBorder<Total, kChannels>;
  if (folds) Border::open();
#pragma unroll
  for (int i = 0; i < kPositionsEach; ++i) {
    if (i >= tile.positions) break;
    if (folds && is_mirrored(job, tile.y(i), tile.x)) {
      Border::add(tile.y(i), tile.x, totals[i]);
    } else {
      store_channels<kChannels>(at_offset(out, tile.y(i) * job.others.y + tile.x * job.others.x),
                                job.others.channel, channels, totals[i]);
    }
  }
  if (folds) {
    Border::template finish<T, Pieces>(job, in + tile.plane(job.staged, channel),
                                       weights + tile.plane(job.weights, tile.group), out,
                                       channels);
  }
}

// The weights' gradients are summed for so many readings at once, in threes.
template <class T>
inline constexpr int kReadingsAtOnce = sizeof(T) == 8 ? 9 : 15;

template <class T, int Pieces>
__global__ void __launch_bounds__(kStagedThreads, 3)
    staged_weights_kernel(const __grid_constant__ StagedFilter job, const T* __restrict__ image,
                          T* __restrict__ out, const T* __restrict__ grad) {
  using Total = typename grid::Sum<T>::Total;
  constexpr int kSize = grid::Piece<T>::kSize;
  const StagedTile<T> tile(job);
  const int own_grad = tile.place(job.others, tile.group * job.channels);
  out += tile.place(job.weights, tile.group);
  grid::Piece<T> next[kPositionsEach];
  const auto fetch = [&](int channel) {
#pragma unroll
    for (int i = 0; i < kPositionsEach; ++i) {
      next[i] = {};
      const int offset =
          own_grad + channel * job.others.channel + i * job.rows.dilation.value * job.others.y;
      if (i < tile.positions)
        load_channels<1>(next + i, at_offset(grad, offset), job.others.channel,
                         job.channels - channel);
    }
  };
  fetch(0);
#pragma unroll 1
  for (int first = tile.part * kReadingsAtOnce<T>; first < job.readings;
       first += job.parts.value * kReadingsAtOnce<T>) {
    Total totals[kReadingsAtOnce<T>][kPositionsEach] = {};
    // With all the readings, a block stages its pixels once.
    const int last = job.parts.value > 1 ? math::min(first + kReadingsAtOnce<T>, job.readings) - 1
                                         : job.readings - 1;
    const int begin = job.table[first].pixel / grid::kPieceBytes;
    const int end = job.table[last].pixel / grid::kPieceBytes +
                    (job.rows.tile.value - 1) * kPositionsEach * job.pitch.value +
                    job.cols.tile.value;
#pragma unroll 1
    for (int channel = 0; channel < job.channels; channel += kSize) {
      const int piece = channel / kSize & (job.pieces - 1);
      if (piece == 0 && (first == 0 || job.channels > job.pieces * kSize)) {
        __syncthreads();
#pragma unroll 1
        for (int p = 0; p < job.pieces; p += Pieces)
          tile.template stage<Pieces>(image, channel + p * kSize, p, begin, end);
        __syncthreads();
      }
      Total grads[kPositionsEach][kSize];
#pragma unroll
      for (int c = 0; c < kPositionsEach * kSize; ++c)
        grads[c / kSize][c % kSize] = grid::widened(next[c / kSize].at[c % kSize]);
      fetch(channel + kSize < job.channels ? channel + kSize : 0);
      const char* pixels = kept_in_a_register(tile.pixels(piece), threadIdx.x % kWarp);
#pragma unroll
      for (int r = 0; r < kReadingsAtOnce<T>; ++r) {
        if (r % 3 == 0 && first + r >= job.readings) break;
        const auto pixel = tile.pixel(pixels, job.table[first + r]);
#pragma unroll
        for (int c = 0; c < kSize; ++c) {
#pragma unroll
          for (int i = 0; i < kPositionsEach; ++i)
            totals[r][i] = math::fma(grads[i][c], grid::widened(pixel.at[c]), totals[r][i]);
        }
      }
    }
#pragma unroll
    for (int r = 0; r < kReadingsAtOnce<T>; ++r) {
      const Reading& reading = job.table[first + r];
#pragma unroll
      for (int i = 0; i < kPositionsEach; ++i) {
        T* place = at_offset(out, reading.weights[i]);
        if ((reading.bits[i] & (i < tile.positions ? kNoTap : ~0U)) == 0)
          *place = grid::Sum<T>::finish(totals[r][i]);
      }
    }
  }
}

}  // namespace plica::cuda
