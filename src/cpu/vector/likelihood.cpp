// Compiled once for each instruction set, like kernels.cpp.

// With two registers at a time these formulas are no faster, and take six times as long to compile.
#undef PLICA_PARTS
#define PLICA_PARTS 1

#include "cpu/kernels.h"
#include "cpu/vector/lanes.h"
#include "plan/formulas.h"

namespace plica::cpu {
namespace {

template <class T>
PLICA_FN math::Row<Lanes<T>> row_at(const Sheet<T>& sheet, int64_t i) {
  const auto& rows = sheet.rows;
  return {{load<T>(&rows[0][i]), load<T>(&rows[1][i])},
          {load<T>(&rows[2][i]), load<T>(&rows[3][i])},
          {load<T>(&rows[4][i]), load<T>(&rows[5][i])}};
}

template <class T, class Routine>
void per_row(Sheet<T>& sheet, int64_t count) {
  for (int64_t i = 0; i < count; i += kLaneCount<T>) {
    auto row = row_at(sheet, i);
    Routine::per_row(row);
    store(&sheet.rows[4][i], row.shared[0]);
    store(&sheet.rows[5][i], row.shared[1]);
  }
}

template <class T, class Routine>
void at(Sheet<T>& sheet, int64_t count, [[maybe_unused]] unsigned wanted) {
  for (int64_t i = 0; i < count; i += kLaneCount<T>) {
    Lanes<T> in[Routine::kInputs];
    Lanes<T> out[Routine::kOutputs] = {};
    for (int j = 0; j < Routine::kInputs; ++j) in[j] = load<T>(&sheet.operands[j][i]);
    if constexpr (requires { Routine::kReduces; }) {
      Routine::at(row_at(sheet, i), in, out);
    } else {
      Routine::at(in, out, wanted);
    }
    for (int j = 0; j < Routine::kOutputs; ++j)
      store(&sheet.operands[plan::kFirstOutput + j][i], out[j]);
  }
}

template <class T>
SheetKernels<T> kernels_of(plan::Formula formula, bool backward) {
  if (plan::has_axis(formula)) {
    return plan::with_row_routine(formula, backward, []<class Routine>(Routine) {
      return SheetKernels<T>{per_row<T, Routine>, at<T, Routine>};
    });
  }
  return plan::with_elementwise_routine(formula, backward, []<class Routine>(Routine) {
    return SheetKernels<T>{nullptr, at<T, Routine>};
  });
}

}  // namespace

extern const LikelihoodKernels PLICA_LIKELIHOODS = {kernels_of<float>, kernels_of<double>};

}  // namespace plica::cpu
