#include "plica/triangle.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "ops/checks.h"
#include "ops/run.h"
#include "plan/dtype.h"
#include "plan/triangle.h"

namespace plica {
namespace {

using Limits = std::numeric_limits<int64_t>;

constexpr int64_t kLargestInt32 = std::numeric_limits<std::int32_t>::max();

grid::U128 pattern_of(const Fill& fill, DType dtype) {
  if (fill.dtype.value_or(dtype) != dtype) {
    ops::refuse<DTypeError>("fill has dtype ", fill.dtype.value_or(dtype), "; expected ", dtype);
  }
  const auto given = std::bit_cast<grid::U128>(fill.bytes);
  if ((given.low | given.high) == 0) return given;
  auto bytes = fill.bytes;
  for (auto done = size_of(dtype); done < grid::kPieceBytes; done *= 2)
    std::memcpy(&bytes[done], bytes.data(), done);
  return std::bit_cast<grid::U128>(bytes);
}

void keep_diagonals(const ConstView& x, int64_t lowest, int64_t highest, const Fill& fill,
                    const View& out, const Context& context) {
  ops::check_out(out, triangle_shape(x));
  ops::check_same_dtype(x, out);
  ops::check_placement("x", x, out, ops::InPlace::allowed);
  const grid::U128 pattern = pattern_of(fill, x.dtype);
  if (ops::is_empty(x.shape)) return;
  ops::run(plan::band(x, lowest, highest, out, pattern), x.device, context);
}

grid::Staircase staircase_of(const Dims& shape, int64_t diagonal, bool upper) {
  return plan::staircase(shape[shape.size() - 2], shape.back(), diagonal, upper);
}

Dims packed_shape(const ConstView& x, int64_t diagonal, bool upper) {
  Dims shape = triangle_shape(x);
  shape.pop_back();
  shape.back() = staircase_of(x.shape, diagonal, upper).count;
  return shape;
}

Dims unpacked_shape(const ConstView& v, int64_t rows, int64_t cols, int64_t diagonal, bool upper) {
  ops::check_view("v", v);
  ops::check_at_least("rows", rows, 0);
  ops::check_at_least("cols", cols, 0);
  const int64_t count = plan::staircase(rows, cols, diagonal, upper).count;
  if (v.shape.empty() || v.shape.back() != count) {
    ops::refuse("v has shape ", v.shape, "; expected a last axis of ", count, ", for ", rows,
                " rows, ", cols, " cols and diagonal ", diagonal);
  }
  Dims shape = v.shape;
  shape.back() = rows;
  shape.push_back(cols);
  ops::check_shape("the result", shape, v.dtype);
  return shape;
}

void pack(const ConstView& x, int64_t diagonal, bool upper, const View& out,
          const Context& context) {
  if (!ops::check_result("x", x, out, packed_shape(x, diagonal, upper))) return;
  ops::run(plan::packing(x, out, staircase_of(x.shape, diagonal, upper)), x.device, context);
}

void unpack(const ConstView& v, int64_t rows, int64_t cols, int64_t diagonal, bool upper,
            const Fill& fill, const View& out, const Context& context) {
  const grid::U128 pattern = pattern_of(fill, v.dtype);
  if (!ops::check_result("v", v, out, unpacked_shape(v, rows, cols, diagonal, upper))) return;
  // An empty list has no strides or address to rely on.
  if (ops::is_empty(v.shape)) return keep_diagonals(out, 1, 0, fill, out, context);
  plan::Packing job = plan::packing(v, out, staircase_of(out.shape, diagonal, upper));
  job.fill = pattern;
  ops::run(job, v.device, context);
}

int64_t largest_index(const grid::Staircase& stairs) {
  const grid::Cell last = stairs.cell(stairs.count - 1);
  return std::max(last.row, last.col);
}

grid::Staircase checked_staircase(int64_t rows, int64_t cols, int64_t offset, bool upper,
                                  DType dtype) {
  ops::check_at_least("rows", rows, 0);
  ops::check_at_least("cols", cols, 0);
  if (dtype != DType::int64 && dtype != DType::int32) {
    ops::refuse<DTypeError>("dtype is ", dtype, "; expected int64 or int32");
  }
  const grid::Staircase stairs = plan::staircase(rows, cols, offset, upper);
  if (stairs.count > (dtype == DType::int64 ? Limits::max() / 16 : Limits::max() / 8)) {
    ops::refuse("rows is ", rows, ", cols is ", cols, " and offset is ", offset,
                "; expected indices whose size in bytes fits in int64");
  }
  if (dtype == DType::int32 && stairs.count > 0 && std::max(rows, cols) > kLargestInt32 &&
      largest_index(stairs) > kLargestInt32) {
    ops::refuse("dtype is int32, too narrow for the index ", largest_index(stairs),
                "; expected int64");
  }
  return stairs;
}

void indices(int64_t rows, int64_t cols, int64_t offset, bool upper, const View& out,
             const Context& context) {
  const grid::Staircase stairs = checked_staircase(rows, cols, offset, upper, out.dtype);
  ops::check_out(out, {2, stairs.count});
  if (stairs.count == 0) return;
  const int64_t stride = stairs.count == 1 ? 1 : out.strides[1];
  ops::run(plan::Indices{stairs, out.data, out.dtype == DType::int64, stride, out.strides[0]},
           out.device, context);
}

plan::SegsumBackward segsum_backward_plan(const ConstView& grad, const View& out, void* workspace) {
  const std::size_t last = out.shape.size() - 1;
  return {{grad.data,
           out.data,
           grad.dtype,
           plan::merged(plan::leading_axes(grad, out, last)),
           {out.shape[last], grad.strides[last], out.strides[last]},
           grad.strides.back()},
          workspace};
}

}  // namespace

Dims triangle_shape(const ConstView& x) {
  ops::check_view("x", x);
  if (x.shape.size() < 2) ops::refuse("x has shape ", x.shape, "; expected at least two axes");
  return x.shape;
}

void triu(const ConstView& x, int64_t diagonal, const Fill& fill, const View& out,
          const Context& context) {
  const ops::Traced traced("plica::triu");
  keep_diagonals(x, diagonal, Limits::max(), fill, out, context);
}

void tril(const ConstView& x, int64_t diagonal, const Fill& fill, const View& out,
          const Context& context) {
  const ops::Traced traced("plica::tril");
  keep_diagonals(x, Limits::min(), diagonal, fill, out, context);
}

void triu(const ConstView& x, int64_t diagonal, const View& out, const Context& context) {
  triu(x, diagonal, Fill(), out, context);
}

void tril(const ConstView& x, int64_t diagonal, const View& out, const Context& context) {
  tril(x, diagonal, Fill(), out, context);
}

void band(const ConstView& x, int64_t lower, int64_t upper, const Fill& fill, const View& out,
          const Context& context) {
  const ops::Traced traced("plica::band");
  keep_diagonals(x, -std::max(lower, -Limits::max()), upper, fill, out, context);
}

Dims triu_pack_shape(const ConstView& x, int64_t diagonal) {
  return packed_shape(x, diagonal, true);
}

void triu_pack(const ConstView& x, int64_t diagonal, const View& out, const Context& context) {
  const ops::Traced traced("plica::triu_pack");
  pack(x, diagonal, true, out, context);
}

Dims triu_unpack_shape(const ConstView& v, int64_t rows, int64_t cols, int64_t diagonal) {
  return unpacked_shape(v, rows, cols, diagonal, true);
}

void triu_unpack(const ConstView& v, int64_t rows, int64_t cols, int64_t diagonal, const Fill& fill,
                 const View& out, const Context& context) {
  const ops::Traced traced("plica::triu_unpack");
  unpack(v, rows, cols, diagonal, true, fill, out, context);
}

Dims tril_pack_shape(const ConstView& x, int64_t diagonal) {
  return packed_shape(x, diagonal, false);
}

void tril_pack(const ConstView& x, int64_t diagonal, const View& out, const Context& context) {
  const ops::Traced traced("plica::tril_pack");
  pack(x, diagonal, false, out, context);
}

Dims tril_unpack_shape(const ConstView& v, int64_t rows, int64_t cols, int64_t diagonal) {
  return unpacked_shape(v, rows, cols, diagonal, false);
}

void tril_unpack(const ConstView& v, int64_t rows, int64_t cols, int64_t diagonal, const Fill& fill,
                 const View& out, const Context& context) {
  const ops::Traced traced("plica::tril_unpack");
  unpack(v, rows, cols, diagonal, false, fill, out, context);
}

Dims segsum_shape(const ConstView& x) {
  ops::check_view("x", x);
  if (plan::facts(x.dtype).kind != plan::Kind::floating)
    ops::refuse<DTypeError>("x has dtype ", x.dtype, "; expected a floating one");
  if (x.shape.empty()) ops::refuse("x has shape ", x.shape, "; expected at least one axis");
  Dims shape = x.shape;
  shape.push_back(x.shape.back());
  ops::check_shape("the result", shape, x.dtype);
  return shape;
}

void segsum(const ConstView& x, const View& out, const Context& context) {
  const ops::Traced traced("plica::segsum");
  if (!ops::check_result("x", x, out, segsum_shape(x))) return;
  const std::size_t last = x.shape.size() - 1;
  const plan::Segsum job = {x.data,
                            out.data,
                            x.dtype,
                            plan::merged(plan::leading_axes(x, out, last)),
                            {x.shape[last], x.strides[last], out.strides[last]},
                            out.strides.back()};
  ops::run(job, x.device, context);
}

Dims segsum_backward_shape(const ConstView& grad) {
  const Dims shape = triangle_shape(grad);
  if (plan::facts(grad.dtype).kind != plan::Kind::floating)
    ops::refuse<DTypeError>("grad has dtype ", grad.dtype, "; expected a floating one");
  if (shape.back() != shape[shape.size() - 2])
    ops::refuse("grad has shape ", shape, "; expected square matrices");
  return {shape.begin(), shape.end() - 1};
}

std::size_t segsum_backward_workspace(const ConstView& grad) {
  const Dims shape = segsum_backward_shape(grad);
  if (grad.device.kind == DeviceKind::cpu || ops::is_empty(shape)) return 0;
  return segsum_backward_plan(grad, {nullptr, grad.dtype, shape}, nullptr).workspace_size();
}

void segsum_backward(const ConstView& grad, const View& out, const Context& context) {
  const ops::Traced traced("plica::segsum_backward");
  if (!ops::check_result("grad", grad, out, segsum_backward_shape(grad))) return;
  ops::take_workspace(segsum_backward_workspace(grad), context);
  ops::run(segsum_backward_plan(grad, out, context.workspace.data()), grad.device, context);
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
