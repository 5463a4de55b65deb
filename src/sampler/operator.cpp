// A sampler gives the operator of its name and, unless it counts, `_<name>_gradients`.
#include <bit>
#include <utility>

#include "core/checks.h"
#include "core/dtype.h"
#include "formula/arguments.h"
#include "runtime/cpu/convert.h"
#include "runtime/run.h"
#include "sampler/plan.h"

namespace plica {
namespace ops {
namespace {

using plan::Along;
using plan::Storage;

const plan::SamplerFacts& checked_facts(Sampler sampler) {
  if (static_cast<std::size_t>(sampler) >= plan::samplers().size())
    refuse("sampler has the code ", static_cast<int>(sampler), "; expected a member of Sampler");
  return plan::facts(sampler);
}

void check_result_dtype(std::string_view name, DType dtype, bool counts) {
  const bool is_signed = dtype >= DType::int8 && dtype <= DType::int64;
  if (plan::facts(dtype).kind != plan::Kind::floating && !(counts && is_signed))
    refuse<DTypeError>(name, dtype, "; expected a floating",
                       counts ? " or signed integer one" : " one");
}

// The checks and the shape of a call. It refers to what it is made from.
class CheckedDraws {
 public:
  // Unless `is_whole`, the arrays may make the shape larger.
  CheckedDraws(Sampler sampler, std::span<const Argument> parameters, const DrawOptions& options,
               const Dims& shape, bool is_whole)
      : facts_(checked_facts(sampler)), parameters_(parameters), options_(options), shape_(shape) {
    if (std::ssize(parameters) != facts_.arity)
      refuse(facts_.name, " has ", parameters.size(), " parameters; expected ", facts_.arity);
    check_shape("the result", shape, DType::float64);
    for (int i = 0; i < facts_.arity; ++i) {
      if (parameters[i].kind == Argument::Kind::sparse)
        refuse<DTypeError>(facts_.arguments[i], " is sparse; expected a dense array");
      if (parameters[i].kind == Argument::Kind::number) continue;
      check_real(facts_.arguments[i], parameters[i].view);
      join(facts_.arguments[i], parameters[i].view.shape, is_whole);
    }
    if (options.batch_axes < 0 || options.batch_axes > std::ssize(shape_))
      refuse("batch_axes is ", options.batch_axes, "; expected 0 to ", shape_.size());
    if (options.key) join("key", key_along_draws(*options.key).shape, is_whole);
    check_shape("the result", shape_, DType::float64);
    if (facts_.along != Along::nothing) check_axis();
  }

  [[nodiscard]] const Dims& shape() const { return shape_; }

  [[nodiscard]] std::size_t workspace() const {
    if (facts_.along != Along::shares || is_empty(shape_)) return 0;
    int64_t rows = 1;
    for (std::size_t i = 0; i < shape_.size(); ++i) rows *= i == axis_ ? 1 : shape_[i];
    const int64_t length = shape_[axis_];
    return plan::rows_at_once(rows, length) * ceil_div(length, plan::kFanIn) * math::kTotalParts *
           sizeof(double);
  }

  // `precision` is the dtype of the draws, or for integers that of the parameters.
  void run(const ConstView* grad, std::span<const std::optional<View>> outputs, DType precision,
           const Context& context) const {
    const ProfilerRange profiled(facts_.label);
    plan::Draws draws = {{}, facts_.sampler};
    plan::SharedAxes axes;
    for (const int64_t size : shape_) axes.push_back({size, {}});
    std::optional<Device> device;
    const auto add = [&](int operand, const ConstView& view) {
      plan::Operand& added = draws.operands[operand];
      added = {Storage::dense, view.dtype, const_cast<void*>(view.data)};
      draws.wide |= view.dtype == DType::float64;
      const Dims strides = stretched_strides(view, shape_);
      for (std::size_t i = 0; i < strides.size(); ++i) axes[i].strides[operand] = strides[i];
      if (view.device == device) return;
      cpu::reader_of<double>(view.dtype)(view.data, 0, 1, &added.number, 1);
      added.storage = Storage::number;
    };
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const std::optional<View>& out = outputs[i];
      if (!out) continue;
      check_output(*out, grad, outputs.first(i));
      device = out->device;
      add(plan::kFirstOutput + static_cast<int>(i), *out);
      if (grad != nullptr) draws.wanted |= 1U << i;
    }
    if (!device || is_empty(shape_)) return;
    draws.wide |= precision == DType::float64;
    for (int i = 0; i < facts_.arity; ++i) {
      const Argument& each = parameters_[i];
      draws.operands[i] = {Storage::number, DType::float64, nullptr, each.number};
      each.kind == Argument::Kind::array ? add(i, each.view)
                                         : void(draws.wide |= !draws.operands[i].fits_floats(true));
    }
    if (grad != nullptr) add(plan::kWeight, *grad);
    if (const auto& key = options_.key) {
      add(plan::kKey, key_along_draws(*key));
      draws.key_words = static_cast<int>(key->shape.back());
      draws.key_stride = key->strides.back();
    } else {
      draws.key = {static_cast<std::uint32_t>(options_.seed),
                   static_cast<std::uint32_t>(options_.seed >> 32)};
    }
    int64_t inside = 1;
    for (auto i = std::ssize(shape_); i-- > options_.batch_axes; inside *= shape_[i])
      axes[i].strides[plan::kIndex] = inside;
    if (facts_.along != Along::nothing) draws.along = std::exchange(axes[axis_], {1, {}});
    draws.count = draws.append(axes, ~std::uint64_t{0});
    if (device->kind != DeviceKind::cpu) take_workspace(workspace(), context);
    draws.workspace = context.workspace.data();
    ops::run(draws, *device, context);
  }

 private:
  void join(std::string_view name, const Dims& own, bool is_whole) {
    const Dims both = broadcast(shape_, name, own);
    if (is_whole && both != shape_)
      refuse(name, " has shape ", own, "; expected one that broadcasts to ", shape_);
    shape_ = both;
  }

  // Its first words, with the axes of the draws.
  [[nodiscard]] ConstView key_along_draws(const ConstView& key) const {
    check_view("key", key);
    if (key.dtype != DType::int32 && key.dtype != DType::uint32)
      refuse<DTypeError>("key has dtype ", key.dtype, "; expected int32 or uint32");
    if (key.shape.empty() || (key.shape.back() != 2 && key.shape.back() != 4) ||
        std::ssize(key.shape) > options_.batch_axes + 1) {
      refuse("key has shape ", key.shape, "; expected 2 or 4 words, after at most ",
             options_.batch_axes, " axes");
    }
    ConstView first(key.data, key.dtype, Dims(), Dims(), key.device);
    const auto own = std::ssize(key.shape) - 1;
    for (int64_t i = 0; i < own + std::ssize(shape_) - options_.batch_axes; ++i) {
      first.shape.push_back(i < own ? key.shape[i] : 1);
      first.strides.push_back(i < own ? key.strides[i] : 0);
    }
    return first;
  }

  void check_axis() {
    axis_ = checked_axis("axis", options_.axis, std::ssize(shape_));
    if (std::cmp_less(axis_, options_.batch_axes))
      refuse<AxisError>("axis is ", options_.axis, "; expected one after the batch axes");
    const Dims& trials = parameters_[0].view.shape;
    const std::size_t back = shape_.size() - axis_;
    if (facts_.along == Along::urn && back <= trials.size() && trials[trials.size() - back] != 1)
      refuse(facts_.arguments[0], " has shape ", trials, "; expected a length of 1 along the axis");
  }

  void check_output(const View& out, const ConstView* grad,
                    std::span<const std::optional<View>> others) const {
    check_out(out, shape_);
    check_result_dtype("out has dtype ", out.dtype, facts_.counts);
    const auto check = [&](std::string_view name, const ConstView& in, InPlace in_place) {
      if (in.device == out.device || !goes_anywhere(in)) check_placement(name, in, out, in_place);
    };
    for (int i = 0; i < facts_.arity; ++i) {
      const ConstView& in = parameters_[i].view;
      if (parameters_[i].kind == Argument::Kind::array)
        check(facts_.arguments[i], in, InPlace{grad == nullptr && in.shape == shape_});
    }
    if (options_.key) check("key", *options_.key, InPlace::refused);
    for (const std::optional<View>& other : others) {
      if (other) check_placement("another output", *other, out, InPlace::refused);
    }
    if (grad == nullptr) return;
    check_real("grad", *grad);
    if (broadcast(shape_, "grad", grad->shape) != shape_)
      refuse("grad has shape ", grad->shape, "; expected one that broadcasts to ", shape_);
    check("grad", *grad, InPlace::refused);
  }

  const plan::SamplerFacts& facts_;
  std::span<const Argument> parameters_;
  const DrawOptions& options_;
  Dims shape_;
  std::size_t axis_ = 0;
};

struct Draw : Operation {
  const plan::SamplerFacts& facts;
  Argument parameters[plan::kMostParameters];
  int64_t axis = -1;
  Dims shape;
  bool is_whole_shape = false;
  int64_t seed = 0;
  std::optional<ConstView> key;
  int64_t batch_axes = 0;
  std::optional<DType> dtype;

  explicit Draw(const plan::SamplerFacts& sampler) : facts(sampler) {}

  void declare(Fields& fields) override {
    for (int i = 0; i < facts.arity; ++i) fields.operand(facts.arguments[i], parameters[i]);
    fields.integer("axis", axis);
    fields.sizes("shape", shape);
    fields.flag("is_whole_shape", is_whole_shape);
    fields.size("seed", seed);
    fields.optional_array("key", key);
    fields.choice("batch_axes", batch_axes);
    fields.dtype("dtype", dtype);
  }

  [[nodiscard]] std::span<const Argument> given() const {
    return {parameters, static_cast<std::size_t>(facts.arity)};
  }
  [[nodiscard]] DrawOptions options() const {
    return {static_cast<std::uint64_t>(seed), axis, key, batch_axes};
  }

  // Returns the shape, and asks for the workspace.
  Dims checked_shape(Results& results) const {
    const DrawOptions own = options();
    const CheckedDraws call(facts.sampler, given(), own, shape, is_whole_shape);
    const auto is_on_gpu = [](const Argument& each) {
      return each.view.device.kind != DeviceKind::cpu;
    };
    if (std::ranges::any_of(given(), is_on_gpu) || (key && is_on_gpu(*key)))
      results.workspace = call.workspace();
    return call.shape();
  }

  void infer(Results& results) const override {
    const bool is_integer = facts.counts && !conventions.counts_in_floats;
    const DType own = dtype.value_or(is_integer ? DType::int64 : promoted(given(), conventions));
    check_result_dtype("dtype is ", own, facts.counts);
    results.add_contiguous(checked_shape(results), own);
    results.each.back().may_convert = !dtype;
    results.each.back().is_count = facts.counts;
  }

  void run(Outputs outputs, const Context& context) const override {
    const DrawOptions own = options();
    const DType out = outputs.first().dtype;
    CheckedDraws(facts.sampler, given(), own, shape, is_whole_shape)
        .run(nullptr, outputs.views, plan::is_whole(out) ? promoted(given(), conventions) : out,
             context);
  }
};

struct DrawGradients : Draw {
  using Draw::Draw;

  Array grad;
  int64_t wanted = 0;  // a bit for each parameter

  void declare(Fields& fields) override {
    Draw::declare(fields);
    fields.array("grad", grad);
    fields.integer("wanted", wanted);
  }

  // They have the shape of the draws, and at least 32 bits, for the caller to sum.
  void infer(Results& results) const override {
    const Dims whole = checked_shape(results);
    const DType own = std::max(dtype.value_or(promoted(given(), conventions)), DType::float32);
    results.are_several = true;
    for (int i = 0; i < facts.arity; ++i) {
      results.add_contiguous(whole, own);
      results.each.back().wanted = (wanted >> i & 1) != 0;
    }
  }

  void run(Outputs outputs, const Context& context) const override {
    const DrawOptions own = options();
    CheckedDraws(facts.sampler, given(), own, shape, is_whole_shape)
        .run(&grad, outputs.views, DType::float32, context);
  }
};

template <class... Parameters>
std::array<Argument, sizeof...(Parameters)> listed(const Parameters&... parameters) {
  return {parameters...};
}

}  // namespace

void add_samplers(Operators& all) {
  for (const plan::SamplerFacts& facts : plan::samplers()) {
    const std::string name(facts.name);
    all.push_back(operator_of<Draw>(name, &facts));
    if (!facts.counts) all.push_back(operator_of<DrawGradients>("_" + name + "_gradients", &facts));
  }
}

}  // namespace ops

std::size_t workspace_size(Sampler sampler, const Dims& shape, std::int64_t axis) {
  const std::array<Argument, plan::kMostParameters> numbers;
  const DrawOptions options = {.axis = axis};
  const auto parameters = std::span(numbers).first(ops::checked_facts(sampler).arity);
  return ops::CheckedDraws(sampler, parameters, options, shape, true).workspace();
}

void sample(Sampler sampler, std::span<const Argument> parameters, const DrawOptions& options,
            const View& out, const Context& context) {
  const std::optional<View> outputs[] = {out};
  ops::CheckedDraws(sampler, parameters, options, out.shape, true)
      .run(nullptr, outputs, DType::float32, context);
}

void sample_gradients(Sampler sampler, std::span<const Argument> parameters,
                      const DrawOptions& options, const ConstView& grad,
                      std::span<const std::optional<View>> outputs, const Context& context) {
  const plan::SamplerFacts& facts = ops::checked_facts(sampler);
  if (facts.counts) ops::refuse(facts.name, " draws counts; expected a sampler with gradients");
  if (std::ssize(outputs) != facts.arity)
    ops::refuse("there are ", outputs.size(), " outputs; expected ", facts.arity);
  for (const std::optional<View>& out : outputs) {
    if (!out) continue;
    return ops::CheckedDraws(sampler, parameters, options, out->shape, true)
        .run(&grad, outputs, DType::float32, context);
  }
}

#define PLICA_DEFINE(name, Entry, ...)                                                  \
  void name(PLICA_PARAMETERS(const Argument&, __VA_ARGS__), const DrawOptions& options, \
            const View& out, const Context& context) {                                  \
    sample(Sampler::name, ops::listed(__VA_ARGS__), options, out, context);             \
  }
PLICA_SAMPLERS(PLICA_DEFINE)
#undef PLICA_DEFINE

}  // namespace plica
