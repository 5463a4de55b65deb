#include <algorithm>
#include <array>
#include <limits>
#include <numeric>

#include "core/float_mode.h"
#include "runtime/cpu/convert.h"
#include "runtime/cpu/parallel.h"
#include "runtime/cpu/wide_sum.h"
#include "runtime/type_dispatch.h"
#include "triangle/segsum/plan.h"

namespace plica::cpu {
namespace {

constexpr int64_t kWidestStrip = 1024;
constexpr int64_t kBlock = 16;
constexpr int64_t kShort = 12;
constexpr int64_t kMostLayers = 256;

// Left of a block of rows, a sum is its column's above the block plus the block's so far. Each is
// rounded once, so the result is within 1.5 ULP of the terms' magnitudes, and takes one addition.
template <class T>
void sum_strip(const plan::Segsum& job, const plan::Odometer& at, Range cols) {
  const Reader<T> read = reader_of<T>(job.dtype);
  const Writer<T> write = writer_of<T>(job.dtype);
  std::array<WideSum<T>, kWidestStrip> totals;
  std::array<T, kWidestStrip> above;
  std::array<T, kWidestStrip> results;
  std::array<T, kBlock> terms;
  std::fill_n(totals.begin(), cols.size(), WideSum<T>{});
  std::fill_n(results.begin(), cols.size(), -std::numeric_limits<T>::infinity());
  for (int64_t top = 0; top < job.rows.size; top += kBlock) {
    const int64_t height = std::min(kBlock, job.rows.size - top);
    read(job.in, at.in() + top * job.rows.in_stride, job.rows.in_stride, terms.data(), height);
    const int64_t left = std::clamp<int64_t>(top - cols.begin, 0, cols.size());
    for (int64_t j = 0; j < left; ++j) above[j] = static_cast<T>(totals[j].value());
    WideSum<T> block{};
    for (int64_t i = 0; i < height; ++i) {
      block.add(terms[i]);
      const T so_far = static_cast<T>(block.value());
      for (int64_t j = 0; j < left; ++j) results[j] = above[j] + so_far;
      const int64_t diagonal = top + i - cols.begin;
      for (int64_t j = left; j < std::min(diagonal, cols.size()); ++j) {
        totals[j].add(terms[i]);
        results[j] = static_cast<T>(totals[j].value());
      }
      if (diagonal >= 0 && diagonal < cols.size()) results[diagonal] = 0;
      write(results.data(), job.out,
            at.out() + (top + i) * job.rows.out_stride + cols.begin * job.col_stride,
            job.col_stride, cols.size());
    }
    for (int64_t j = 0; j < left; ++j) totals[j].add(block);
  }
}

// Short rows would not pay for a call each, so a call takes one position of many matrices.
template <class T>
void sum_short(const plan::Segsum& job, const plan::Odometer& at, plan::Axis matrices, Range some) {
  const Reader<T> read = reader_of<T>(job.dtype);
  const Writer<T> write = writer_of<T>(job.dtype);
  const int64_t side = job.rows.size;
  std::array<std::array<T, kMostLayers>, kShort> terms;
  std::array<WideSum<T>, kMostLayers> totals;
  std::array<T, kMostLayers> results;
  for (int64_t i = 1; i < side; ++i) {
    read(job.in, at.in() + some.begin * matrices.in_stride + i * job.rows.in_stride,
         matrices.in_stride, terms[i].data(), some.size());
  }
  for (int64_t j = 0; j < side; ++j) {
    std::fill_n(totals.begin(), some.size(), WideSum<T>{});
    for (int64_t i = 0; i < side; ++i) {
      if (i <= j)
        std::fill_n(results.begin(), some.size(), i < j ? -std::numeric_limits<T>::infinity() : 0);
      for (int64_t k = 0; i > j && k < some.size(); ++k) {
        totals[k].add(terms[i][k]);
        results[k] = static_cast<T>(totals[k].value());
      }
      write(results.data(), job.out,
            at.out() + some.begin * matrices.out_stride + i * job.rows.out_stride +
                j * job.col_stride,
            matrices.out_stride, some.size());
    }
  }
}

void run_short(const plan::Segsum& segsum, ParallelFor parallel_for) {
  plan::Axes outer = segsum.batch;
  const plan::Axis matrices = plan::take_innermost(outer);
  const int64_t per_matrix = segsum.rows.size * segsum.rows.size;
  const int64_t layers = std::min(kMostLayers, 16 * kMostLayers / per_matrix);
  const int64_t groups = ceil_div(matrices.size, layers);
  in_parallel(parallel_for, plan::element_count(outer) * groups, 8 * layers * per_matrix,
              [&](Range range) {
                const plan::DefaultFloatMode mode;
                plan::with_total_type(segsum.dtype, [&]<class T>(T) {
                  for (int64_t i = range.begin; i < range.end; ++i)
                    sum_short<T>(segsum, {outer, i / groups}, matrices,
                                 block_range(i % groups, layers, matrices.size));
                });
              });
}

// As threads.h says. Strips after the first add to what is written.
template <class T>
void sum_gradient(const plan::SegsumBackward& job, const plan::Odometer& at) {
  constexpr int64_t kStrip = 4096;
  const Reader<T> read = reader_of<T>(job.dtype);
  const Writer<T> write = writer_of<T>(job.dtype);
  const int64_t side = job.rows.size;
  const bool is_plain = job.col_stride == 1 && size_of(job.dtype) == sizeof(T);
  std::array<T, kStrip> columns;
  std::array<T, kStrip> converted;
  for (int64_t first = 0; first < side; first += kStrip) {
    std::fill_n(columns.begin(), std::min(kStrip, side - first), 0);
    for (int64_t row = side - 1; row >= first; --row) {
      const int64_t count = std::min(kStrip, row - first);
      const int64_t start = at.in() + row * job.rows.in_stride + first * job.col_stride;
      if (!is_plain) read(job.in, start, job.col_stride, converted.data(), count);
      const T* __restrict terms =
          is_plain ? static_cast<const T*>(job.in) + start : converted.data();
      const auto ahead = static_cast<std::uintptr_t>(job.rows.in_stride) * sizeof(T) * -4;
      std::array<T, kBlock> lanes{};
      const int64_t whole = count / kBlock * kBlock;
      for (int64_t j = 0; j < whole; j += kBlock) {
        prefetch(terms + j, ahead);
        for (int64_t i = 0; i < kBlock; ++i) lanes[i] += columns[j + i] += terms[j + i];
      }
      T total = 0;
      const int64_t to = at.out() + row * job.rows.out_stride;
      if (first > 0) read(job.out, to, 1, &total, 1);
      for (int64_t j = whole; j < count; ++j) total += columns[j] += terms[j];
      for (int64_t i = 0; i < kBlock / 4; ++i)
        total += (lanes[i] + lanes[i + 4]) + (lanes[i + 8] + lanes[i + 12]);
      write(&total, job.out, to, 1, 1);
    }
  }
}

}  // namespace

void run(const plan::Segsum& segsum, ParallelFor parallel_for) {
  if (segsum.rows.size <= kShort) return run_short(segsum, parallel_for);
  // One large matrix is cut finer, so that it too fills many threads.
  constexpr int64_t kEnoughStrips = 128;
  const int64_t side = segsum.rows.size;
  const int64_t matrices = plan::element_count(segsum.batch);
  const int64_t width =
      even_block(side, std::clamp<int64_t>(matrices * side / kEnoughStrips, 64, kWidestStrip));
  const int64_t strips = ceil_div(side, width);
  in_parallel(parallel_for, matrices * strips, 4 * side * width, [&](Range range) {
    const plan::DefaultFloatMode mode;
    plan::with_total_type(segsum.dtype, [&]<class T>(T) {
      for (int64_t i = range.begin; i < range.end; ++i)
        sum_strip<T>(segsum, {segsum.batch, i / strips}, block_range(i % strips, width, side));
    });
  });
}

void run(const plan::SegsumBackward& backward, ParallelFor parallel_for) {
  const int64_t side = backward.rows.size;
  in_parallel(parallel_for, plan::element_count(backward.batch), 2 * side * side, [&](Range range) {
    const plan::DefaultFloatMode mode;
    plan::with_total_type(backward.dtype, [&]<class T>(T) {
      for (int64_t i = range.begin; i < range.end; ++i)
        sum_gradient<T>(backward, {backward.batch, i});
    });
  });
}

}  // namespace plica::cpu
