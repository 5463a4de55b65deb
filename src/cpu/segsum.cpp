// Each row is the one above plus one term, so a strip of columns is kept as running sums.
#include <algorithm>
#include <array>
#include <limits>

#include "cpu/backend.h"
#include "cpu/convert.h"
#include "cpu/parallel.h"
#include "plan/float_mode.h"

namespace plica::cpu {
namespace {

constexpr int64_t kWidestStrip = 1024;

template <class T>
void sum_strip(const plan::Segsum& job, const plan::Odometer& at, Range cols) {
  const Reader<T> read = reader_of<T>(job.dtype);
  const Writer<T> write = writer_of<T>(job.dtype);
  std::array<T, kWidestStrip> totals;
  std::array<T, kWidestStrip> terms;
  std::fill_n(totals.begin(), cols.size(), -std::numeric_limits<T>::infinity());
  for (int64_t row = 0; row < job.rows.size; ++row) {
    if (row % kWidestStrip == 0) {
      read(job.in, at.in() + row * job.rows.in_stride, job.rows.in_stride, terms.data(),
           std::min(kWidestStrip, job.rows.size - row));
    }
    const T term = terms[row % kWidestStrip];
    const int64_t diagonal = row - cols.begin;
    const int64_t started = std::min(diagonal, cols.size());
    for (int64_t i = 0; i < started; ++i) totals[i] += term;
    if (diagonal >= 0 && diagonal < cols.size()) totals[diagonal] = 0;
    write(totals.data(), job.out,
          at.out() + row * job.rows.out_stride + cols.begin * job.col_stride, job.col_stride,
          cols.size());
  }
}

}  // namespace

void run(const plan::Segsum& segsum, ParallelFor parallel_for) {
  // One large matrix is cut finer, so that it too fills many threads.
  constexpr int64_t kEnoughStrips = 128;
  const int64_t side = segsum.rows.size;
  const int64_t matrices = plan::element_count(segsum.batch);
  const int64_t width =
      even_block(side, std::clamp<int64_t>(matrices * side / kEnoughStrips, 64, kWidestStrip));
  const int64_t strips = ceil_div(side, width);
  in_parallel(parallel_for, matrices * strips, 4 * side * width, [&](Range range) {
    const plan::DefaultFloatMode mode;
    for (int64_t i = range.begin; i < range.end; ++i) {
      (segsum.dtype == DType::float64 ? sum_strip<double>
                                      : sum_strip<float>)(segsum,
                                                          plan::Odometer(segsum.batch, i / strips),
                                                          block_range(i % strips, width, side));
    }
  });
}

}  // namespace plica::cpu
