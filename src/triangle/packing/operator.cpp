#include <algorithm>
#include <limits>

#include "core/checks.h"
#include "core/dtype.h"
#include "core/operator.h"
#include "runtime/run.h"
#include "triangle/fill.h"
#include "triangle/packing/plan.h"

namespace plica::plan {

Packing packing(const ConstView& in, const View& out, const grid::Staircase& staircase) {
  const bool unpacks = out.shape.size() > in.shape.size();
  const Dims& matrix = unpacks ? out.strides : in.strides;
  const Dims& list = unpacks ? in.strides : out.strides;
  const std::size_t batch = list.size() - 1;
  const int64_t col_stride = staircase.cols == 1 ? 1 : matrix.back();
  return {in.data,
          out.data,
          facts(out.dtype).size,
          unpacks,
          merged(leading_axes(in, out, batch)),
          staircase,
          staircase.rows == 1 ? 0 : matrix[batch],
          col_stride,
          staircase.count == 1 ? 1 : list.back()};
}

grid::Staircase staircase(int64_t rows, int64_t cols, int64_t offset, bool upper) {
  using Wide = __int128_t;
  const auto saturated = [](Wide count) {
    return static_cast<int64_t>(std::min<Wide>(count, std::numeric_limits<int64_t>::max()));
  };
  const Wide diagonal = std::clamp<Wide>(upper ? Wide{cols} - rows - offset : offset, -rows, cols);
  const auto first_row = static_cast<int64_t>(std::max<Wide>(-diagonal, 0));
  const auto first_length = static_cast<int64_t>(std::min<Wide>(first_row + diagonal + 1, cols));
  const int64_t growing_rows = std::min(rows - first_row, cols - first_length);
  const Wide growing =
      Wide{growing_rows} * first_length + Wide{growing_rows} * (growing_rows - 1) / 2;
  const Wide count = growing + Wide{rows - first_row - growing_rows} * cols;
  return {rows, cols, first_row, first_length, growing_rows, saturated(growing), saturated(count),
          upper};
}

}  // namespace plica::plan

namespace plica {
namespace {

constexpr int64_t kLargestInt32 = std::numeric_limits<std::int32_t>::max();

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

Dims mirrored_shape(const ConstView& v, int64_t rows, int64_t cols, int64_t diagonal, bool upper) {
  if (rows != cols)
    ops::refuse("rows is ", rows, " and cols is ", cols,
                "; expected a square, for a symmetric matrix");
  if (upper ? diagonal < 0 : diagonal > 0) {
    ops::refuse("diagonal is ", diagonal, "; expected 0 or ", upper ? "more" : "less",
                ", so that a symmetric matrix has one value for each place");
  }
  return unpacked_shape(v, rows, cols, diagonal, upper);
}

void pack(const ConstView& x, int64_t diagonal, bool upper, const View& out,
          const Context& context) {
  if (!ops::check_result("x", x, out, packed_shape(x, diagonal, upper))) return;
  ops::run(plan::packing(x, out, staircase_of(x.shape, diagonal, upper)), x.device, context);
}

void unpack(const ConstView& v, int64_t rows, int64_t cols, int64_t diagonal, bool upper,
            bool mirrors, const Fill& fill, const View& out, const Context& context) {
  const ops::ProfilerRange profiled(upper ? "plica::triu_unpack" : "plica::tril_unpack");
  const Dims shape = (mirrors ? mirrored_shape : unpacked_shape)(v, rows, cols, diagonal, upper);
  const grid::U128 pattern = ops::pattern_of(fill, v.dtype);
  if (!ops::check_result("v", v, out, shape)) return;
  // An empty list has no strides or address to rely on.
  if (ops::is_empty(v.shape)) return band(out, -1, 0, fill, out, context);
  plan::Packing job = plan::packing(v, out, staircase_of(out.shape, diagonal, upper));
  job.fill = pattern;
  job.mirrors = mirrors;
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
  if (stairs.count > (dtype == DType::int64 ? std::numeric_limits<int64_t>::max() / 16
                                            : std::numeric_limits<int64_t>::max() / 8)) {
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

}  // namespace

Dims triu_pack_shape(const ConstView& x, int64_t diagonal) {
  return packed_shape(x, diagonal, true);
}

void triu_pack(const ConstView& x, int64_t diagonal, const View& out, const Context& context) {
  const ops::ProfilerRange profiled("plica::triu_pack");
  pack(x, diagonal, true, out, context);
}

Dims triu_unpack_shape(const ConstView& v, int64_t rows, int64_t cols, int64_t diagonal) {
  return unpacked_shape(v, rows, cols, diagonal, true);
}

void triu_unpack(const ConstView& v, int64_t rows, int64_t cols, int64_t diagonal, const Fill& fill,
                 const View& out, const Context& context) {
  unpack(v, rows, cols, diagonal, true, false, fill, out, context);
}

void triu_unpack_symmetric(const ConstView& v, int64_t side, int64_t diagonal, const Fill& fill,
                           const View& out, const Context& context) {
  unpack(v, side, side, diagonal, true, true, fill, out, context);
}

Dims tril_pack_shape(const ConstView& x, int64_t diagonal) {
  return packed_shape(x, diagonal, false);
}

void tril_pack(const ConstView& x, int64_t diagonal, const View& out, const Context& context) {
  const ops::ProfilerRange profiled("plica::tril_pack");
  pack(x, diagonal, false, out, context);
}

Dims tril_unpack_shape(const ConstView& v, int64_t rows, int64_t cols, int64_t diagonal) {
  return unpacked_shape(v, rows, cols, diagonal, false);
}

void tril_unpack(const ConstView& v, int64_t rows, int64_t cols, int64_t diagonal, const Fill& fill,
                 const View& out, const Context& context) {
  unpack(v, rows, cols, diagonal, false, false, fill, out, context);
}

void tril_unpack_symmetric(const ConstView& v, int64_t side, int64_t diagonal, const Fill& fill,
                           const View& out, const Context& context) {
  unpack(v, side, side, diagonal, false, true, fill, out, context);
}

Dims triu_indices_shape(int64_t rows, int64_t cols, int64_t offset, DType dtype) {
  return {2, checked_staircase(rows, cols, offset, true, dtype).count};
}

Dims tril_indices_shape(int64_t rows, int64_t cols, int64_t offset, DType dtype) {
  return {2, checked_staircase(rows, cols, offset, false, dtype).count};
}

void triu_indices(int64_t rows, int64_t cols, int64_t offset, const View& out,
                  const Context& context) {
  const ops::ProfilerRange profiled("plica::triu_indices");
  indices(rows, cols, offset, true, out, context);
}

void tril_indices(int64_t rows, int64_t cols, int64_t offset, const View& out,
                  const Context& context) {
  const ops::ProfilerRange profiled("plica::tril_indices");
  indices(rows, cols, offset, false, out, context);
}

}  // namespace plica

namespace plica::ops {
namespace {

template <bool Upper>
struct Pack : Operation {
  static constexpr bool kMovesBits = true;

  Array x;
  int64_t diagonal = 0;

  void declare(Fields& fields) override {
    fields.array("x", x);
    fields.size("diagonal", diagonal);
  }
  void infer(Results& results) const override {
    results.add_contiguous(packed_shape(x, diagonal, Upper), x.dtype);
  }
  void run(Outputs outputs, const Context& context) const override {
    (Upper ? triu_pack : tril_pack)(x, diagonal, outputs.first(), context);
  }
};

template <bool Upper>
struct Unpack : Operation {
  static constexpr bool kMovesBits = true;

  Array v;
  int64_t rows = 0;
  int64_t cols = 0;
  int64_t diagonal = 0;
  Fill fill;
  bool symmetric = false;

  void declare(Fields& fields) override {
    fields.array("v", v);
    fields.size("rows", rows);
    fields.size("cols", cols);
    fields.size("diagonal", diagonal);
    fields.fill("fill", fill);
    fields.optional();
    fields.flag("symmetric", symmetric);
  }
  void infer(Results& results) const override {
    results.add_contiguous(
        (symmetric ? mirrored_shape : unpacked_shape)(v, rows, cols, diagonal, Upper), v.dtype);
  }
  void run(Outputs outputs, const Context& context) const override {
    unpack(v, rows, cols, diagonal, Upper, symmetric, fill, outputs.first(), context);
  }
};

template <bool Upper>
struct Indices : Operation {
  int64_t rows = 0;
  int64_t cols = 0;
  int64_t offset = 0;
  std::optional<DType> dtype;

  void declare(Fields& fields) override {
    fields.size("rows", rows);
    fields.size("cols", cols);
    fields.size("offset", offset);
    fields.optional();
    fields.dtype("dtype", dtype);
  }
  void infer(Results& results) const override {
    const DType own = dtype.value_or(DType::int64);
    results.add_contiguous({2, checked_staircase(rows, cols, offset, Upper, own).count}, own);
  }
  void run(Outputs outputs, const Context& context) const override {
    (Upper ? triu_indices : tril_indices)(rows, cols, offset, outputs.first(), context);
  }
};

}  // namespace

void add_packing(Operators& all) {
  all.push_back(operator_of<Pack<true>>("triu_pack"));
  all.push_back(operator_of<Unpack<true>>("triu_unpack"));
  all.push_back(operator_of<Indices<true>>("triu_indices"));
  all.push_back(operator_of<Pack<false>>("tril_pack"));
  all.push_back(operator_of<Unpack<false>>("tril_unpack"));
  all.push_back(operator_of<Indices<false>>("tril_indices"));
}

}  // namespace plica::ops
