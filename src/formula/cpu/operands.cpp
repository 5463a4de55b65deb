#include "formula/cpu/operands.h"

#include <algorithm>

#include "formula/sparse.h"
#include "runtime/cpu/convert.h"
#include "runtime/cpu/cursor.h"

namespace plica::cpu {

using plan::Storage;

void Stream::open(const plan::Formula& formula, int operand, Walk walk) {
  formula_ = &formula;
  operand_ = &formula.operands[operand];
  // An operand's own axes often merge where those of all the operands do not.
  row_ = plan::kUnitAxis;
  const auto add = [&](const plan::SharedAxis& axis) {
    const int64_t stride = axis.strides[operand];
    if (axis.size == 1 || (walk == Walk::sums && stride == 0)) return;
    if (row_.size > 1 && row_.in_stride != __int128_t{stride} * axis.size) {
      outer_.push_back(row_);
      row_.size = 1;
    }
    row_ = {row_.size * axis.size, stride, 0};
  };
  for (const plan::SharedAxis& axis : formula.axes) add(axis);
  if (walk != Walk::rows) add(formula.along);
}

template <class Visit>
void Stream::for_each_run(int64_t first, int count, const Visit& visit) const {
  if (outer_.empty()) return visit(first * row_.in_stride, 0, 0, count);
  Cursor(outer_, row_, first).take(count, visit);
}

template <class T>
T* Stream::column_at(int64_t first, int count) const {
  if (operand_->storage != Storage::dense || operand_->dtype != dtype_of<T>() ||
      row_.in_stride != 1 || count % kTileGrain != 0) {
    return nullptr;
  }
  if (outer_.empty()) return static_cast<T*>(operand_->data) + first;
  const int64_t col = take_digit(first, row_.size);
  if (col + count > row_.size) return nullptr;
  return static_cast<T*>(operand_->data) + plan::Odometer(outer_, first).in() + col;
}

template <class T>
void Stream::read_sparse(int64_t offset, T* to, int64_t count) const {
  const Reader<T> reader = reader_of<T>(operand_->dtype);
  std::fill_n(to, count, T{0});
  for (int64_t done = 0; done < count;) {
    int64_t row = offset + done * row_.in_stride;
    const int64_t col = take_digit(row, formula_->sparse_cols);
    const int64_t run =
        row_.in_stride == 1 ? std::min(count - done, formula_->sparse_cols - col) : 1;
    // The values are converted together, and then put in their places.
    int places[kTileLength];
    int found = 0;
    int64_t last = 0;
    grid::for_each_stored(formula_->sparse, row, col, run, [&](int64_t place, int64_t position) {
      if (found == run) return;
      places[found++] = static_cast<int>(place);
      last = position;
    });
    T values[kTileLength];
    reader(operand_->data, found == 0 ? 0 : last + 1 - found, 1, values, found);
    for (int i = 0; i < found; ++i) to[done + places[i]] = values[i];
    done += run;
  }
}

template <class T>
const T* Stream::read(int64_t first, int count, T* buffer) const {
  if (const T* column = column_at<T>(first, count)) return column;
  if (operand_->storage == Storage::number) {
    std::fill_n(buffer, count, static_cast<T>(operand_->number));
  } else {
    const Reader<T> reader = reader_of<T>(operand_->dtype);
    for_each_run(first, count, [&](int64_t offset, int64_t, int64_t done, int64_t run) {
      if (operand_->storage == Storage::sparse) return read_sparse(offset, buffer + done, run);
      reader(operand_->data, offset, row_.in_stride, buffer + done, run);
    });
  }
  pad(buffer, count);
  return buffer;
}

template <class T>
void Stream::write(int64_t first, int count, const T* column) const {
  const Writer<T> writer = writer_of<T>(operand_->dtype);
  for_each_run(first, count, [&](int64_t offset, int64_t, int64_t done, int64_t run) {
    writer(column + done, operand_->data, offset, row_.in_stride, run);
  });
}

template const float* Stream::read(int64_t, int, float*) const;
template const double* Stream::read(int64_t, int, double*) const;
template float* Stream::column_at(int64_t, int) const;
template double* Stream::column_at(int64_t, int) const;
template void Stream::write(int64_t, int, const float*) const;
template void Stream::write(int64_t, int, const double*) const;

}  // namespace plica::cpu
