#include <algorithm>

#include "core/checks.h"
#include "core/dtype.h"
#include "core/operator.h"
#include "runtime/run.h"
#include "triangle/segsum/plan.h"
#include "triangle/segsum/threads.h"

namespace plica::plan {

int64_t SegsumBackward::matrices_at_once() const {
  constexpr int64_t kMostPartials = 1 << 23;  // they then stay in an H100's cache
  const int64_t each = rows.size * ceil_div<int64_t>(rows.size, grid::kSegsumStrip);
  return std::clamp<int64_t>(kMostPartials / each, 1, element_count(batch));
}

std::size_t SegsumBackward::workspace_size() const {
  return matrices_at_once() * rows.size * ceil_div<int64_t>(rows.size, grid::kSegsumStrip) *
         (dtype == DType::float64 ? 8 : 4);
}

}  // namespace plica::plan

namespace plica {
namespace {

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
  const ops::ProfilerRange profiled("plica::segsum");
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
  const ops::ProfilerRange profiled("plica::segsum_backward");
  if (!ops::check_result("grad", grad, out, segsum_backward_shape(grad))) return;
  ops::take_workspace(segsum_backward_workspace(grad), context);
  ops::run(segsum_backward_plan(grad, out, context.workspace.data()), grad.device, context);
}

}  // namespace plica

namespace plica::ops {
namespace {

struct Segsum : Operation {
  Array x;

  void declare(Fields& fields) override { fields.array("x", x); }
  [[nodiscard]] std::optional<DType> conversion(std::string_view /*name*/) const override {
    return plan::is_whole(x.dtype) ? conventions.default_float : x.dtype;
  }
  void infer(Results& results) const override { results.add_contiguous(segsum_shape(x), x.dtype); }
  void run(Outputs outputs, const Context& context) const override {
    segsum(x, outputs.first(), context);
  }
};

struct SegsumBackward : Operation {
  Array grad;

  void declare(Fields& fields) override { fields.array("grad", grad); }
  void infer(Results& results) const override {
    results.add_contiguous(segsum_backward_shape(grad), grad.dtype);
    results.workspace = segsum_backward_workspace(grad);
  }
  void run(Outputs outputs, const Context& context) const override {
    segsum_backward(grad, outputs.first(), context);
  }
};

}  // namespace

void add_segsum(Operators& all) {
  all.push_back(operator_of<Segsum>("segsum"));
  all.push_back(operator_of<SegsumBackward>("_segsum_backward"));
}

}  // namespace plica::ops
