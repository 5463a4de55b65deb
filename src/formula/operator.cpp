// A function of the catalogue gives up to three operators: its value, `_<name>_gradients` and
// `_<name>_derivative`. All start with the same parameters.
#include <algorithm>
#include <numeric>

#include "core/checks.h"
#include "core/dtype.h"
#include "core/strides.h"
#include "formula/passes.h"
#include "runtime/run.h"

namespace plica::ops {
namespace {

struct Value : Operation {
  const plan::FunctionFacts& facts;
  Argument arguments[plan::kMostArguments];
  int64_t axis;  // or polygamma's order, or a tail. The other elementwise functions ignore it.
  Axes sum_over;
  std::optional<ConstView> where;
  std::optional<DType> dtype;

  explicit Value(const plan::FunctionFacts& function)
      : facts(function), axis(function.takes_tail ? 0 : -1) {}

  void declare_shared(Fields& fields, bool has_optional) {
    for (int i = 0; i < facts.arity; ++i) fields.operand(facts.arguments[i], arguments[i]);
    const bool needs_axis = !facts.is_polygamma || facts.takes_order;
    if (has_optional && !needs_axis) fields.optional();
    facts.takes_tail ? fields.choice("tail", axis)
                     : fields.integer(facts.takes_order ? "n" : "axis", axis);
    if (has_optional && needs_axis) fields.optional();
    fields.axes("sum_over", sum_over);
    fields.optional_array("where", where);
    fields.dtype("dtype", dtype);
  }

  void declare(Fields& fields) override { declare_shared(fields, true); }

  // What is checked refers to these, so they must outlive it.
  [[nodiscard]] Options options() const {
    Options found = {axis,
                     axis,
                     sum_over.some,
                     where,
                     (axis & math::kUpperTail) != 0,
                     (axis & math::kLogTail) != 0};
    if (!sum_over.all) return found;
    Dims all = checked(found).result_shape();
    std::iota(all.begin(), all.end(), 0);
    found.sum_over = all;
    return found;
  }

  [[nodiscard]] CheckedArguments checked(const Options& own,
                                         const ConstView* weight = nullptr) const {
    return {facts.function, std::span(arguments, facts.arity), own, weight};
  }

  void add_value(const CheckedArguments& call, Results& results) const {
    const DType own = dtype.value_or(call.result_dtype(conventions));
    if (plan::facts(own).kind != plan::Kind::floating)
      refuse<DTypeError>("dtype is ", own, "; expected a floating one");
    results.each.push_back({call.result_shape(), call.result_strides(), own, true, !dtype});
  }

  void infer(Results& results) const override {
    const Options own = options();
    const CheckedArguments call = checked(own);
    add_value(call, results);
    results.workspace = value_workspace(call);
  }

  void run(Outputs outputs, const Context& context) const override {
    const ProfilerRange profiled(facts.label);
    const View& out = outputs.first();
    DType precision = gamma_precision(arguments[0].view.dtype, out.dtype, conventions);
    if (dtype && size_of(*dtype) > size_of(precision)) precision = *dtype;
    run_value(checked(options()), out, outputs.are_fresh ? Masked::zero : Masked::as_it_was,
              precision, context);
  }
};

struct Gradients : Value {
  using Value::Value;

  Array grad;
  int64_t wanted = 0;  // a bit for each argument

  void declare(Fields& fields) override {
    declare_shared(fields, false);
    fields.array("grad", grad);
    fields.integer("wanted", wanted);
  }

  void infer(Results& results) const override {
    results.workspace = gradient_workspace(checked(options()), static_cast<unsigned>(wanted));
    results.are_several = true;
    for (int i = 0; i < facts.arity; ++i) {
      const ConstView& of = arguments[i].view;
      const bool is_wanted = (wanted >> i & 1) != 0;
      results.each.push_back({of.shape,
                              is_wanted ? plan::elementwise_strides(of.shape, of.strides) : Dims(),
                              of.dtype, is_wanted});
    }
  }

  void run(Outputs outputs, const Context& context) const override {
    const ProfilerRange profiled("plica::gradients");
    run_gradients(checked(options()), grad, outputs.views, context);
  }
};

struct Derivative : Value {
  using Value::Value;

  Array weight;
  Dims orders;  // of the derivative by each argument

  void declare(Fields& fields) override {
    declare_shared(fields, false);
    fields.array("weight", weight);
    fields.integers("orders", orders);
  }

  void infer(Results& results) const override {
    const Options own = options();
    if (std::ssize(orders) != facts.arity || own.sum_over ||
        std::ranges::any_of(orders, [](int64_t order) { return order < 0 || order > 64; })) {
      refuse("orders is ", orders, "; expected one from 0 to 64 for each argument, and no sum");
    }
    add_value(checked(own, &weight), results);
  }

  void run(Outputs outputs, const Context& context) const override {
    plan::Orders all{};
    std::ranges::copy(orders, all.begin());
    run_derivative(checked(options(), &weight), weight, all, outputs.first(), context);
  }
};

}  // namespace

void add_formulas(Operators& all) {
  for (const plan::FunctionFacts& facts : plan::catalogue()) {
    const std::string name(facts.name);
    all.push_back(operator_of<Value>(name, &facts));
    if (facts.is_polygamma) continue;
    all.push_back(operator_of<Gradients>("_" + name + "_gradients", &facts));
    if (!facts.has_axis) all.push_back(operator_of<Derivative>("_" + name + "_derivative", &facts));
  }
}

}  // namespace plica::ops
