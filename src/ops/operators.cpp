// A function of the catalogue gives up to three operators: its value, `_<name>_gradients` and
// `_<name>_derivative`. All start with the same parameters.
#include "ops/operators.h"

#include <algorithm>
#include <numeric>

#include "ops/checks.h"
#include "ops/function_passes.h"
#include "ops/moving_operator.h"
#include "ops/run.h"
#include "plan/dtype.h"
#include "plan/strides.h"

namespace plica::ops {
namespace {

// A call in the terms of plica/functions.h.
struct FunctionCall {
  const plan::FunctionFacts& facts;
  std::span<const Argument> arguments;
  const ConstView& last_array;  // the gradient or the weight, where there is one
  Options options;

  FunctionCall(const Operator& self, const Call& call)
      : facts(*self.facts),
        arguments(call.arrays, facts.arity),
        last_array(call.arrays[facts.arity + 1].view) {
    options.axis = options.order = call.integers[0];
    options.sum_over = call.axes;
    if (call.present[facts.arity]) options.where = call.arrays[facts.arity].view;
    if (!call.all_axes) return;
    Dims all = checked().result_shape();
    std::iota(all.begin(), all.end(), 0);
    options.sum_over = all;
  }

  [[nodiscard]] CheckedArguments checked(const ConstView* weight = nullptr) const {
    return {facts.function, arguments, options, weight};
  }
};

void add_value(const CheckedArguments& checked, const Call& call, Results& results) {
  const DType dtype = call.dtype.value_or(checked.result_dtype(call.conventions));
  if (plan::facts(dtype).kind != plan::Kind::floating)
    refuse<DTypeError>("dtype is ", dtype, "; expected a floating one");
  results.each.push_back({checked.result_shape(), checked.result_strides(), dtype, true});
}

void infer_value(const Operator& self, const Call& call, Results& results) {
  const FunctionCall function(self, call);
  const CheckedArguments checked = function.checked();
  add_value(checked, call, results);
  results.workspace = value_workspace(checked);
}

void run_value_of(const Operator& self, const Call& call, Outputs outputs, const Context& context) {
  const Traced traced(self.facts->label);
  const FunctionCall function(self, call);
  const View& out = outputs.first();
  DType precision = gamma_precision(call.arrays[0].view.dtype, out.dtype, call.conventions);
  if (call.dtype && size_of(*call.dtype) > size_of(precision)) precision = *call.dtype;
  run_value(function.checked(), out, outputs.are_fresh ? Masked::zero : Masked::as_it_was,
            precision, context);
}

void infer_gradients(const Operator& self, const Call& call, Results& results) {
  const FunctionCall function(self, call);
  const auto wanted = static_cast<unsigned>(call.integers[1]);
  results.workspace = gradient_workspace(function.checked(), wanted);
  results.are_several = true;
  for (int i = 0; i < self.facts->arity; ++i) {
    const ConstView& of = call.arrays[i].view;
    const bool is_wanted = (wanted >> i & 1U) != 0;
    results.each.push_back({of.shape,
                            is_wanted ? plan::elementwise_strides(of.shape, of.strides) : Dims(),
                            of.dtype, is_wanted});
  }
}

void run_gradients_of(const Operator& self, const Call& call, Outputs outputs,
                      const Context& context) {
  const Traced traced("plica::gradients");
  const FunctionCall function(self, call);
  run_gradients(function.checked(), function.last_array, outputs.views, context);
}

void infer_derivative(const Operator& self, const Call& call, Results& results) {
  const FunctionCall function(self, call);
  const Dims& orders = call.lists[0];
  if (std::ssize(orders) != self.facts->arity || function.options.sum_over ||
      std::ranges::any_of(orders, [](int64_t order) { return order < 0 || order > 64; })) {
    refuse("orders is ", orders, "; expected one from 0 to 64 for each argument, and no sum");
  }
  add_value(function.checked(&function.last_array), call, results);
}

void run_derivative_of(const Operator& self, const Call& call, Outputs outputs,
                       const Context& context) {
  const FunctionCall function(self, call);
  plan::Orders orders{};
  std::ranges::copy(call.lists[0], orders.begin());
  run_derivative(function.checked(&function.last_array), function.last_array, orders,
                 outputs.first(), context);
}

void add_function(const plan::FunctionFacts& facts, std::vector<Operator>& all) {
  std::vector<Parameter> parameters;
  parameters.reserve(facts.arity + 6);
  for (int i = 0; i < facts.arity; ++i) parameters.push_back({facts.arguments[i], Takes::operand});
  // Only a function along an axis reads it.
  parameters.push_back({facts.takes_order ? "n" : "axis", Takes::integer});
  const std::size_t required = facts.is_polygamma && !facts.takes_order ? 1 : parameters.size();
  parameters.insert(
      parameters.end(),
      {{"sum_over", Takes::axes}, {"where", Takes::optional_array}, {"dtype", Takes::dtype}});
  const std::string name(facts.name);
  all.push_back({name, parameters, required, infer_value, run_value_of, nullptr, false, &facts});
  if (facts.is_polygamma) return;

  const auto add = [&](const char* suffix, Parameter array, Parameter last, auto infer, auto run) {
    std::vector<Parameter> own = parameters;
    own.insert(own.end(), {array, last});
    all.push_back({"_" + name + suffix, own, own.size(), infer, run, nullptr, false, &facts});
  };
  add("_gradients", {"grad", Takes::array}, {"wanted", Takes::integer}, infer_gradients,
      run_gradients_of);
  if (facts.has_axis) return;
  add("_derivative", {"weight", Takes::array}, {"orders", Takes::integers}, infer_derivative,
      run_derivative_of);
}

}  // namespace

const std::vector<Operator>& operators() {
  static const std::vector<Operator> all = [] {
    std::vector<Operator> found;
    add_triangle_operators(found);
    add_window_operators(found);
    for (const plan::FunctionFacts& facts : plan::catalogue()) add_function(facts, found);
    return found;
  }();
  return all;
}

void check_out_fits(const Operator& self, const Call& call, const Result& result,
                    const ConstView& out) {
  if (out.shape != result.shape) refuse("out has shape ", out.shape, "; expected ", result.shape);
  if (self.facts != nullptr && !call.dtype) {
    check_floating({nullptr, out.dtype, Dims(), Dims()});
  } else if (out.dtype != result.dtype) {
    refuse<DTypeError>("out has dtype ", out.dtype, "; expected ", result.dtype);
  }
}

}  // namespace plica::ops
