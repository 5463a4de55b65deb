#include "core/checks.h"

#include <cstdint>

#include "core/dtype.h"
#include "core/overlap.h"

namespace plica {

std::ostream& operator<<(std::ostream& stream, DType dtype) { return stream << name_of(dtype); }

std::ostream& operator<<(std::ostream& stream, Device device) {
  if (device.kind == DeviceKind::cpu) return stream << "cpu";
  return stream << (device.kind == DeviceKind::cuda ? "cuda:" : "metal:") << device.index;
}

std::ostream& detail::operator<<(std::ostream& stream, const Dims& dims) {
  stream << '(';
  for (std::size_t i = 0; i < dims.size(); ++i) stream << (i == 0 ? "" : ", ") << dims[i];
  return stream << (dims.size() == 1 ? ",)" : ")");
}

namespace ops {
namespace {

template <class Void>
bool extent_fits(const BasicView<Void>& view) {
  int64_t extent = 1;
  for (std::size_t i = 0; i < view.shape.size(); ++i) {
    const int64_t steps = view.strides[i] < 0 ? 1 - view.shape[i] : view.shape[i] - 1;
    int64_t reach = 0;
    if (__builtin_mul_overflow(steps, view.strides[i], &reach) ||
        __builtin_add_overflow(extent, reach, &extent)) {
      return false;
    }
  }
  return !__builtin_mul_overflow(extent, plan::facts(view.dtype).size, &extent);
}

// The CPU reads complex numbers by their parts, and moves opaque elements as bytes.
int64_t alignment(DType dtype, Device device) {
  const plan::DTypeFacts& facts = plan::facts(dtype);
  if (device.kind != DeviceKind::cpu) return facts.size;
  if (facts.kind == plan::Kind::opaque) return 1;
  return facts.kind == plan::Kind::complex ? facts.size / 2 : facts.size;
}

template <class Void>
void check_memory(std::string_view name, const BasicView<Void>& view) {
  check_shape(name, view.shape, view.dtype);
  if (view.device.kind == DeviceKind::metal &&
      (view.dtype == DType::float64 || view.dtype == DType::complex128)) {
    refuse<DTypeError>(name, " has dtype ", view.dtype,
                       "; expected another, because Metal has no float64");
  }
  if (view.strides.size() != view.shape.size()) {
    refuse(name, " has strides ", view.strides, "; expected one for each axis of ", view.shape);
  }
  if (is_empty(view.shape)) return;
  if (!extent_fits(view)) {
    refuse(name, " has shape ", view.shape, " and strides ", view.strides,
           "; expected an extent in bytes that fits in int64");
  }
  const auto address = reinterpret_cast<std::uintptr_t>(view.data);
  const int64_t aligned_to = alignment(view.dtype, view.device);
  if (address == 0 || (address & (aligned_to - 1)) != 0) {
    refuse(name, " starts at address ", view.data, "; expected a nonzero multiple of ", aligned_to);
  }
}

}  // namespace

void check_shape(std::string_view name, const Dims& shape, DType dtype) {
  int64_t bytes = size_of(dtype);
  bool overflow = false;
  for (const int64_t size : shape) {
    if (size < 0) refuse(name, " has shape ", shape, "; expected no negative size");
    overflow |= __builtin_mul_overflow(bytes, size, &bytes);
  }
  if (overflow && !is_empty(shape)) {
    refuse(name, " has shape ", shape, " of ", dtype,
           "; expected a size in bytes that fits in int64");
  }
}

void check_view(std::string_view name, const ConstView& view) { check_memory(name, view); }

void check_real(std::string_view name, const ConstView& view) {
  check_view(name, view);
  const plan::Kind kind = plan::facts(view.dtype).kind;
  if (kind == plan::Kind::complex || kind == plan::Kind::opaque) {
    refuse<DTypeError>(name, " has dtype ", view.dtype, "; expected floating, integer or bool");
  }
}

void check_floating(const View& out) {
  if (plan::facts(out.dtype).kind != plan::Kind::floating) {
    refuse<DTypeError>("out has dtype ", out.dtype, "; expected a floating one");
  }
}

std::size_t checked_axis(std::string_view name, int64_t axis, int64_t rank) {
  if (rank == 0)
    refuse<AxisError>(name, " is ", axis, "; expected an array with at least one axis");
  if (axis < -rank || axis >= rank) {
    refuse<AxisError>(name, " is ", axis, "; expected an axis from ", -rank, " to ", rank - 1);
  }
  return static_cast<std::size_t>(axis < 0 ? axis + rank : axis);
}

void check_out(const View& out, const Dims& shape) {
  if (out.shape != shape) refuse("out has shape ", out.shape, "; expected ", shape);
  check_memory("out", out);
  if (!is_empty(shape) && plan::overlaps_itself(out)) {
    refuse<OverlapError>("out overlaps itself, with shape ", out.shape, " and strides ",
                         out.strides, "; expected each element at an address of its own");
  }
}

void check_placement(std::string_view name, const ConstView& in, const View& out,
                     InPlace in_place) {
  if (out.device != in.device) {
    refuse("out is on ", out.device, "; expected the device of ", name, ", ", in.device);
  }
  if (is_empty(in.shape) || is_empty(out.shape)) return;
  if (in_place == InPlace::allowed && plan::coincide(in, out)) return;
  if (plan::overlap(in, out)) {
    refuse<OverlapError>("out overlaps ", name, "; expected separate memory",
                         in_place == InPlace::allowed ? ", or exactly the same elements" : "");
  }
}

bool check_result(std::string_view name, const ConstView& in, const View& out, const Dims& shape) {
  check_out(out, shape);
  check_same_dtype(in, out);
  check_placement(name, in, out, InPlace::refused);
  return !is_empty(shape);
}

std::span<std::byte> take_workspace(std::size_t bytes, const Context& context) {
  if (context.workspace.size() < bytes ||
      (bytes > 0 && reinterpret_cast<std::uintptr_t>(context.workspace.data()) % 16 != 0)) {
    refuse("context.workspace has ", context.workspace.size(), " bytes; expected at least ", bytes,
           ", aligned to 16");
  }
  return context.workspace.subspan(bytes);
}

void check_same_dtype(const ConstView& in, const View& out) {
  if (out.dtype != in.dtype)
    refuse<DTypeError>("out has dtype ", out.dtype, "; expected ", in.dtype);
}

}  // namespace ops
}  // namespace plica
