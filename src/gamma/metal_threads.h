// One Metal thread's share of the gamma functions. Part of the shader, and read by the host.
#pragma once

#include "plica/math/core/float16.h"
#include "plica/math/gamma/gamma_in_float.h"
#include "runtime/grid/grid.h"
#include "runtime/grid/stored.h"

namespace plica {
namespace grid {

template <class Index>
struct GammaArguments {
  Stored in_type;
  Stored out_type;
  FloatOrder order;
  Grid<Index> grid;
};

// For float32, integer and bool input.
template <class Function>
struct GammaThread {
  template <class Index>
  static PLICA_FN void run(PLICA_CONSTANT const GammaArguments<Index>& gamma,
                           PLICA_DEVICE const U8* in, PLICA_DEVICE U8* out, Index thread_number) {
    constexpr int kSize = Piece<float>::kSize;
    const Place<Index> place = locate(gamma.grid, thread_number);
    const Span<Index> span = span_of<kSize>(gamma.grid, place);
    if (span.count == 0) return;
    const Run<Index> from = in_run<kSize>(gamma.grid, place, span);
    const Run<Index> to = out_run<kSize>(gamma.grid, place, span);

    Piece<float> piece = {};
    if (gamma.in_type == kF32) piece = load(reinterpret_cast<PLICA_DEVICE const float*>(in), from);
    PLICA_NO_UNROLL
    for (int i = 0; i < span.count; ++i) {
      if (gamma.in_type != kF32)
        piece.at[i] = real_of<float>(gamma.in_type,
                                     read_bits(gamma.in_type, in, from.offset + i * from.step));
      piece.at[i] = gamma_in_float(Function{}, gamma.order, piece.at[i]);
      if (gamma.out_type != kF32)
        write_bits(gamma.out_type, out, to.offset + i * to.step,
                   bits_of(gamma.out_type, piece.at[i]));
    }
    if (gamma.out_type == kF32) store(reinterpret_cast<PLICA_DEVICE float*>(out), to, piece);
  }
};

// For 16-bit input. The host makes the table, because correct rounding takes a double.
struct TableThread {
  template <class Index>
  static PLICA_FN void run(PLICA_CONSTANT const GammaArguments<Index>& gamma,
                           PLICA_DEVICE const U16* in, PLICA_DEVICE U8* out,
                           PLICA_DEVICE const U16* table, Index thread_number) {
    constexpr int kSize = Piece<U16>::kSize;
    const Place<Index> place = locate(gamma.grid, thread_number);
    const Span<Index> span = span_of<kSize>(gamma.grid, place);
    if (span.count == 0) return;
    const Run<Index> to = out_run<kSize>(gamma.grid, place, span);

    Piece<U16> piece = load(in, in_run<kSize>(gamma.grid, place, span));
    PLICA_UNROLL
    for (int i = 0; i < kSize; ++i) piece.at[i] = table[piece.at[i]];
    if (gamma.out_type == gamma.in_type) {
      store(reinterpret_cast<PLICA_DEVICE U16*>(out), to, piece);
      return;
    }
    for (int i = 0; i < span.count; ++i) {
      const float value =
          gamma.in_type == kF16 ? Float16{piece.at[i]}.widened() : BFloat16{piece.at[i]}.widened();
      write_bits(gamma.out_type, out, to.offset + i * to.step, bits_of(gamma.out_type, value));
    }
  }
};

static_assert(has_sizes<GammaArguments>(680, 1312), "as on the host");

}  // namespace grid
}  // namespace plica
