#include "plica/triangle.h"

#include <algorithm>
#include <limits>

#include "core/checks.h"
#include "core/operator.h"
#include "runtime/run.h"
#include "triangle/band/plan.h"
#include "triangle/fill.h"

namespace plica {
namespace {

using Limits = std::numeric_limits<int64_t>;

void keep_diagonals(const ConstView& x, int64_t lowest, int64_t highest, const Fill& fill,
                    const View& out, const Context& context) {
  ops::check_out(out, triangle_shape(x));
  ops::check_same_dtype(x, out);
  ops::check_placement("x", x, out, ops::InPlace::allowed);
  const grid::U128 pattern = ops::pattern_of(fill, x.dtype);
  if (ops::is_empty(x.shape)) return;
  ops::run(plan::band(x, lowest, highest, out, pattern), x.device, context);
}

}  // namespace

Dims triangle_shape(const ConstView& x) {
  ops::check_view("x", x);
  if (x.shape.size() < 2) ops::refuse("x has shape ", x.shape, "; expected at least two axes");
  return x.shape;
}

void triu(const ConstView& x, int64_t diagonal, const Fill& fill, const View& out,
          const Context& context) {
  const ops::ProfilerRange profiled("plica::triu");
  keep_diagonals(x, diagonal, Limits::max(), fill, out, context);
}

void tril(const ConstView& x, int64_t diagonal, const Fill& fill, const View& out,
          const Context& context) {
  const ops::ProfilerRange profiled("plica::tril");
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
  const ops::ProfilerRange profiled("plica::band");
  keep_diagonals(x, -std::max(lower, -Limits::max()), upper, fill, out, context);
}

}  // namespace plica

namespace plica::ops {
namespace {

template <bool Upper>
struct Triangle : Operation {
  static constexpr bool kMovesBits = true;

  Array x;
  int64_t diagonal = 0;

  void declare(Fields& fields) override {
    fields.array("x", x);
    fields.size("diagonal", diagonal);
  }
  void infer(Results& results) const override {
    results.add_contiguous(triangle_shape(x), x.dtype);
  }
  void run(Outputs outputs, const Context& context) const override {
    Upper ? triu(x, diagonal, outputs.first(), context)
          : tril(x, diagonal, outputs.first(), context);
  }
};

struct Band : Operation {
  static constexpr bool kMovesBits = true;

  Array x;
  int64_t lower = 0;
  int64_t upper = 0;
  Fill fill;

  void declare(Fields& fields) override {
    fields.array("x", x);
    fields.size("lower", lower);
    fields.size("upper", upper);
    fields.fill("fill", fill);
  }
  void infer(Results& results) const override {
    results.add_contiguous(triangle_shape(x), x.dtype);
  }
  void run(Outputs outputs, const Context& context) const override {
    band(x, lower, upper, fill, outputs.first(), context);
  }
};

}  // namespace

void add_band(Operators& all) {
  all.push_back(operator_of<Triangle<true>>("triu"));
  all.push_back(operator_of<Triangle<false>>("tril"));
  all.push_back(operator_of<Band>("band"));
}

}  // namespace plica::ops
