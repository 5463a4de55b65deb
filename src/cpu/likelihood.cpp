// Operands of any dtype and strides pass through a sheet, on which the vector kernels work.
#include <algorithm>
#include <array>
#include <optional>

#include "cpu/backend.h"
#include "cpu/convert.h"
#include "cpu/cursor.h"
#include "cpu/kernels.h"
#include "cpu/parallel.h"
#include "plan/float_mode.h"
#include "plan/formulas.h"

namespace plica::cpu {
namespace {

using plan::kFirstOutput;
using plan::kOperands;

// One element's time, as the bytes that a copy moves meanwhile.
constexpr int64_t kWork = 96;

// The elements of one operand, in the plan's order.
template <class T>
class Stream {
 public:
  // With `along`, each position of the plan's axes is a row of elements.
  Stream(const plan::Likelihood& plan, int operand, bool along, int64_t first)
      : operand_(plan.operands[operand]),
        outer_(axes_of(plan, operand, along)),
        row_(plan::take_innermost(outer_)),
        cursor_(outer_, row_, first) {}
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() = default;

  void read(T* to, int64_t count) {
    const Reader<T> reader = reader_of<T>(operand_.dtype);
    cursor_.take(count, [&](int64_t at, int64_t, int64_t done, int64_t run) {
      reader(operand_.data, at, row_.in_stride, to + done, run);
    });
  }

  void write(const T* from, int64_t count) {
    const Writer<T> writer = writer_of<T>(operand_.dtype);
    cursor_.take(count, [&](int64_t at, int64_t, int64_t done, int64_t run) {
      writer(from + done, operand_.data, at, row_.in_stride, run);
    });
  }

 private:
  // Paired with a contiguous array, the axes merge where they can and keep their order.
  static plan::Axes axes_of(const plan::Likelihood& plan, int operand, bool along) {
    plan::Axes axes;
    int64_t step = plan.count() * (along ? plan.along.size : 1);
    for (const plan::SharedAxis& axis : plan.axes)
      axes.push_back({axis.size, axis.strides[operand], step /= axis.size});
    if (along) axes.push_back({plan.along.size, plan.along.strides[operand], 1});
    return plan::merged(axes);
  }

  plan::Operand operand_;
  plan::Axes outer_;
  plan::Axis row_;
  Cursor cursor_;
};

// Moves some operands between their arrays and a sheet.
template <class T>
class Streams {
 public:
  Streams(const plan::Likelihood& plan, Range operands, bool along, int64_t first) {
    for (auto i = static_cast<int>(operands.begin); i < operands.end; ++i) {
      if (plan.operands[i].data != nullptr) streams_[i].emplace(plan, i, along, first);
    }
  }

  void read(Sheet<T>& sheet, int64_t count) {
    for (int i = 0; i < kFirstOutput; ++i) {
      if (auto& stream = streams_[i]) stream->read(sheet.operands[i], count);
    }
  }

  void write(const Sheet<T>& sheet, int64_t count) {
    for (int i = kFirstOutput; i < kOperands; ++i) {
      if (auto& stream = streams_[i]) stream->write(sheet.operands[i], count);
    }
  }

 private:
  std::array<std::optional<Stream<T>>, kOperands> streams_;
};

template <class T>
void run_elements(const plan::Likelihood& plan, SheetKernels<T> kernels, Range range) {
  Sheet<T> sheet{};
  Streams<T> streams(plan, {0, kOperands}, false, range.begin);
  for (int64_t left = range.size(); left > 0; left -= Sheet<T>::kLength) {
    const int64_t count = std::min(left, Sheet<T>::kLength);
    streams.read(sheet, count);
    kernels.at(sheet, count, plan.wanted());
    streams.write(sheet, count);
  }
}

// Adds up a run. Four partial sums hide the adder's latency.
template <class T, bool IsConcentration = false>
void add_run(math::WideSum<T>& sum, const T* terms, int64_t count) {
  const auto term = [terms](int64_t i) {
    return IsConcentration ? math::concentration(terms[i]) : terms[i];
  };
  int64_t i = 0;
  if (count >= 16) {
    std::array<math::WideSum<T>, 4> parts;
    for (; i + 4 <= count; i += 4) {
      for (int j = 0; j < 4; ++j) parts[j].add(term(i + j));
    }
    for (const auto& part : parts) sum.add(part);
  }
  for (; i < count; ++i) sum.add(term(i));
}

// A sheet holds several short rows, or a part of a long one.
template <class T, class Routine>
void run_rows(const plan::Likelihood& plan, SheetKernels<T> kernels, Range range) {
  constexpr int64_t kLength = Sheet<T>::kLength;
  const int64_t length = plan.along.size;
  const int64_t most_rows = std::max<int64_t>(kLength / length, 1);
  Sheet<T> sheet{};
  Sheet<T> per_row{};
  Streams<T> ahead(plan, {0, std::min(Routine::kInputs, 2)}, true, range.begin * length);
  Streams<T> inputs(plan, {length > kLength ? 0 : 2, kFirstOutput}, true, range.begin * length);
  Streams<T> outputs(plan, {kFirstOutput, kOperands}, !Routine::kReduces,
                     range.begin * (Routine::kReduces ? 1 : length));
  std::array<std::array<math::WideSum<T>, 3>, kLength> sums;  // the two inputs', and the result's

  for (int64_t left = range.size(); left > 0; left -= most_rows) {
    const int64_t rows = std::min(left, most_rows);
    std::fill_n(sums.begin(), rows, typename decltype(sums)::value_type{});
    for (int64_t done = 0; done < length; done += kLength) {
      const int64_t run = std::min(length - done, kLength);
      ahead.read(sheet, rows * run);
      for (int64_t r = 0; r < rows; ++r) {
        add_run<T, true>(sums[r][0], &sheet.operands[0][r * run], run);
        if constexpr (Routine::kInputs > 1)
          add_run<T, Routine::kSecondIsConcentration>(sums[r][1], &sheet.operands[1][r * run], run);
      }
    }
    for (int64_t r = 0; r < rows; ++r) {
      for (int input = 0; input < 2; ++input) {
        const auto [high, low] = sums[r][input].split();
        per_row.rows[2 * input][r] = high;
        per_row.rows[2 * input + 1][r] = low;
      }
    }
    kernels.per_row(per_row, rows);

    const int64_t width = std::min(length, kLength);
    for (int fact = 0; fact < (Routine::kInputs > 1 ? Sheet<T>::kRowFacts : 2); ++fact) {
      for (int64_t r = 0; r < rows; ++r)
        std::fill_n(&sheet.rows[fact][r * width], width, per_row.rows[fact][r]);
    }
    for (int64_t done = 0; done < length; done += kLength) {
      const int64_t run = std::min(length - done, kLength);
      inputs.read(sheet, rows * run);
      kernels.at(sheet, rows * run, 0);
      if constexpr (Routine::kReduces) {
        for (int64_t r = 0; r < rows; ++r)
          add_run(sums[r][2], &sheet.operands[kFirstOutput][r * run], run);
      } else {
        outputs.write(sheet, rows * run);
      }
    }
    if constexpr (Routine::kReduces) {
      for (int64_t r = 0; r < rows; ++r) {
        sums[r][2].add(-per_row.rows[4][r]);
        per_row.operands[kFirstOutput][r] = sums[r][2].split().high;
      }
      outputs.write(per_row, rows);
    }
  }
}

template <class T>
void run_as(const plan::Likelihood& plan, SheetKernels<T> kernels, ParallelFor parallel_for) {
  const bool has_axis = plan::has_axis(plan.formula);
  const int64_t work = kWork * (has_axis ? std::min(plan.along.size, kLeastWorkPerThread) : 1);
  in_parallel(parallel_for, plan.count(), work, [&](Range range) {
    const plan::DefaultFloatMode mode;
    if (!has_axis) return run_elements(plan, kernels, range);
    plan::with_row_routine(plan.formula, plan.backward, [&]<class Routine>(Routine) {
      run_rows<T, Routine>(plan, kernels, range);
    });
  });
}

}  // namespace

void run(const plan::Likelihood& likelihood, ParallelFor parallel_for) {
  const LikelihoodKernels& set = *kernels().likelihoods;
  if (likelihood.wide) {
    run_as(likelihood, set.f64(likelihood.formula, likelihood.backward), parallel_for);
  } else {
    run_as(likelihood, set.f32(likelihood.formula, likelihood.backward), parallel_for);
  }
}

}  // namespace plica::cpu
