#include "formula/cpu/operands.h"

#include <algorithm>

#include "formula/sparse.h"
#include "runtime/cpu/convert.h"
#include "runtime/cpu/cursor.h"
#include "runtime/cpu/prefetch.h"

namespace plica::cpu {

using plan::Storage;

void Stream::open(const plan::Operands& formula, int operand, Walk walk) {
  formula_ = &formula;
  operand_ = &formula.operands[operand];
  long_integers_ = operand < plan::kWeight ? LongIntegers::not_a_number : LongIntegers::rounded;
  // An operand's own axes often merge where those of all the operands do not.
  rows_ = row_ = plan::kUnitAxis;
  const auto add = [&](const plan::SharedAxis& axis) {
    const int64_t stride = axis.strides[operand];
    if (axis.size == 1 || (walk == Walk::sums && stride == 0)) return;
    if (row_.size > 1 && row_.in_stride != __int128_t{stride} * axis.size) {
      if (rows_.size > 1) outer_.push_back(rows_);
      rows_ = row_;
      row_.size = 1;
    }
    row_ = {row_.size * axis.size, stride, 0};
  };
  for (const plan::SharedAxis& axis : formula.axes) add(axis);
  if (walk != Walk::rows) add(formula.along);
}

int64_t Stream::offset_of_row(int64_t row) const {
  if (outer_.empty()) return row * rows_.in_stride;
  const int64_t own = take_digit(row, rows_.size);
  return plan::Odometer(outer_, row).in() + own * rows_.in_stride;
}

template <class Visit>
void Stream::for_each_runs(int64_t first, int count, const Visit& visit) const {
  const int64_t step = row_.in_stride;
  if (rows_.size == 1) return visit({first * step, step, count}, 0);
  int64_t row = first;
  const int64_t col = take_digit(row, row_.size);
  int64_t done = col == 0 ? 0 : std::min<int64_t>(count, row_.size - col);
  if (done > 0) visit({offset_of_row(row++) + col * step, step, done}, 0);
  if (count - done >= row_.size) {
    const int64_t whole = (count - done) / row_.size;
    Cursor(outer_, rows_, row)
        .take(whole, [&](int64_t offset, int64_t, int64_t before, int64_t rows) {
          visit({offset, step, row_.size, rows, rows_.in_stride, row_.size},
                done + before * row_.size);
        });
    row += whole;
    done += whole * row_.size;
  }
  if (done < count) visit({offset_of_row(row), step, count - done}, done);
}

void Stream::offsets(int64_t first, int count, int64_t* column) const {
  for_each_runs(first, count, [&](const Runs runs, int64_t done) {
    for (int64_t i = 0; i < runs.rows; ++i) {
      int64_t* to = column + done + i * runs.pitch;
      int64_t offset = runs.first + i * runs.row_stride;
      for (int64_t j = 0; j < runs.count; ++j, offset += runs.stride) to[j] = offset;
    }
  });
}

template <class T>
T* Stream::column_at(int64_t first, int count) const {
  if (operand_->storage != Storage::dense || operand_->dtype != dtype_of<T>() ||
      row_.in_stride != 1 || count % kTileGrain != 0) {
    return nullptr;
  }
  if (rows_.size == 1) return static_cast<T*>(operand_->data) + first;
  const int64_t col = take_digit(first, row_.size);
  if (col + count > row_.size) return nullptr;
  return static_cast<T*>(operand_->data) + offset_of_row(first) + col;
}

template <class T>
void Stream::read_sparse(int64_t offset, T* to, int64_t count) const {
  const Reader<T> reader = reader_of<T>(operand_->dtype, long_integers_);
  const int64_t cols = formula_->sparse_cols;
  std::fill_n(to, count, T{0});
  // The values are converted together, and then put in their places.
  int places[kTileLength];
  int found = 0;
  int64_t next = 0;  // the position that would continue them
  const auto put_in_place = [&] {
    T values[kTileLength];
    reader(operand_->data, next - found, 1, values, found);
    for (int i = 0; i < found; ++i) to[places[i]] = values[i];
    found = 0;
  };
  int64_t row = 0;
  int64_t col = 0;
  for (int64_t done = 0; done < count; ++row, col = 0) {
    if (done == 0 || row_.in_stride != 1) {
      row = offset + done * row_.in_stride;
      col = take_digit(row, cols);
    }
    const int64_t run = row_.in_stride == 1 ? std::min(count - done, cols - col) : 1;
    grid::for_each_stored(formula_->sparse, row, col, run, [&](int64_t place, int64_t position) {
      if (found > 0 && (position != next || found == kTileLength)) put_in_place();
      places[found++] = static_cast<int>(done + place);
      next = position + 1;
    });
    done += run;
  }
  put_in_place();
}

template <class T>
const T* Stream::read(int64_t first, int count, T* buffer) const {
  // The next tile arrives while this one is worked on.
  if (operand_->storage == Storage::dense && rows_.size == 1 && row_.in_stride == 1) {
    const int64_t size = size_of(operand_->dtype);
    for (int64_t i = 0; i < count * size; i += kCacheLine)
      prefetch(operand_->data, (first + count) * size + i);
  }
  if (const T* column = column_at<T>(first, count)) return column;
  if (operand_->storage == Storage::number) {
    std::fill_n(buffer, count, static_cast<T>(operand_->number));
  } else {
    const Reader<T> reader = reader_of<T>(operand_->dtype, long_integers_);
    for_each_runs(first, count, [&](const Runs& runs, int64_t done) {
      if (operand_->storage == Storage::dense)
        return reader.runs(operand_->data, runs, buffer + done);
      for (int64_t i = 0; i < runs.rows; ++i)
        read_sparse(runs.first + i * runs.row_stride, buffer + done + i * runs.pitch, runs.count);
    });
  }
  pad(buffer, count);
  return buffer;
}

template <class T>
void Stream::write(int64_t first, int count, const T* column) const {
  const Writer<T> writer = writer_of<T>(operand_->dtype);
  for_each_runs(first, count, [&](const Runs& runs, int64_t done) {
    writer.runs(operand_->data, runs, column + done);
  });
}

template const float* Stream::read(int64_t, int, float*) const;
template const double* Stream::read(int64_t, int, double*) const;
template float* Stream::column_at(int64_t, int) const;
template double* Stream::column_at(int64_t, int) const;
template void Stream::write(int64_t, int, const float*) const;
template void Stream::write(int64_t, int, const double*) const;

}  // namespace plica::cpu
