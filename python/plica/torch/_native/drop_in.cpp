// Each kernel here takes the plain, valid call. Anything else goes, arguments untouched, to
// _drop_in/fallback.py.
#include "torch/_native/drop_in.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <string>
#include <vector>

#include "core/dtype.h"
#include "core/strides.h"
#include "formula/arguments.h"
#include "plica/plica.h"
#include "torch/_native/call.h"

namespace plica::torch {
namespace {

// The interface has no call for it, but a new tensor shows it.
DType default_dtype() {
  const int64_t size = 0;
  int32_t device = kCpu;
  Handle tensor = nullptr;
  check(abi().full(&size, 1, 0.0, nullptr, nullptr, &device, -1, nullptr, &tensor));
  return dtype_of_tensor(OwnedTensor(tensor).get());
}

bool is_floating(DType dtype) { return dtype >= DType::float16 && dtype <= DType::float64; }

View gamma_output(BoxedCall& call, int64_t n, const ConstView& x) {
  const Dims shape = polygamma_shape(n, x);
  const DType dtype = is_floating(x.dtype) ? x.dtype : default_dtype();
  return call.output(shape, plan::elementwise_strides(shape, x.strides), dtype, x.device);
}

template <void (*Function)(const ConstView&, const View&, const Context&)>
void unary(BoxedCall& call) {
  const ConstView x = call.input(0);
  Function(x, gamma_output(call, 0, x), context_for(x.device));
  call.name_output_like(0);
}

void run_polygamma(BoxedCall& call) {
  const ConstView x = call.input(1);
  polygamma(call.integer(0), x, gamma_output(call, call.integer(0), x), context_for(x.device));
  call.name_output_like(1);
}

template <Function Which>
void binary(BoxedCall& call) {
  const std::array<Argument, 2> given = {call.input(0), call.input(1)};
  require(is_floating(given[0].view.dtype) && is_floating(given[1].view.dtype));
  const Options options;
  const ops::CheckedArguments checked(Which, given, options);
  const View out = call.output(checked.shape, checked.result_strides(),
                               checked.result_dtype({.scalars_defer = true}), checked.device);
  evaluate(Which, given, options, out, context_for(out.device));
  call.name_output_like(given[0].view.shape == out.shape ? 0 : 1);
}

template <void (*Function)(const ConstView&, int64_t, const View&, const Context&)>
void triangle(BoxedCall& call) {
  if (call.writes_to(0)) {
    const View x = call.writable(0);
    return Function(x, call.integer(1), x, context_for(x.device));
  }
  const ConstView x = call.input(0);
  require(x.shape.size() >= 2);
  Function(x, call.integer(1), call.output(x.shape, x.dtype, x.device), context_for(x.device));
}

template <auto Function, auto Shape>
void indices(BoxedCall& call) {
  const std::optional<Slot> dtype_code = call.optional(3);
  const DType dtype = dtype_code ? dtype_from(static_cast<int32_t>(*dtype_code)) : DType::int64;
  require(call.optional(4).value_or(0) == 0);                             // strided
  require(static_cast<std::uint8_t>(call.optional(6).value_or(0)) == 0);  // not pinned
  // A device is its type in the high half and its index, or -1 for the current one, in the low.
  const Slot packed = call.optional(5).value_or(0);
  const Device device =
      packed >> 32 == kCuda ? Device{DeviceKind::cuda, static_cast<int32_t>(packed)} : Device{};
  const auto [rows, cols, offset] = std::array{call.integer(0), call.integer(1), call.integer(2)};
  const View out = call.output(Shape(rows, cols, offset, dtype), dtype, device);
  Function(rows, cols, offset, out, context_for(out.device));
}

// PyTorch refuses some empty images that plica takes.
ConstView filled_input(const BoxedCall& call) {
  ConstView x = call.input(0);
  require(std::ranges::find(x.shape, 0) == x.shape.end());
  return x;
}

Window window_from(const BoxedCall& call, int slot) {
  return {call.pair(slot), call.pair(slot + 1), call.pair(slot + 2), call.pair(slot + 3)};
}

void run_unfold(BoxedCall& call) {
  const ConstView x = filled_input(call);
  const Window window = window_from(call, 1);
  unfold(x, window, call.output(unfold_shape(x, window), x.dtype, x.device), context_for(x.device));
}

void run_fold(BoxedCall& call) {
  const ConstView cols = filled_input(call);
  const Dims size = call.pair(1);
  const Window window = window_from(call, 2);
  // PyTorch refuses integers, which would wrap.
  require(size[0] > 0 && size[1] > 0 && plan::facts(cols.dtype).kind != plan::Kind::integer);
  fold(cols, size, window, call.output(fold_shape(cols, size, window), cols.dtype, cols.device),
       context_for(cols.device));
}

void run_unfold_backward(BoxedCall& call) {
  const ConstView grad = call.input(0);
  const Dims sizes = call.list(1);
  const auto [dim, size, step] = std::array{call.integer(2), call.integer(3), call.integer(4)};
  const Dims shape = unfold_backward_shape(grad, sizes, dim, size, step);
  unfold_backward(grad, sizes, dim, size, step, call.output(shape, grad.dtype, grad.device),
                  context_for(grad.device));
}

struct Overload {
  const char* name;
  const char* label;  // in the profiler
  void (*run)(BoxedCall&);
  std::string_view kinds;  // see BoxedCall::finish
  std::optional<int> out;
};

constexpr std::array<Overload, 27> kOverloads = {{
    {"lgamma", "plica::lgamma", unary<lgamma>, "T", {}},
    {"lgamma_", "plica::lgamma", unary<lgamma>, "T", 0},
    {"lgamma.out", "plica::lgamma", unary<lgamma>, "TT", 1},
    {"digamma", "plica::digamma", unary<digamma>, "T", {}},
    {"digamma_", "plica::digamma", unary<digamma>, "T", 0},
    {"digamma.out", "plica::digamma", unary<digamma>, "TT", 1},
    {"polygamma", "plica::polygamma", run_polygamma, "iT", {}},
    {"polygamma.out", "plica::polygamma", run_polygamma, "iTT", 2},
    {"igamma", "plica::gammainc", binary<Function::gammainc>, "TT", {}},
    {"igamma_", "plica::gammainc", binary<Function::gammainc>, "TT", 0},
    {"igamma.out", "plica::gammainc", binary<Function::gammainc>, "TTT", 2},
    {"igammac", "plica::gammaincc", binary<Function::gammaincc>, "TT", {}},
    {"igammac_", "plica::gammaincc", binary<Function::gammaincc>, "TT", 0},
    {"igammac.out", "plica::gammaincc", binary<Function::gammaincc>, "TTT", 2},
    {"triu", "plica::triu", triangle<triu>, "Ti", {}},
    {"triu_", "plica::triu", triangle<triu>, "Ti", 0},
    {"triu.out", "plica::triu", triangle<triu>, "TiT", 2},
    {"tril", "plica::tril", triangle<tril>, "Ti", {}},
    {"tril_", "plica::tril", triangle<tril>, "Ti", 0},
    {"tril.out", "plica::tril", triangle<tril>, "TiT", 2},
    {"triu_indices",
     "plica::triu_indices",
     indices<triu_indices, triu_indices_shape>,
     "iiiOOOO",
     {}},
    {"tril_indices",
     "plica::tril_indices",
     indices<tril_indices, tril_indices_shape>,
     "iiiOOOO",
     {}},
    {"im2col", "plica::unfold", run_unfold, "TLLLL", {}},
    {"im2col.out", "plica::unfold", run_unfold, "TLLLLT", 5},
    {"col2im", "plica::fold", run_fold, "TLLLLL", {}},
    {"col2im.out", "plica::fold", run_fold, "TLLLLLT", 6},
    {"unfold_backward", "plica::unfold_backward", run_unfold_backward, "TLiii", {}},
}};

// The stable interface turns every exception into a status. So the call is only handed over through
// it, and then runs through an operator that lets PyTorch's exceptions out as they are.
void fall_back(const Overload& overload, Slot* stack) {
  const auto call = [&](const std::string& name) {
    if (abi().call_dispatcher(("stock_via_plica::" + name).c_str(), "", stack, kAbiVersion) != 0)
      throw std::runtime_error(std::string(overload.name) +
                               " failed: run without plica to see why");
  };
  std::string name = overload.name;
  std::ranges::replace(name, '.', '_');
  call("defer_" + name);
  OwnedTensor deferred(std::bit_cast<Handle>(stack[0]));
  if (unstable().is_nonzero != nullptr) unstable().is_nonzero(deferred.get());
  stack[0] = std::bit_cast<Slot>(deferred.release());
  call("result_of");
}

template <std::size_t Index>
bool try_call(Slot* stack, bool on_cpu) {
  constexpr const Overload& kOverload = kOverloads[Index];
  Handle record = nullptr;
  if (unstable().has_callbacks == nullptr || unstable().has_callbacks()) {
    abi().record_function_start(kOverload.label, nullptr, nullptr, 0, &record);
  }
  bool done = true;
  try {
    BoxedCall call(stack, kOverload.out, on_cpu);
    kOverload.run(call);
    call.finish(kOverload.kinds);
  } catch (const std::exception&) {
    done = false;
  }
  if (record != nullptr) abi().record_function_end(record);
  return done;
}

std::atomic<bool> is_serving = false;

template <std::size_t Index, bool OnCpu>
void kernel(Slot* stack, std::uint64_t /*arguments*/, std::uint64_t /*results*/) {
  if (!is_serving.load(std::memory_order_relaxed) || !try_call<Index>(stack, OnCpu))
    fall_back(kOverloads[Index], stack);
}

std::vector<Handle> libraries;

}  // namespace

void override_kernels(const char* key) {
  const auto registering = [](Status status) {
    if (status != 0) throw std::runtime_error("PyTorch refused plica's kernels");
  };
  Handle library = nullptr;
  registering(abi().library_init_impl("aten", key, "plica", 0, &library));
  libraries.push_back(library);
  const bool on_cpu = std::string_view(key) == "CPU";
  [&]<std::size_t... Index>(std::index_sequence<Index...>) {
    (registering(abi().library_impl(library, kOverloads[Index].name,
                                    on_cpu ? kernel<Index, true> : kernel<Index, false>,
                                    kAbiVersion)),
     ...);
  }(std::make_index_sequence<kOverloads.size()>());
}

void serve(bool on) { is_serving = on; }

void restore_kernels() {
  for (const Handle library : libraries) abi().delete_library_object(library);
  libraries.clear();
}

}  // namespace plica::torch
