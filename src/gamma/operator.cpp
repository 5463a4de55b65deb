#include "gamma/operator.h"

#include "core/checks.h"
#include "core/dtype.h"
#include "gamma/plan.h"
#include "runtime/run.h"
#include "triangle/band/plan.h"

namespace plica::ops {
namespace {

using plan::facts;

// With fewer elements or fewer repeats, a second pass costs more than evaluating the repeats.
constexpr int64_t kLeastToBroadcast = 4096;
constexpr int64_t kLeastRepeats = 4;

// Evaluates each distinct element once, then copies the results along the broadcast axes.
void run_broadcast(plan::Gamma job, Device device, const Context& context) {
  plan::Axes distinct;
  plan::Axes spread;
  for (const plan::Axis& axis : job.axes) {
    if (axis.in_stride != 0) distinct.push_back(axis);
  }
  const plan::Axes all = job.axes;
  job.axes = distinct;
  run(job, device, context);

  // One copy per broadcast axis, from its first slice to the others, which keeps the two apart.
  const int64_t size = facts(job.out_type).size;
  for (const plan::Axis& axis : distinct)
    spread.push_back({axis.size, axis.out_stride, axis.out_stride});
  for (std::size_t i = all.size(); i-- > 0;) {
    const plan::Axis& axis = all[i];
    if (axis.in_stride != 0) continue;
    spread.push_back({axis.size - 1, 0, axis.out_stride});
    void* second_slice = static_cast<std::byte*>(job.out) + axis.out_stride * size;
    run(plan::copy(job.out, second_slice, size, spread), device, context);
    spread.back() = {axis.size, axis.out_stride, axis.out_stride};
  }
}

}  // namespace

void check_order(int64_t n) {
  if (n < 0 || n > math::kMaxOrder)
    refuse("n is ", n, "; expected an order from 0 to ", math::kMaxOrder);
}

void run_gamma(int order, const ConstView& x, DType precision, const View& out,
               const Context& context) {
  if (is_empty(x.shape)) return;
  if (x.device.kind == DeviceKind::metal && facts(x.dtype).kind == plan::Kind::floating &&
      precision != x.dtype) {
    refuse<DTypeError>("dtype is ", precision, "; expected that of x on Metal, ", x.dtype);
  }
  const plan::Gamma job = {order,
                           x.data,
                           out.data,
                           x.dtype,
                           precision,
                           out.dtype,
                           plan::merged(plan::leading_axes(x, out, x.shape.size()))};
  int64_t repeats = 1;
  for (const plan::Axis& axis : job.axes) repeats *= axis.in_stride == 0 ? axis.size : 1;
  if (repeats >= kLeastRepeats && plan::element_count(job.axes) >= kLeastToBroadcast) {
    run_broadcast(job, x.device, context);
  } else {
    run(job, x.device, context);
  }
}

}  // namespace plica::ops
