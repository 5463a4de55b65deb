#include "plica/functions.h"

#include <algorithm>
#include <array>

#include "formula/passes.h"
#include "plica/gamma.h"
#include "plica/likelihood.h"
#include "runtime/run.h"

namespace plica {

Dims result_shape(Function function, std::span<const Argument> arguments, const Options& options) {
  return ops::CheckedArguments(function, arguments, options).result_shape();
}

std::size_t workspace_size(Function function, std::span<const Argument> arguments,
                           const Options& options) {
  const ops::CheckedArguments call(function, arguments, options);
  return std::max(ops::value_workspace(call), ops::gradient_workspace(call, ~0U));
}

void evaluate(Function function, std::span<const Argument> arguments, const Options& options,
              const View& out, const Context& context) {
  const ops::CheckedArguments call(function, arguments, options);
  const ops::ProfilerRange profiled(call.facts.label);
  const DType precision = ops::gamma_precision(arguments[0].view.dtype, out.dtype, {});
  ops::run_value(call, out, ops::Masked::as_it_was, precision, context);
}

void gradients(Function function, std::span<const Argument> arguments, const Options& options,
               const ConstView& grad, std::span<const std::optional<View>> outputs,
               const Context& context) {
  const ops::ProfilerRange profiled("plica::gradients");
  ops::run_gradients({function, arguments, options}, grad, outputs, context);
}

namespace {

template <class... Views>
std::array<Argument, sizeof...(Views)> arguments_of(const Views&... views) {
  return {Argument(views)...};
}

}  // namespace

#define PLICA_DEFINE(name, Entry, ...)                                           \
  void name(PLICA_VIEWS(__VA_ARGS__), const View& out, const Context& context) { \
    const Options options;                                                       \
    evaluate(Function::name, arguments_of(__VA_ARGS__), options, out, context);  \
  }
PLICA_CATALOGUE(PLICA_DEFINE)
#undef PLICA_DEFINE

#define PLICA_DEFINE(name, Entry, ...)                                                 \
  void name(PLICA_VIEWS(__VA_ARGS__), std::int64_t axis, const View& out,              \
            const Context& context) {                                                  \
    evaluate(Function::name, arguments_of(__VA_ARGS__), {.axis = axis}, out, context); \
  }
PLICA_CATALOGUE_ALONG_AXIS(PLICA_DEFINE)
#undef PLICA_DEFINE

void polygamma(std::int64_t n, const ConstView& x, const View& out, const Context& context) {
  evaluate(Function::polygamma, arguments_of(x), {.order = n}, out, context);
}

Dims polygamma_shape(std::int64_t n, const ConstView& x) {
  return result_shape(Function::polygamma, arguments_of(x), {.order = n});
}

void nb_log_prob(const ConstView& x, const ConstView& mu, const ConstView& theta,
                 const ConstView& zi_logits, const View& out, const Context& context) {
  zinb_log_prob(x, mu, theta, zi_logits, out, context);
}

Dims broadcast_shape(std::initializer_list<Dims> shapes) {
  Dims result;
  for (const Dims& shape : shapes) result = ops::broadcast(result, "an array", shape);
  return result;
}

}  // namespace plica
