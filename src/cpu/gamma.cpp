#include <algorithm>
#include <array>
#include <cstdint>
#include <type_traits>

#include "cpu/backend.h"
#include "cpu/float_mode.h"
#include "cpu/kernels.h"
#include "cpu/parallel.h"
#include "plan/dispatch.h"
#include "plan/once.h"
#include "portable/convert_f64.h"

namespace plica::cpu {
namespace {

using plan::Axis;
using portable::U16;

constexpr int64_t kChunk = 512;

// Walks the elements of a plan in order, a run of the innermost axis at a time.
class Cursor {
 public:
  Cursor(const plan::Axes& outer, const Axis& row, int64_t index)
      : row_(row), rows_(outer, floor_div(index, row.size)), col_(index % row.size) {}

  // Calls visit(in offset, out offset, done so far, count) on the runs of the next elements.
  template <class Visit>
  void take(int64_t count, const Visit& visit) {
    for (int64_t done = 0; done < count;) {
      const int64_t run = std::min(count - done, row_.size - col_);
      visit(rows_.in() + col_ * row_.in_stride, rows_.out() + col_ * row_.out_stride, done, run);
      done += run;
      col_ += run;
      if (col_ < row_.size) break;
      col_ = 0;
      rows_.advance();
    }
  }

 private:
  Axis row_;
  plan::Odometer rows_;
  int64_t col_;
};

template <class To, class From>
To converted(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else {
    return portable::from_double<To>(portable::to_double(value));
  }
}

// Runs `kernel`, which takes contiguous arrays of T, over a range of the plan's elements. What is
// not such an array already passes through a buffer.
template <class T, class Kernel>
void transform(const plan::Gamma& gamma, DType own_type, Range range, const Kernel& kernel) {
  plan::Axes outer = gamma.axes;
  const Axis row = plan::take_innermost(outer);
  if (gamma.in_type == own_type && gamma.out_type == own_type && row.in_stride == 1 &&
      row.out_stride == 1 && (outer.empty() || row.size >= kChunk / 4)) {
    return Cursor(outer, row, range.begin).take(range.size(), [&](int64_t from, int64_t to, int64_t, int64_t count) {
      kernel(static_cast<const T*>(gamma.in) + from, static_cast<T*>(gamma.out) + to, count);
    });
  }

  Cursor reader(outer, row, range.begin);
  Cursor writer(outer, row, range.begin);
  std::array<T, kChunk> buffer;
  for (int64_t left = range.size(); left > 0; left -= kChunk) {
    const int64_t chunk = std::min(left, kChunk);
    plan::with_real_type(gamma.in_type, [&](auto element) {
      const auto* in = static_cast<const decltype(element)*>(gamma.in);
      reader.take(chunk, [&](int64_t from, int64_t, int64_t done, int64_t count) {
        for (int64_t i = 0; i < count; ++i) buffer[done + i] = converted<T>(in[from + i * row.in_stride]);
      });
    });
    kernel(buffer.data(), buffer.data(), chunk);
    plan::with_floating_type(gamma.out_type, [&](auto element) {
      using Out = decltype(element);
      auto* out = static_cast<Out*>(gamma.out);
      writer.take(chunk, [&](int64_t, int64_t to, int64_t done, int64_t count) {
        for (int64_t i = 0; i < count; ++i) out[to + i * row.out_stride] = converted<Out>(buffer[done + i]);
      });
    });
  }
}

// `work` is one element's time, as the bytes that a copy moves meanwhile.
template <class T, class Kernel>
void transform_all(const plan::Gamma& gamma, DType own_type, int64_t work, ParallelFor parallel_for,
                   const Kernel& kernel) {
  in_parallel(parallel_for, plan::element_count(gamma.axes), work, [&](Range range) {
    const DefaultFloatMode mode;
    transform<T>(gamma, own_type, range, kernel);
  });
}

// Evaluates in double, and rounds the results to a 16-bit type.
template <class Half>
void evaluate_for_half(GammaFunction function, const double* in, double* out, int64_t count) {
  std::array<double, kChunk> exact;
  for (int64_t first = 0; first < count; first += kChunk) {
    const int64_t chunk = std::min(count - first, kChunk);
    kernels().gamma_f64(function, in + first, exact.data(), chunk);
    for (int64_t i = 0; i < chunk; ++i) {
      const double result = portable::with_tie_broken(function.order, in[first + i], exact[i]);
      out[first + i] = portable::nearest_half<Half>(result).widened();
    }
  }
}

constexpr int64_t kPatterns = 1 << 16;

template <class Half>
using Table = std::array<Half, kPatterns>;

template <class Half>
void fill_table(GammaFunction function, DType dtype, Table<Half>& table) {
  for (int64_t i = 0; i < kPatterns; ++i) table[i].bits = static_cast<U16>(i);
  const plan::Gamma all = {function.order, table.data(), table.data(), dtype, dtype, dtype, {{kPatterns, 1, 1}}};
  const DefaultFloatMode mode;
  transform<double>(all, DType::float64, {0, kPatterns}, [function](const double* in, double* out, int64_t count) {
    evaluate_for_half<Half>(function, in, out, count);
  });
}

// A 16-bit function is a table of 128 KB, made by the first call that is large enough to gain.
template <class Half>
void run_half(const plan::Gamma& gamma, GammaFunction function, int64_t work, ParallelFor parallel_for) {
  constexpr int64_t kLeastForTable = 256;
  static std::array<plan::Once<Table<Half>>, portable::kMaxOrder - plan::kLgammaOrder + 1> tables;
  plan::Once<Table<Half>>& once = tables[gamma.order - plan::kLgammaOrder];
  if (gamma.in_type != gamma.result_type ||
      (once.peek() == nullptr && plan::element_count(gamma.axes) < kLeastForTable)) {
    return transform_all<double>(gamma, DType::float64, work, parallel_for,
                                 [function](const double* in, double* out, int64_t count) {
                                   evaluate_for_half<Half>(function, in, out, count);
                                 });
  }
  const Table<Half>& table = once.get([&](Table<Half>& fresh) { fill_table(function, gamma.in_type, fresh); });
  transform_all<Half>(gamma, gamma.in_type, 8, parallel_for, [&table](const Half* in, Half* out, int64_t count) {
#pragma GCC unroll 8
    for (int64_t i = 0; i < count; ++i) out[i] = table[in[i].bits];
  });
}

}  // namespace

void run(const plan::Gamma& gamma, ParallelFor parallel_for) {
  const Kernels& set = kernels();
  const GammaFunction function = {gamma.order, gamma.order >= 2 ? &plan::order_constants(gamma.order) : nullptr};
  const int64_t work = gamma.order >= 2 ? 96 : 32;
  switch (gamma.result_type) {
    case DType::float16: return run_half<portable::Float16>(gamma, function, 4 * work, parallel_for);
    case DType::bfloat16: return run_half<portable::BFloat16>(gamma, function, 4 * work, parallel_for);
    case DType::float32:
      return transform_all<float>(gamma, DType::float32, work, parallel_for,
                                  [&](const float* in, float* out, int64_t count) { set.gamma_f32(function, in, out, count); });
    default:
      return transform_all<double>(gamma, DType::float64, 3 * work, parallel_for,
                                   [&](const double* in, double* out, int64_t count) { set.gamma_f64(function, in, out, count); });
  }
}

}  // namespace plica::cpu
