// The inner loops of a triangle whose rows are contiguous.
#pragma once

#include <cstring>

#include "runtime/cpu/copy_kernels.h"
#include "runtime/cpu/vector/runs.h"

namespace plica::cpu {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): each instruction set needs its own

template <class Visit>
PLICA_FN void for_each_band_row(const Rows& job, const Visit& visit) {
  for (int64_t matrix = 0; matrix < job.matrices.size; ++matrix) {
    for (int64_t row = 0; row < job.rows.size; ++row) {
      visit(row, job.in + matrix * job.matrices.in_stride + row * job.rows.in_stride,
            job.out + matrix * job.matrices.out_stride + row * job.rows.out_stride);
    }
  }
}

template <class Gait>
void mask_rows_with(const Rows job, const std::byte* first_mask, int64_t mask_pitch, Gait gait) {
  const Pattern pattern(job.fill, job.element_size);
  with_piece(job.length, [&](auto piece) PLICA_INLINE {
    for_each_band_row(job, [&](int64_t row, const std::byte* in, std::byte* out) PLICA_INLINE {
      const std::byte* mask = first_mask + row * mask_pitch;
      write_run(in, out, job.length, piece, job.element_size, gait,
                [=](int64_t at, auto size) PLICA_INLINE {
                  const auto fill = load_piece(&pattern.bytes, size);
                  return ((load_piece(in + at, size) ^ fill) & load_piece(mask + at, size)) ^ fill;
                });
    });
  });
}

template <class Gait>
void cut_rows_with(const Rows job, Range first_kept, Gait gait) {
  const Pattern pattern(job.fill, job.element_size);
  // The C library is better at runs of ever-changing lengths, but does not fetch.
  const bool plain = std::is_same_v<Gait, Unfetched> && (job.fill.low | job.fill.high) == 0;
  const auto clear = [&](std::byte* out, int64_t count) PLICA_INLINE {
    if (count == 0) return;
    if (!plain) return fill_bytes(out, count, pattern, gait);
    std::memset(out, 0, count);
  };
  const auto slid = [&](int64_t edge, int64_t row) PLICA_INLINE {
    return std::clamp<int64_t>(edge + row * job.element_size, 0, job.length);
  };
  if (job.in != job.out) {
    return for_each_band_row(
        job, [&](int64_t row, const std::byte* in, std::byte* out) PLICA_INLINE {
          const Range kept = {slid(first_kept.begin, row), slid(first_kept.end, row)};
          clear(out, kept.begin);
          copy_bytes(in + kept.begin, out + kept.begin, kept.size(), gait);
          clear(out + kept.end, job.length - kept.end);
        });
  }
  // In place, a triangle has only one side to visit.
  if (slid(first_kept.begin, job.rows.size - 1) > 0) {
    for_each_band_row(job, [&](int64_t row, const std::byte*, std::byte* out)
                               PLICA_INLINE { clear(out, slid(first_kept.begin, row)); });
  }
  if (first_kept.end < job.length) {
    for_each_band_row(job, [&](int64_t row, const std::byte*, std::byte* out) PLICA_INLINE {
      const int64_t end = slid(first_kept.end, row);
      clear(out + end, job.length - end);
    });
  }
}

inline void mask_rows(const Rows& job, const std::byte* first_mask, int64_t mask_pitch) {
  with_gait(job.all_bytes, job.ahead,
            [&](auto gait) { mask_rows_with(job, first_mask, mask_pitch, gait); });
}

inline void cut_rows(const Rows& job, Range first_kept) {
  with_gait(job.all_bytes, job.ahead, [&](auto gait) { cut_rows_with(job, first_kept, gait); });
}

}  // namespace
}  // namespace plica::cpu
