#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>

#include "core/float_mode.h"
#include "core/once.h"
#include "gamma/plan.h"
#include "plica/math/gamma/negative_roots.h"
#include "runtime/cpu/convert.h"
#include "runtime/cpu/cursor.h"
#include "runtime/cpu/kernels.h"
#include "runtime/cpu/parallel.h"
#include "runtime/grid/convert.h"

namespace plica::cpu {
namespace {

using math::U16;
using plan::Axis;

constexpr int64_t kChunk = 512;

// Runs `kernel`, which takes contiguous arrays of T, over a range of the plan's elements. What is
// not such an array already passes through a buffer.
template <class T>
void transform(const plan::Gamma& gamma, GammaFunction function, GammaKernel<T> kernel,
               Range range) {
  const plan::DefaultFloatMode mode;
  plan::Axes outer = gamma.axes;
  const Axis row = plan::take_innermost(outer);
  Cursor reader(outer, row, range.begin);
  if (gamma.in_type == dtype_of<T>() && gamma.out_type == dtype_of<T>() && row.in_stride == 1 &&
      row.out_stride == 1 && (outer.empty() || row.size >= kChunk / 4)) {
    return reader.take(range.size(), [&](int64_t from, int64_t to, int64_t, int64_t count) {
      kernel(function, static_cast<const T*>(gamma.in) + from, static_cast<T*>(gamma.out) + to,
             count);
    });
  }

  Cursor writer(outer, row, range.begin);
  const Reader<T> read = reader_of<T>(gamma.in_type);
  const Writer<T> write = writer_of<T>(gamma.out_type);
  std::array<T, kChunk> buffer;
  for (int64_t left = range.size(); left > 0; left -= kChunk) {
    const int64_t chunk = std::min(left, kChunk);
    reader.take(chunk, [&](int64_t from, int64_t, int64_t done, int64_t count) {
      read(gamma.in, from, row.in_stride, &buffer[done], count);
    });
    kernel(function, buffer.data(), buffer.data(), chunk);
    writer.take(chunk, [&](int64_t, int64_t to, int64_t done, int64_t count) {
      write(&buffer[done], gamma.out, to, row.out_stride, count);
    });
  }
}

template <class T>
void evaluate(const plan::Gamma& gamma, GammaFunction function, GammaKernel<T> kernel,
              ParallelFor parallel_for) {
  // One element's time, as the bytes that a copy moves meanwhile.
  const int64_t work = (gamma.order >= 2 ? 3 : 1) * (sizeof(T) == 4 ? 32 : 96);
  in_parallel(parallel_for, plan::element_count(gamma.axes), work,
              [&](Range range) { transform(gamma, function, kernel, range); });
}

// Evaluates in double, and rounds the results to a 16-bit type. `count` is at most a chunk.
template <class Half>
void evaluate_for_half(GammaFunction function, const double* in, double* out, int64_t count) {
  std::array<double, kChunk> exact;
  kernels().gamma_f64(function, in, exact.data(), count);
  for (int64_t i = 0; i < count; ++i) {
    const double result = grid::with_tie_broken(function.order, in[i], exact[i]);
    out[i] = grid::nearest_half<Half>(result).widened();
  }
}

constexpr int64_t kPatterns = 1 << 16;
using Table = std::array<U16, kPatterns>;

void look_up(const plan::Gamma& gamma, const Table& table, Range range) {
  plan::Axes outer = gamma.axes;
  const Axis row = plan::take_innermost(outer);
  Cursor(outer, row, range.begin)
      .take(range.size(), [&](int64_t from, int64_t to, int64_t, int64_t count) {
        const U16* in = static_cast<const U16*>(gamma.in) + from;
        U16* out = static_cast<U16*>(gamma.out) + to;
#pragma GCC unroll 8
        for (int64_t i = 0; i < count; ++i) out[i * row.out_stride] = table[in[i * row.in_stride]];
      });
}

// A 16-bit function is a table of 128 KB, made by the first call that is large enough to gain.
template <class Half>
void run_half(const plan::Gamma& gamma, GammaFunction function, ParallelFor parallel_for) {
  constexpr int64_t kLeastForTable = 256;
  static std::array<plan::Once<Table>, math::kMaxOrder - plan::kLgammaOrder + 1> tables;
  plan::Once<Table>& once = tables[gamma.order - plan::kLgammaOrder];
  const int64_t count = plan::element_count(gamma.axes);
  const DType half = gamma.result_type;
  if (gamma.in_type != half || gamma.out_type != half ||
      (once.peek() == nullptr && count < kLeastForTable)) {
    return evaluate(gamma, function, evaluate_for_half<Half>, parallel_for);
  }
  const Table& table = once.get([&](Table& fresh) {
    std::iota(fresh.begin(), fresh.end(), 0);
    const plan::Gamma all = {gamma.order, fresh.data(), fresh.data(),       half,
                             half,        half,         {{kPatterns, 1, 1}}};
    transform(all, function, evaluate_for_half<Half>, {0, kPatterns});
  });
  in_parallel(parallel_for, count, 8, [&](Range range) { look_up(gamma, table, range); });
}

}  // namespace

void run(const plan::Gamma& gamma, ParallelFor parallel_for) {
  const Kernels& set = kernels_for(plan::element_count(gamma.axes));
  const GammaFunction function = {gamma.order,
                                  gamma.order >= 2 ? &plan::order_constants(gamma.order) : nullptr};
  switch (gamma.result_type) {
    case DType::float16:
      return run_half<math::Float16>(gamma, function, parallel_for);
    case DType::bfloat16:
      return run_half<math::BFloat16>(gamma, function, parallel_for);
    case DType::float32:
      return evaluate(gamma, function, set.gamma_f32, parallel_for);
    default:
      return evaluate(gamma, function, set.gamma_f64, parallel_for);
  }
}

double lgamma_beside_root(double x) { return math::lgamma_beside_root(x); }

}  // namespace plica::cpu
