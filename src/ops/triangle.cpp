#include "plica/triangle.h"

#include <algorithm>
#include <limits>

#include "ops/checks.h"
#include "ops/run.h"
#include "plan/triangle.h"

namespace plica {
namespace {

using Limits = std::numeric_limits<int64_t>;

void band(const ConstView& x, int64_t lowest, int64_t highest, const View& out,
          const Context& context) {
  ops::check_out(out, triangle_shape(x));
  ops::check_same_dtype(x, out);
  ops::check_placement("x", x, out, ops::InPlace::allowed);
  if (ops::is_empty(x.shape)) return;
  ops::run(plan::band(x, lowest, highest, out), x.device, context);
}

int64_t largest_index(const portable::Staircase& stairs) {
  const portable::Cell last = stairs.cell(stairs.count - 1);
  return std::max(last.row, last.col);
}

portable::Staircase checked_staircase(int64_t rows, int64_t cols, int64_t offset, bool upper,
                                      DType dtype) {
  ops::check_at_least("rows", rows, 0);
  ops::check_at_least("cols", cols, 0);
  if (dtype != DType::int64 && dtype != DType::int32) {
    ops::refuse<DTypeError>("dtype is ", dtype, "; expected int64 or int32");
  }
  const portable::Staircase stairs = plan::staircase(rows, cols, offset, upper);
  if (stairs.count > Limits::max() / (2 * size_of(dtype))) {
    ops::refuse("rows is ", rows, ", cols is ", cols, " and offset is ", offset,
                "; expected indices whose size in bytes fits in int64");
  }
  if (dtype == DType::int32 && stairs.count > 0 &&
      largest_index(stairs) > std::numeric_limits<std::int32_t>::max()) {
    ops::refuse("dtype is int32, too narrow for the index ", largest_index(stairs),
                "; expected int64");
  }
  return stairs;
}

void indices(int64_t rows, int64_t cols, int64_t offset, bool upper, const View& out,
             const Context& context) {
  const portable::Staircase stairs = checked_staircase(rows, cols, offset, upper, out.dtype);
  ops::check_out(out, {2, stairs.count});
  if (stairs.count == 0) return;
  const int64_t stride = stairs.count == 1 ? 1 : out.strides[1];
  ops::run(plan::Indices{stairs, out.data, out.dtype == DType::int64, stride, out.strides[0]},
           out.device, context);
}

}  // namespace

Dims triangle_shape(const ConstView& x) {
  ops::check_view("x", x);
  if (x.shape.size() < 2) ops::refuse("x has shape ", x.shape, "; expected at least two axes");
  return x.shape;
}

void triu(const ConstView& x, int64_t diagonal, const View& out, const Context& context) {
  const ops::Traced traced("plica::triu");
  band(x, diagonal, Limits::max(), out, context);
}

void tril(const ConstView& x, int64_t diagonal, const View& out, const Context& context) {
  const ops::Traced traced("plica::tril");
  band(x, Limits::min(), diagonal, out, context);
}

Dims triu_indices_shape(int64_t rows, int64_t cols, int64_t offset, DType dtype) {
  return {2, checked_staircase(rows, cols, offset, true, dtype).count};
}

Dims tril_indices_shape(int64_t rows, int64_t cols, int64_t offset, DType dtype) {
  return {2, checked_staircase(rows, cols, offset, false, dtype).count};
}

void triu_indices(int64_t rows, int64_t cols, int64_t offset, const View& out,
                  const Context& context) {
  const ops::Traced traced("plica::triu_indices");
  indices(rows, cols, offset, true, out, context);
}

void tril_indices(int64_t rows, int64_t cols, int64_t offset, const View& out,
                  const Context& context) {
  const ops::Traced traced("plica::tril_indices");
  indices(rows, cols, offset, false, out, context);
}

}  // namespace plica
