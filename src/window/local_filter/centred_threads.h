// threads.h for an odd kernel centred along aligned rows, with zero padding
// and no depth. With its width known, a row of taps takes a third of the instructions, and all its
// reads are in flight at once. The bits are the same.
#pragma once

#include "window/local_filter/threads.h"

namespace plica::grid {

// The fours around a thread's own that a row of Taps reaches.
template <int Taps>
struct Neighbours {
  static constexpr int kHalf = Taps / 2;
  static constexpr int kSide = (kHalf + 3) / 4;
  static constexpr int kCount = 2 * kSide + 1;

  bool inside[kCount];

  PLICA_FN Neighbours(I32 x, I32 width, bool row_is_inside) {
    PLICA_UNROLL
    for (int f = 0; f < kCount; ++f)
      inside[f] = row_is_inside && is_below(x + 4 * (f - kSide), width);
  }

  // Those that hold the elements from `least` to `most`, counted from `own`. The rest are zero.
  template <class T>
  PLICA_FN void load(Quad<T>* fours, const T* own, int least = -kHalf, int most = 3 + kHalf) const {
    PLICA_UNROLL
    for (int f = 0; f < kCount; ++f) {
      const int first = 4 * (f - kSide);
      fours[f] = {};
      if (first + 3 >= least && first <= most && inside[f]) fours[f] = load_four(own + first);
    }
  }

  template <class T>
  static PLICA_FN float at(const Quad<T>* fours, int i) {
    return widened(fours[(i + 4 * kSide) / 4].at[(i + 4 * kSide) % 4]);
  }
};

template <int Channels, int Taps, bool Adjoint>
struct CentredFilterThread {
  using Row = Neighbours<Taps>;

  template <class T>
  static PLICA_FN void run(const FilterArguments<I32>& job, const T* in, T* out, const T* weights,
                           I32 number) {
    const FilterPlace<I32> at = locate(job, number);
    const FilterStrides<I32> from = Adjoint ? job.filtered : job.image;
    const I32 count = job.channels - at.part * Channels;
    const I32 channel = at.group * job.channels + at.part * Channels;
    Quad<float> totals[Channels] = {};
    PLICA_NO_UNROLL
    for (I32 tap_y = 0; tap_y < job.rows.taps; ++tap_y) {
      const I32 y = partner<Adjoint>(job.rows, at.y, tap_y, kZeros);
      const bool inside = is_below(y, Adjoint ? job.rows.windows : job.rows.size);
      if (Adjoint && !inside) continue;
      const Row row(at.x, job.cols.size, inside);
      const T* first_tap =
          weights + (at.plane(job.weights, at.group) + tap_y * job.rows.tap_stride +
                     (Adjoint ? y : at.y) * job.weights.y + at.x);
      float taps[Taps][4];
      PLICA_UNROLL
      for (int t = 0; t < Taps; ++t) {
        const T* own = first_tap + (Adjoint ? Taps - 1 - t : t) * job.cols.tap_stride;
        const int shift = Adjoint ? t - Row::kHalf : 0;
        Quad<T> fours[Row::kCount];
        if (Adjoint) row.load(fours, own, shift, shift + 3);
        if (!Adjoint) fours[Row::kSide] = load_four(own);
        PLICA_UNROLL
        for (int i = 0; i < 4; ++i) taps[t][i] = Row::at(fours, i + shift);
      }
      const T* first = in + (at.plane(from, channel) + (inside ? y * from.y : 0) + at.x);
      PLICA_UNROLL
      for (int c = 0; c < Channels; ++c) {
        Quad<T> pixels[Row::kCount];
        row.load(pixels, first + min(c, count - 1) * from.channel);
        PLICA_UNROLL
        for (int t = 0; t < Taps; ++t) {
          PLICA_UNROLL
          for (int i = 0; i < 4; ++i)
            totals[c].at[i] = fma(taps[t][i], Row::at(pixels, i + t - Row::kHalf), totals[c].at[i]);
        }
      }
    }
    const FilterStrides<I32> to = Adjoint ? job.image : job.filtered;
    PLICA_UNROLL
    for (int c = 0; c < Channels; ++c) {
      if (c < count)
        store_totals(out, at.plane(to, channel + c) + at.y * to.y, to, at.x, at.x + 4, totals[c]);
    }
  }
};

// A part is a row of taps.
template <int Taps>
struct CentredWeightsThread {
  using Row = Neighbours<Taps>;
  static constexpr int kBatch = Taps <= 9 ? 4 : 3;  // channels in flight

  template <class T>
  static PLICA_FN void run(const FilterArguments<I32>& job, const T* image, T* out, const T* grad,
                           I32 number) {
    const FilterPlace<I32> at = locate(job, number);
    const I32 y = partner<false>(job.rows, at.y, at.part, kZeros);
    const bool inside = is_below(y, job.rows.size);
    const I32 channel = at.group * job.channels;
    image += at.plane(job.image, channel) + (inside ? y * job.image.y : 0) + at.x;
    grad += at.plane(job.filtered, channel) + at.y * job.filtered.y + at.x;
    Quad<float> totals[Taps] = {};
    PLICA_NO_UNROLL
    for (I32 c = 0; c < job.channels; c += kBatch) {
      Quad<T> grads[kBatch] = {};
      Quad<T> pixels[kBatch][Row::kCount];
      PLICA_UNROLL
      for (int b = 0; b < kBatch; ++b) {
        const bool exists = c + b < job.channels;
        if (exists) grads[b] = load_four(grad + (c + b) * job.filtered.channel);
        Row(at.x, job.cols.size, inside && exists)
            .load(pixels[b], image + (c + b) * job.image.channel);
      }
      PLICA_UNROLL
      for (int b = 0; b < kBatch; ++b) {
        PLICA_UNROLL
        for (int t = 0; t < Taps; ++t) {
          PLICA_UNROLL
          for (int i = 0; i < 4; ++i) {
            totals[t].at[i] = fma(widened(grads[b].at[i]), Row::at(pixels[b], i + t - Row::kHalf),
                                  totals[t].at[i]);
          }
        }
      }
    }
    const FilterStrides<I32> to = job.weights;
    const I32 first = at.plane(to, at.group) + at.part * job.rows.tap_stride + at.y * to.y;
    PLICA_UNROLL
    for (int t = 0; t < Taps; ++t)
      store_totals(out, first + t * job.cols.tap_stride, to, at.x, at.x + 4, totals[t]);
  }
};

}  // namespace plica::grid
