// One handler serves every operator. A call's arrays come as XLA's buffers, and all else as two
// attributes: the operator's name, and its `settings`.
#include "_native/module.h"

#include <nanobind/stl/vector.h>

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <vector>

#include "_native/call.h"
#include "_native/described.h"
#include "jax/_native/abi.h"

namespace nb = nanobind;

namespace plica::python {
namespace {

// By XLA's codes. Its other types are the floats of 8 bits.
DType dtype_of(int code) {
  using enum DType;
  constexpr std::array kKnown = {bytes1, boolean,   int8,     int16,   int32,     int64,   uint8,
                                 uint16, uint32,    uint64,   float16, float32,   float64, bytes1,
                                 bytes1, complex64, bfloat16, bytes1,  complex128};
  return code < std::ssize(kKnown) ? kKnown[code] : bytes1;
}

// Visits the fields of these types in their order, and then unused ones up to `count`.
template <class Unused, class... Others, class Visit>
void for_each_slot(const ops::Fields& fields, int count, const Visit& visit) {
  for (const ops::Field& field : fields.all) {
    const auto if_chosen = [&]<class T>(T* value) {
      if constexpr ((std::same_as<T, Unused> || ... || std::same_as<T, Others>)) {
        visit(*value);
        --count;
      }
    };
    std::visit(if_chosen, field.value);
  }
  if (count < 0) throw std::logic_error("an operator has more fields than XLA's settings hold");
  for (Unused unused{}; count > 0; --count) visit(unused);
}

using Arrays = detail::InlineVector<ConstView*, 6>;

// Writes or reads the settings: `word(value)` returns the value that it has written, or the next.
// Their layout is a stored format. Returns the fields that XLA's buffers belong in.
template <class Word>
Arrays transfer(ops::Invocation& operation, const Word& word) {
  const auto plain = [&]<class T>(T& value) {
    value = static_cast<T>(word(static_cast<int64_t>(value)));
  };
  const auto list = [&](Dims& values) {
    const int64_t count = word(std::ssize(values));
    while (std::ssize(values) < count) values.push_back(0);
    for (int64_t& value : values) plain(value);
  };
  const ops::Fields& fields = operation.fields;
  Arrays arrays;
  for_each_slot<Argument, ConstView, std::optional<ConstView>>(fields, 6, [&]<class T>(T& field) {
    if constexpr (std::same_as<T, Argument>) {
      if (word(field.kind == Argument::Kind::array) != 0) {
        field.kind = Argument::Kind::array;
        arrays.push_back(&field.view);
      }
      field.number = std::bit_cast<double>(word(std::bit_cast<int64_t>(field.number)));
    } else {
      if constexpr (std::same_as<T, ConstView>) {
        if (word(1) != 0) arrays.push_back(&field);
      } else if (word(field.has_value()) != 0) {
        arrays.push_back(field ? &*field : &field.emplace(ops::Array()));
      }
      word(0);
    }
  });
  for_each_slot<int64_t, bool>(fields, 5, plain);
  for_each_slot<Dims>(fields, 6, list);
  for_each_slot<Fill>(fields, 1, [&](Fill& fill) {
    auto words = std::bit_cast<std::array<int64_t, 2>>(fill.bytes);
    for (int64_t& value : words) plain(value);
    fill.bytes = std::bit_cast<decltype(fill.bytes)>(words);
  });
  for_each_slot<ops::Axes>(fields, 1, [&](ops::Axes& axes) {
    if (word(axes.some.has_value()) != 0) list(axes.some ? *axes.some : axes.some.emplace(Dims()));
  });
  for_each_slot<std::optional<DType>>(fields, 1, [&](std::optional<DType>& dtype) {
    if (word(dtype.has_value()) != 0) plain(dtype ? *dtype : dtype.emplace());
  });
  for_each_slot<ops::Axes>(fields, 1, [&](ops::Axes& axes) { plain(axes.all); });
  plain(operation->conventions.default_float);
  return arrays;
}

View view_of(const xla::Buffer& buffer, Device device) {
  Dims shape;
  for (int64_t i = 0; i < buffer.rank; ++i) shape.push_back(buffer.sizes[i]);
  return {buffer.data, dtype_of(buffer.dtype), shape, device};
}

// The results are the wanted ones, and then any workspace.
void run(const xla::CallFrame& frame, Device device, Context context) {
  const auto& name = *static_cast<const xla::Text*>(frame.attributes.at[0]);
  const auto& settings = *static_cast<const xla::List*>(frame.attributes.at[1]);
  const auto op = std::ranges::find(ops::operators(), std::string_view(name.data, name.size),
                                    &ops::Operator::name);
  if (op == ops::operators().end()) throw std::invalid_argument("plica has no such operator");
  ops::Invocation operation(*op);
  std::size_t read = 0;
  const Arrays arrays = transfer(
      operation, [&](int64_t /*old*/) { return read < settings.size ? settings.data[read++] : 0; });
  if (std::ssize(arrays) != frame.arguments.count)
    throw std::invalid_argument("the arrays of a call of plica do not match its settings");
  int64_t next = 0;
  for (ConstView* array : arrays) *array = view_of(*frame.arguments.at[next++], device);

  ops::Results results;
  operation->infer(results);
  std::optional<View> views[math::kMostArguments];
  next = 0;
  for (std::size_t i = 0; i < results.each.size(); ++i) {
    if (results.each[i].wanted) views[i] = view_of(*frame.results.at[next++], device);
  }
  if (next < frame.results.count) {
    const xla::Buffer& bytes = *frame.results.at[next];
    context.workspace = {static_cast<std::byte*>(bytes.data),
                         static_cast<std::size_t>(bytes.sizes[0])};
  }
  operation->run({{views, results.each.size()}, true}, context);
}

template <DeviceKind Kind>
void* handler(xla::CallFrame* frame) {
  xla::Extension* extension = frame->start.extensions;
  if (extension != nullptr && extension->type == xla::kMetadataExtension) {
    xla::Metadata& metadata = *reinterpret_cast<xla::MetadataExtension*>(extension)->metadata;
    metadata.version = {{sizeof(xla::Version), nullptr}, 0, 1};
    metadata.traits = Kind == DeviceKind::cuda ? xla::kCommandBufferCompatible : 0;
    return nullptr;
  }
  xla::Question<void*> stream = {{sizeof stream, nullptr}, frame->context, nullptr};
  xla::Question<std::int32_t> device = {{sizeof device, nullptr}, frame->context, 0};
  if (Kind == DeviceKind::cuda) {
    if (void* error = frame->api->get_stream(&stream)) return error;
    if (void* error = frame->api->get_device(&device)) return error;
  }
  try {
    run(*frame, {Kind, device.answer}, {.stream = stream.answer});
    return nullptr;
  } catch (const std::exception& thrown) {
    xla::NewError error = {{sizeof error, nullptr}, thrown.what(), xla::kInvalidArgument};
    return frame->api->create_error(&error);
  }
}

}  // namespace

void add_xla(nb::module_& module) {
  module.def("xla_handler", [](DeviceKind kind) {
    const auto chosen =
        kind == DeviceKind::cpu ? handler<DeviceKind::cpu> : handler<DeviceKind::cuda>;
    return nb::capsule(reinterpret_cast<void*>(chosen));
  });
  // The settings of a call, and the bytes of its workspace.
  module.def("xla_settings", [](nb::handle library, nb::handle name, const nb::tuple& arguments) {
    const ops::Operator& op = operator_named(name);
    ops::Invocation operation(op);
    read_call(op, *described_library(library), arguments, operation);
    ops::Results results;
    operation->infer(results);
    std::vector<int64_t> settings;
    transfer(operation, [&](int64_t value) { return settings.emplace_back(value); });
    return nb::make_tuple(settings, results.workspace);
  });
}

}  // namespace plica::python
