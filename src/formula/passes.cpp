#include "formula/passes.h"

#include <bit>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "core/checks.h"
#include "core/dtype.h"
#include "formula/layout.h"
#include "gamma/operator.h"
#include "runtime/cpu/convert.h"
#include "runtime/run.h"

namespace plica::ops {
namespace {

using plan::kFirstOutput;
using plan::kMostArguments;
using plan::Pass;
using plan::Storage;

int tail_of(const CheckedArguments& call) {
  constexpr std::array kFormats = {DType::float32, DType::float16, DType::bfloat16};
  const DType* format =
      std::find(kFormats.data(), kFormats.data() + 3, call.arguments[0].view.dtype);
  const auto number = static_cast<int>((format - kFormats.data() + 1) % 4);
  return (call.options.upper ? math::kUpperTail : 0) + (call.options.log ? math::kLogTail : 0) +
         number * math::kTailFormat;
}

// Gathers the operands. Outputs that are summed along the same axes share a pass.
class Passes {
 public:
  Passes(const CheckedArguments& call, Pass pass)
      : call_(call), formula_{{}, call.facts.function, pass} {
    for (const int64_t size : call.shape) axes_.push_back({size, {}});
  }

  plan::Formula& formula() { return formula_; }

  void add_inputs() {
    if (call_.facts.takes_tail) formula_.tail = tail_of(call_);
    // The CPU widens whole columns faster than single elements.
    formula_.wide = call_.device.kind == DeviceKind::cpu &&
                    (formula_.pass == Pass::value ? call_.facts.value_in_double
                                                  : call_.facts.gradients_in_double);
    for (int i = 0; i < call_.facts.arity; ++i) {
      const Argument& each = call_.arguments[i];
      if (each.kind == Argument::Kind::number) {
        formula_.operands[i] = {Storage::number, DType::float64, nullptr, each.number};
        formula_.wide |=
            !formula_.operands[i].fits_floats((call_.facts.takes_pairs >> i & 1U) != 0);
        continue;
      }
      add(i, each.view, 0);
      if (each.kind != Argument::Kind::sparse) continue;
      formula_.operands[i].storage = Storage::sparse;
      formula_.sparse = each.sparse;
      formula_.sparse_cols = each.view.shape[1];
    }
    if (call_.options.where) add(plan::kMask, *call_.options.where, call_.reduced);
  }

  void add(int operand, const ConstView& view, std::uint64_t absent) {
    formula_.wide |= view.dtype == DType::float64;
    plan::Operand& added = formula_.operands[operand];
    added = {Storage::dense, view.dtype, const_cast<void*>(view.data)};
    if (view.device != call_.device) {
      cpu::reader_of<double>(view.dtype)(view.data, 0, 1, &added.number, 1);
      added.storage = Storage::number;
      formula_.wide |= !added.fits_floats(false);
    }
    const Dims strides = stretched_strides(view, call_.shape, absent);
    for (std::size_t i = 0; i < strides.size(); ++i) axes_[i].strides[operand] = strides[i];
  }

  void want(int output, std::uint64_t summed) {
    wanted_ |= 1U << output;
    for (std::size_t i = 0; i < axes_.size(); ++i) {
      const bool counts = axes_[i].size != 1 || (call_.reduced >> i & 1) != 0;
      summed_[output] |= counts ? summed & std::uint64_t{1} << i : 0;
    }
  }

  [[nodiscard]] std::size_t workspace() {
    std::size_t most = 0;
    if (call_.device.kind == DeviceKind::cpu || is_empty(call_.shape)) return most;
    for_each_pass(
        [&] { most = std::max(most, formula_.sums == 0 ? 0 : plan::workspace_of(formula_)); });
    return most;
  }

  void run(const Context& context) {
    take_workspace(workspace(), context);
    formula_.workspace = context.workspace.data();
    bool for_double = false;
    for (int i = kFirstOutput; i < plan::kOperands; ++i)
      for_double |= formula_.has(i) && formula_.operands[i].dtype == DType::float64;
    formula_.most_cancellation =
        for_double ? math::kMostCancellation : math::kMostCancellationForFloat;
    for_each_pass([&] { ops::run(formula_, call_.device, context); });
  }

 private:
  template <class Visit>
  void for_each_pass(const Visit& visit) {
    for (unsigned left = wanted_; left != 0; left &= ~formula_.wanted) {
      std::uint64_t summed = 0;
      for (int i = 0; i < kMostArguments && summed == 0; ++i)
        summed = (left >> i & 1U) != 0 ? summed_[i] : 0;
      formula_.sums_along = (summed & call_.own_axis) != 0;
      formula_.wanted = formula_.sums = 0;
      for (int i = 0; i < kMostArguments; ++i) {
        const bool joins = summed_[i] == summed || (summed_[i] == 0 && !formula_.sums_along);
        if ((left >> i & 1U) == 0 || !joins) continue;
        formula_.wanted |= 1U << i;
        if ((summed_[i] & ~call_.own_axis) != 0) formula_.sums |= 1U << i;
      }
      if (call_.own_axis == 0) {
        formula_.arrange(axes_, summed);
      } else {
        plan::SharedAxes others = axes_;
        formula_.along = std::exchange(others[std::countr_zero(call_.own_axis)], {1, {}});
        formula_.arrange(others, summed & ~call_.own_axis);
      }
      visit();
    }
  }

  const CheckedArguments& call_;
  plan::Formula formula_;
  plan::SharedAxes axes_;
  unsigned wanted_ = 0;
  std::array<std::uint64_t, kMostArguments> summed_{};
};

void run_engine(const CheckedArguments& call, const View& out, Masked masked,
                const Context& context) {
  Passes passes(call, Pass::value);
  passes.add_inputs();
  passes.add(kFirstOutput, out, call.reduced | call.summed);
  passes.want(0, call.reduced | call.summed);
  passes.formula().keeps_masked =
      masked == Masked::as_it_was && call.options.where && !call.options.sum_over;
  passes.run(context);
}

// A sum of no terms.
void clear(const View& out, const Context& context) {
  if (is_empty(out.shape)) return;
  const std::array<Argument, 2> factors = {Argument(out), Argument(0.0)};
  run_engine({Function::_product, factors, {}}, out, Masked::zero, context);
}

int order_of(const CheckedArguments& call) {
  return call.facts.takes_order ? static_cast<int>(call.options.order) : call.facts.order;
}

ConstView gamma_input(const CheckedArguments& call) {
  const Argument& x = call.arguments[0];
  ConstView view = x.view;
  if (x.kind == Argument::Kind::number) view.data = &x.number;
  if (view.device != call.device)
    refuse("x is on ", view.device, "; expected the device of the other arrays, ", call.device);
  return view;
}

// The polygamma kernels neither mask nor sum, so their results wait in this many bytes.
std::size_t gamma_buffer(const CheckedArguments& call) {
  if (!call.facts.is_polygamma || !(call.options.where || call.options.sum_over)) return 0;
  const Dims& shape = call.arguments[0].view.shape;
  check_shape("x", shape, DType::complex128);
  return ceil_div<int64_t>(std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies()),
                           2) *
         16;
}

// Calls visit(buffer, context), with what is left of the workspace.
template <class Visit>
void with_gamma_buffer(const CheckedArguments& call, DType dtype, Context context,
                       const Visit& visit) {
  std::vector<std::byte> own(call.device.kind == DeviceKind::cpu ? gamma_buffer(call) : 0);
  if (call.device.kind == DeviceKind::cpu) context.workspace = own;
  const View buffer(context.workspace.data(), dtype, call.arguments[0].view.shape, call.device);
  context.workspace = take_workspace(gamma_buffer(call), context);
  visit(buffer, context);
}

void run_gamma_gradient(const CheckedArguments& call, const ConstView& grad, const View& out,
                        const Context& context) {
  check_order(order_of(call) + 1);
  const ConstView x = gamma_input(call);
  if (gamma_buffer(call) == 0) {
    run_gamma(order_of(call) + 1, x, gamma_precision(x.dtype, out.dtype, {}), out, context);
    const std::array<Argument, 2> factors = {Argument(out), Argument(grad)};
    return run_engine({Function::_product, factors, {}}, out, Masked::zero, context);
  }
  // The gradient of the second factor of a product is the first, masked and summed.
  const DType precision = gamma_precision(x.dtype, out.dtype, {});
  with_gamma_buffer(call, precision, context, [&](const View& gradients, const Context& rest) {
    run_gamma(order_of(call) + 1, x, precision, gradients, rest);
    const std::array<Argument, 2> factors = {Argument(gradients), Argument(gradients)};
    const CheckedArguments product(Function::_product, factors, call.options);
    Passes passes(product, Pass::gradients);
    passes.add_inputs();
    passes.add(plan::kWeight, grad, call.summed);
    passes.add(kFirstOutput + 1, out, 0);
    passes.want(1, call.repeats_of(0));
    passes.run(rest);
  });
}

}  // namespace

DType gamma_precision(DType x, DType out, Conventions conventions) {
  if (plan::facts(x).kind == plan::Kind::floating) return x;
  // A float32 would round these integers, where NumPy works in float64.
  const bool widens = conventions.default_float == DType::float64 && out == DType::float32 &&
                      plan::facts(x).size > 2;
  return widens ? DType::float64 : out;
}

void run_value(const CheckedArguments& call, const View& out, Masked masked, DType precision,
               const Context& context) {
  call.check_output(out, call.result_shape(), (call.reduced | call.summed) == 0);
  if (is_empty(call.shape)) return clear(out, context);
  if (!call.facts.is_polygamma) return run_engine(call, out, masked, context);
  if (gamma_buffer(call) == 0)
    return run_gamma(order_of(call), gamma_input(call), precision, out, context);
  take_workspace(value_workspace(call), context);
  with_gamma_buffer(call, precision, context, [&](const View& values, const Context& rest) {
    run_gamma(order_of(call), gamma_input(call), precision, values, rest);
    const std::array<Argument, 2> factors = {Argument(values), Argument(1.0)};
    run_engine({Function::_product, factors, call.options}, out, masked, rest);
  });
}

void run_gradients(const CheckedArguments& call, const ConstView& grad,
                   std::span<const std::optional<View>> outputs, const Context& context) {
  check_real("grad", grad);
  call.check_device("grad", grad);
  if (grad.shape != call.result_shape())
    refuse("grad has shape ", grad.shape, "; expected ", call.result_shape());
  if (std::ssize(outputs) != call.facts.arity)
    refuse("there are ", outputs.size(), " outputs; expected ", call.facts.arity);
  Passes passes(call, Pass::gradients);
  for (int i = 0; i < call.facts.arity; ++i) {
    const std::optional<View>& out = outputs[i];
    if (!out) continue;
    if (call.arguments[i].kind == Argument::Kind::sparse)
      refuse(call.facts.arguments[i], " is sparse; expected a dense array, for a gradient");
    call.check_output(*out, call.arguments[i].view.shape, false);
    if (grad.device == out->device) check_placement("grad", grad, *out, InPlace::refused);
    for (const std::optional<View>& other : outputs.first(i)) {
      if (other) check_placement("another output", *other, *out, InPlace::refused);
    }
  }
  if (is_empty(call.shape) || call.facts.is_polygamma) {
    for (const std::optional<View>& out : outputs) {
      if (out)
        is_empty(call.shape) ? clear(*out, context) : run_gamma_gradient(call, grad, *out, context);
    }
    return;
  }
  passes.add_inputs();
  passes.add(plan::kWeight, grad, call.reduced | call.summed);
  for (int i = 0; i < call.facts.arity; ++i) {
    if (const std::optional<View>& out = outputs[i]) {
      passes.add(kFirstOutput + i, *out, 0);
      passes.want(i, call.repeats_of(i));
    }
  }
  passes.run(context);
}

void run_derivative(const CheckedArguments& call, const ConstView& weight,
                    const plan::Orders& orders, const View& out, const Context& context) {
  const int order = std::reduce(orders.begin(), orders.end());
  if (order < 1 || (order > 2 && call.device.kind == DeviceKind::cuda) ||
      (order > 1 && call.device.kind == DeviceKind::metal))
    refuse("the order is ", order, "; expected 1 or more: at most 2 on CUDA, and 1 on Metal");
  call.check_output(out, call.shape, false);
  if (is_empty(call.shape)) return;
  const auto output =
      static_cast<int>(order == 1 ? std::ranges::find(orders, 1) - orders.begin() : 0);
  Passes passes(call, order == 1 ? Pass::gradients : Pass::higher);
  passes.add_inputs();
  passes.add(plan::kWeight, weight, 0);
  passes.add(kFirstOutput + output, out, 0);
  passes.want(output, 0);
  passes.formula().orders = orders;
  passes.formula().wide |= order > 1;
  if (order > 1 && passes.formula().closed_form() < 0 &&
      (order > 2 || call.device.kind != DeviceKind::cpu))
    refuse("the order is ", order,
           "; expected at most 2 on the CPU and 1 on a GPU, by these arguments of ",
           call.facts.name);
  passes.run(context);
}

std::size_t value_workspace(const CheckedArguments& call) {
  if (call.device.kind == DeviceKind::cpu) return 0;
  Passes passes(call, Pass::value);
  if (call.summed != 0) passes.want(0, call.reduced | call.summed);
  return gamma_buffer(call) + passes.workspace();
}

std::size_t gradient_workspace(const CheckedArguments& call, unsigned wanted) {
  if (call.device.kind == DeviceKind::cpu) return 0;
  Passes passes(call, Pass::gradients);
  for (int i = 0; i < call.facts.arity; ++i) {
    if ((wanted >> i & 1U) != 0) passes.want(i, call.repeats_of(i));
  }
  return gamma_buffer(call) + passes.workspace();
}

}  // namespace plica::ops
