// Moves a formula's operands between their arrays and the columns of a tile.
#pragma once

#include "formula/plan.h"
#include "runtime/cpu/kernels.h"

namespace plica::cpu {

// One operand, as a sequence of elements in the plan's order.
class Stream {
 public:
  enum class Walk : std::uint8_t {
    elements,  // for a function along an axis, one row after another
    rows,      // one element for each row
    sums,      // of an output, without the axes that it is summed along
  };

  Stream() {}  // NOLINT(modernize-use-equals-default): that would clear the axes' whole capacity
  void open(const plan::Operands& formula, int operand, Walk walk = Walk::elements);

  [[nodiscard]] bool is_constant() const { return rows_.size == 1 && row_.in_stride == 0; }

  // The elements from `first` on: in place if they lie as a column does, or else in `buffer`.
  template <class T>
  const T* read(int64_t first, int count, T* buffer) const;

  // Where they lie, if they do so as a column. Else null.
  template <class T>
  T* column_at(int64_t first, int count) const;

  // Of the elements from `first` on, from the operand's start.
  void offsets(int64_t first, int count, int64_t* column) const;

  template <class T>
  void write(int64_t first, int count, const T* column) const;

 private:
  // Calls visit(runs, how many elements came before).
  template <class Visit>
  void for_each_runs(int64_t first, int count, const Visit& visit) const;
  [[nodiscard]] int64_t offset_of_row(int64_t row) const;
  template <class T>
  void read_sparse(int64_t offset, T* to, int64_t count) const;

  const plan::Operands* formula_;
  const plan::Operand* operand_;
  LongIntegers long_integers_;
  plan::Axes outer_;
  plan::Axis rows_;  // from one row to the next
  plan::Axis row_;
};

// Gives the lanes past `count` a harmless number.
template <class T>
void pad(T* column, int count) {
  for (int i = count; i % kTileGrain != 0; ++i) column[i] = column[0];
}

template <class T>
const TileRoutines<T>& routines_of(const Kernels& set) {
  if constexpr (sizeof(T) == 4) {
    return set.tiles_f32;
  } else {
    return set.tiles_f64;
  }
}

template <class T>
const PassKernels<T>& kernels_of(const Kernels& set, const plan::Formula& formula) {
  const FormulaKernels* all =
      plan::facts(formula.function).iterates ? set.iterations : set.formulas;
  const FormulaKernels& kernels = all[static_cast<std::size_t>(formula.function)];
  const int pass = formula.pass == plan::Pass::value ? 0 : 1;
  if constexpr (sizeof(T) == 4) {
    return kernels.f32[pass];
  } else {
    return kernels.f64[pass];
  }
}

// Calls visit(i) for each bit i that is set.
template <class Visit>
void for_each_bit(std::uint64_t bits, const Visit& visit) {
  for (; bits != 0; bits &= bits - 1) visit(__builtin_ctzll(bits));
}

}  // namespace plica::cpu
