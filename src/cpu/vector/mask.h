// The inner loop of a triangle with short rows.
#pragma once

#include <cstring>

#include "cpu/bytes.h"
#include "cpu/kernels.h"
#include "cpu/vector/intrinsics.h"

namespace plica::cpu {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): each instruction set needs its own

// For rows of at least Size bytes. Masking twice changes nothing, so the last piece may overlap
// another even in place.
template <std::size_t Size>
void mask_rows_by(const Masking job) {
  if constexpr (Size > 1) {
    if (job.length < static_cast<int64_t>(Size)) return mask_rows_by<Size / 2>(job);
  }
  using Bytes = intrinsics::Vector<unsigned char, Size>;
  const auto load = [](const void* from) {
    Bytes bytes;
    std::memcpy(&bytes, from, Size);
    return bytes;
  };
  const portable::U128 pattern[] = {job.fill, job.fill};
  const Bytes fill = load(pattern);
  const int64_t last = job.length - static_cast<int64_t>(Size);
  for (int64_t row = 0; row < job.rows; ++row) {
    const std::byte* in = job.in + row * job.in_pitch;
    const std::byte* mask = job.mask + row * job.mask_pitch;
    std::byte* out = job.out + row * job.out_pitch;
    const auto mask_piece = [&](int64_t at) {
      if (at % kCacheLine == 0) {
        prefetch(in + at, job.ahead.in);
        prefetch(out + at, job.ahead.out);
      }
      const Bytes piece = ((load(in + at) ^ fill) & load(mask + at)) ^ fill;
      std::memcpy(out + at, &piece, Size);
    };
    for (int64_t at = 0; at < last; at += Size) mask_piece(at);
    mask_piece(last);
  }
}

// Memory sets the pace, and 64-byte vectors would only slow the clock.
inline void mask_rows(const Masking& job) {
  mask_rows_by<(intrinsics::kBytes < 32 ? 16 : 32)>(job);
}

}  // namespace
}  // namespace plica::cpu
