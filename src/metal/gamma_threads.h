// One Metal thread's share of the gamma functions. Part of the shader, and read by the host.
#pragma once

#include "grid/grid.h"
#include "plica/math/float16.h"
#include "plica/math/gamma_in_float.h"

namespace plica {
namespace grid {

// The values of plica::DType.
enum Stored : U8 { kBool, kI8, kI16, kI32, kI64, kU8, kU16, kU32, kU64, kF16, kBF16, kF32 };

template <class Index>
struct GammaArguments {
  int in_type;
  int out_type;
  FloatOrder order;
  Grid<Index> grid;
};

template <class T, class Index>
PLICA_FN float read_as(PLICA_DEVICE const U8* data, Index i) {
  return static_cast<float>(reinterpret_cast<PLICA_DEVICE const T*>(data)[i]);
}

template <class Index>
PLICA_FN float read_integer(int type, PLICA_DEVICE const U8* data, Index i) {
  switch (type) {
    case kBool:
      return data[i] != 0 ? 1.0F : 0.0F;
    case kI8:
      return read_as<I8>(data, i);
    case kI16:
      return read_as<I16>(data, i);
    case kI32:
      return read_as<I32>(data, i);
    case kI64:
      return read_as<I64>(data, i);
    case kU8:
      return read_as<U8>(data, i);
    case kU16:
      return read_as<U16>(data, i);
    case kU32:
      return read_as<U32>(data, i);
    default:
      return read_as<U64>(data, i);
  }
}

template <class Index>
PLICA_FN void write_float(int type, PLICA_DEVICE U8* data, Index i, float value) {
  if (type == kF32) {
    reinterpret_cast<PLICA_DEVICE float*>(data)[i] = value;
  } else {
    reinterpret_cast<PLICA_DEVICE U16*>(data)[i] =
        type == kF16 ? Float16::nearest(value).bits : BFloat16::nearest(value).bits;
  }
}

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
        piece.at[i] = read_integer(gamma.in_type, in, from.offset + i * from.step);
      piece.at[i] = gamma_in_float(Function{}, gamma.order, piece.at[i]);
      if (gamma.out_type != kF32)
        write_float(gamma.out_type, out, to.offset + i * to.step, piece.at[i]);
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
      write_float(gamma.out_type, out, to.offset + i * to.step, value);
    }
  }
};

}  // namespace grid
}  // namespace plica
