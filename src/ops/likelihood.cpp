#include "plica/likelihood.h"

#include <algorithm>
#include <array>
#include <bit>
#include <string_view>

#include "ops/checks.h"
#include "ops/likelihood.h"
#include "ops/run.h"
#include "plan/dtype.h"

namespace plica {
namespace {

using ops::refuse;
using plan::Formula;
using plan::Kind;

struct Names {
  const char* formula;
  std::array<std::string_view, 4> inputs;
};

// In the order of Formula.
constexpr std::array<Names, 7> kNames = {{
    {"plica::lbeta", {"a", "b"}},
    {"plica::log_rising", {"x", "k"}},
    {"plica::log_binomial", {"n", "k"}},
    {"plica::nb_log_prob", {"x", "mu", "theta"}},
    {"plica::nb_log_prob", {"x", "mu", "theta", "zi_logits"}},
    {"plica::dirichlet_expectation", {"alpha"}},
    {"plica::dirichlet_kl", {"a", "b"}},
}};

const Names& names_of(Formula formula) { return kNames[static_cast<std::size_t>(formula)]; }

Dims broadcast(const Dims& known, std::string_view name, const Dims& shape) {
  Dims result = known.size() > shape.size() ? known : shape;
  for (std::size_t back = 1; back <= std::min(known.size(), shape.size()); ++back) {
    const int64_t old_size = known[known.size() - back];
    const int64_t size = shape[shape.size() - back];
    if (old_size != size && old_size != 1 && size != 1) {
      refuse(name, " has shape ", shape, "; expected one that broadcasts with ", known);
    }
    result[result.size() - back] = size == 1 ? old_size : size;
  }
  return result;
}

Dims without(const Dims& dims, std::size_t axis) {
  Dims rest(dims.begin(), dims.begin() + axis);
  for (std::size_t i = axis + 1; i < dims.size(); ++i) rest.push_back(dims[i]);
  return rest;
}

// `view` with an axis of length 1 put in.
template <class Void>
BasicView<Void> with_axis(BasicView<Void> view, std::size_t axis) {
  for (Dims* dims : {&view.shape, &view.strides}) {
    dims->push_back(1);
    std::rotate(dims->begin() + axis, dims->end() - 1, dims->end());
  }
  return view;
}

ConstView stretched(const ConstView& view, const Dims& shape) {
  ConstView result(view.data, view.dtype, shape, shape, view.device);
  const std::size_t lacking = shape.size() - view.shape.size();
  for (std::size_t i = 0; i < shape.size(); ++i) {
    result.strides[i] = i < lacking || view.shape[i - lacking] == 1 ? 0 : view.strides[i - lacking];
  }
  return result;
}

// Checks the arguments, and gathers the operands into a plan.
class Job {
 public:
  Job(Formula formula, std::span<const ConstView> inputs, int64_t axis) : inputs_(inputs) {
    plan_.formula = formula;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const ConstView& input = inputs[i];
      ops::check_real(name(i), input);
      if (input.device != inputs[0].device) {
        refuse(name(i), " is on ", input.device, "; expected the device of ", name(0), ", ",
               inputs[0].device);
      }
      shape_ = broadcast(shape_, name(i), input.shape);
    }
    ops::check_shape("the result", shape_, DType::float64);
    if (!plan::has_axis(formula)) return;
    axis_ = ops::checked_axis("axis", axis, std::ssize(shape_));
    if (reduces() && shape_[axis_] == 0)
      refuse("a and b have shape ", shape_, "; expected at least one element along the axis");
  }

  [[nodiscard]] bool reduces() const { return plan_.formula == Formula::dirichlet_kl; }
  [[nodiscard]] Dims result_shape() const { return reduces() ? without(shape_, axis_) : shape_; }

  void add_result(const View& out) {
    check_output(out, result_shape());
    add(plan::kFirstOutput, reduces() ? with_axis(out, axis_) : out);
  }

  void add_gradients(const ConstView& grad, std::span<const std::optional<View>> outputs) {
    ops::check_real("grad", grad);
    if (grad.shape != result_shape() || grad.device != inputs_[0].device) {
      refuse("grad has shape ", grad.shape, " on ", grad.device, "; expected ", result_shape(),
             " on ", inputs_[0].device);
    }
    plan_.backward = true;
    add(inputs_.size(), reduces() ? with_axis(grad, axis_) : grad);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (const std::optional<View>& out = outputs[i]) {
        check_output(*out, shape_);
        add(plan::kFirstOutput + i, *out);
      }
    }
  }

  void run(const Context& context) {
    if (ops::is_empty(shape_) || plan_.wanted() == 0) return;
    for (std::size_t i = 0; i < inputs_.size(); ++i) add(i, inputs_[i]);
    plan::SharedAxes axes;
    for (std::size_t i = 0; i < shape_.size(); ++i) {
      plan::SharedAxis axis = {shape_[i], {}};
      for (int each = 0; each < plan::kOperands; ++each) {
        if (plan_.operands[each].data != nullptr) axis.strides[each] = strides_[each][i];
      }
      if (plan::has_axis(plan_.formula) && i == axis_) {
        plan_.along = axis;
      } else {
        axes.push_back(axis);
      }
    }
    plan_.axes = plan::merged(axes, plan::kFirstOutput + std::countr_zero(plan_.wanted()));
    ops::run(plan_, inputs_[0].device, context);
  }

 private:
  [[nodiscard]] std::string_view name(std::size_t i) const {
    return names_of(plan_.formula).inputs[i];
  }

  void check_output(const View& out, const Dims& shape) const {
    ops::check_out(out, shape);
    ops::check_floating(out);
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (reduces() || ops::is_empty(shape_)) {
        ops::check_placement(name(i), inputs_[i], out, ops::InPlace::refused);
      } else {
        ops::check_placement(name(i), stretched(inputs_[i], shape_), out, ops::InPlace::allowed);
      }
    }
  }

  void add(std::size_t operand, const ConstView& view) {
    const plan::DTypeFacts& facts = plan::facts(view.dtype);
    // n - k needs every digit of both.
    const bool long_count =
        plan_.formula == Formula::log_binomial && facts.kind == Kind::integer && facts.size >= 4;
    plan_.wide |= view.dtype == DType::float64 || long_count;
    plan_.operands[operand] = {const_cast<void*>(view.data), view.dtype};
    strides_[operand] = stretched(view, shape_).strides;
  }

  std::span<const ConstView> inputs_;
  Dims shape_;
  std::size_t axis_ = 0;
  std::array<Dims, plan::kOperands> strides_;
  plan::Likelihood plan_{};
};

}  // namespace

Dims ops::likelihood_shape(Formula formula, std::span<const ConstView> inputs, int64_t axis) {
  return Job(formula, inputs, axis).result_shape();
}

void ops::likelihood(Formula formula, std::span<const ConstView> inputs, int64_t axis,
                     const View& out, const Context& context) {
  const Traced traced(names_of(formula).formula);
  Job job(formula, inputs, axis);
  job.add_result(out);
  job.run(context);
}

void ops::likelihood_backward(Formula formula, std::span<const ConstView> inputs, int64_t axis,
                              const ConstView& grad, std::span<const std::optional<View>> outputs,
                              const Context& context) {
  const Traced traced("plica::likelihood_backward");
  Job job(formula, inputs, axis);
  job.add_gradients(grad, outputs);
  job.run(context);
}

Dims broadcast_shape(std::initializer_list<Dims> shapes) {
  Dims result;
  for (const Dims& shape : shapes) result = broadcast(result, "an array", shape);
  return result;
}

void lbeta(const ConstView& a, const ConstView& b, const View& out, const Context& context) {
  ops::likelihood(Formula::lbeta, std::array{a, b}, 0, out, context);
}

void log_rising(const ConstView& x, const ConstView& k, const View& out, const Context& context) {
  ops::likelihood(Formula::log_rising, std::array{x, k}, 0, out, context);
}

void log_binomial(const ConstView& n, const ConstView& k, const View& out, const Context& context) {
  ops::likelihood(Formula::log_binomial, std::array{n, k}, 0, out, context);
}

void nb_log_prob(const ConstView& x, const ConstView& mu, const ConstView& theta, const View& out,
                 const Context& context) {
  ops::likelihood(Formula::nb_log_prob, std::array{x, mu, theta}, 0, out, context);
}

void nb_log_prob(const ConstView& x, const ConstView& mu, const ConstView& theta,
                 const ConstView& zi_logits, const View& out, const Context& context) {
  ops::likelihood(Formula::zinb_log_prob, std::array{x, mu, theta, zi_logits}, 0, out, context);
}

void dirichlet_expectation(const ConstView& alpha, int64_t axis, const View& out,
                           const Context& context) {
  ops::likelihood(Formula::dirichlet_expectation, std::array{alpha}, axis, out, context);
}

void dirichlet_kl(const ConstView& a, const ConstView& b, int64_t axis, const View& out,
                  const Context& context) {
  ops::likelihood(Formula::dirichlet_kl, std::array{a, b}, axis, out, context);
}

}  // namespace plica
