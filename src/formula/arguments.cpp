#include "formula/arguments.h"

#include <algorithm>

#include "core/checks.h"
#include "core/dtype.h"
#include "core/strides.h"
#include "gamma/operator.h"

namespace plica::ops {
namespace {

using plan::Kind;
using Form = Argument::Kind;

const plan::FunctionFacts& checked_facts(Function function) {
  if (static_cast<std::size_t>(function) >= plan::catalogue().size())
    refuse("function has the code ", static_cast<int>(function), "; expected a member of Function");
  return plan::facts(function);
}

// The three arrays of a sparse matrix.
std::array<ConstView, 3> parts_of(const Argument& matrix) {
  const SparseIndex& index = matrix.sparse;
  const Device device = matrix.view.device;
  return {{{matrix.view.data, matrix.view.dtype, {index.stored}, device},
           {index.columns, index.column_type, {index.stored}, device},
           {index.row_starts, index.row_start_type, {matrix.view.shape[0] + 1}, device}}};
}

void check_sparse(const plan::FunctionFacts& facts, int position, const Argument& matrix) {
  const std::string_view name = facts.arguments[position];
  if (position != 0 || facts.has_axis || facts.is_polygamma ||
      matrix.view.device.kind == DeviceKind::metal)
    refuse<DTypeError>(name, " is sparse; expected a dense array");
  check_shape(name, matrix.view.shape, DType::float64);
  const auto parts = parts_of(matrix);
  for (const ConstView& part : parts) check_real(name, part);
  for (const DType dtype : {parts[1].dtype, parts[2].dtype}) {
    if (dtype != DType::int32 && dtype != DType::int64)
      refuse<DTypeError>(name, " has indices of dtype ", dtype, "; expected int32 or int64");
  }
}

}  // namespace

DType promoted(std::span<const Argument> arguments, Conventions conventions) {
  std::optional<DType> found[2];  // among those that defer, and the others
  for (const Argument& each : arguments) {
    const DType dtype = each.view.dtype;
    if (each.kind == Form::number || plan::facts(dtype).kind != Kind::floating) continue;
    std::optional<DType>& known =
        found[conventions.scalars_defer && each.view.shape.empty() ? 0 : 1];
    const DType before = known.value_or(dtype);
    known = before == dtype ? dtype : std::max({before, dtype, DType::float32});
  }
  return found[1].value_or(found[0].value_or(conventions.default_float));
}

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

Dims stretched_strides(const ConstView& view, const Dims& shape, std::uint64_t absent) {
  Dims strides = shape;
  std::size_t own = view.shape.size();
  for (std::size_t i = shape.size(); i-- > 0;) {
    const bool has = (absent >> i & 1) == 0 && own > 0;
    own -= has ? 1 : 0;
    strides[i] = has && view.shape[own] != 1 ? view.strides[own] : 0;
  }
  return strides;
}

CheckedArguments::CheckedArguments(Function function, std::span<const Argument> given,
                                   const Options& chosen, const ConstView* weight)
    : facts(checked_facts(function)), arguments(given), options(chosen) {
  if (std::ssize(given) != facts.arity)
    refuse(facts.name, " has ", given.size(), " arguments; expected ", facts.arity);
  if (facts.takes_order) check_order(options.order);
  if (options.where) device = options.where->device;
  for (std::size_t i = given.size(); i-- > 0;) {
    if (!goes_anywhere(given[i].view)) device = given[i].view.device;
  }
  for (int i = 0; i < facts.arity; ++i) {
    const Argument& each = given[i];
    if (each.kind == Form::number) continue;
    each.kind == Form::sparse ? check_sparse(facts, i, each)
                              : check_real(facts.arguments[i], each.view);
    check_device(facts.arguments[i], each.view);
    shape = broadcast(shape, facts.arguments[i], each.view.shape);
  }
  if (weight != nullptr) {
    check_real("weight", *weight);
    check_device("weight", *weight);
    shape = broadcast(shape, "weight", weight->shape);
  }
  if (facts.has_axis) {
    const std::size_t axis = checked_axis("axis", options.axis, std::ssize(shape));
    own_axis = std::uint64_t{1} << axis;
    reduced = facts.reduces ? own_axis : 0;
    if (facts.reduces && shape[axis] == 0) {
      refuse(facts.arguments[0], " and ", facts.arguments[1], " have shape ", shape,
             "; expected at least one element along the axis");
    }
  }
  if (options.where || options.sum_over) check_sums();
  check_shape("the result", shape, facts.is_polygamma ? DType::int8 : DType::float64);
}

void CheckedArguments::check_sums() {
  if (facts.has_axis && !facts.reduces) refuse(facts.name, " takes neither where nor sum_over");
  if (const auto& where = options.where) {
    check_view("where", *where);
    check_device("where", *where);
    if (where->dtype != DType::boolean)
      refuse<DTypeError>("where has dtype ", where->dtype, "; expected bool");
    const Dims unsummed = shape_without(reduced);
    const Dims both = broadcast(unsummed, "where", where->shape);
    if (!facts.has_axis) {
      shape = both;
    } else if (both != unsummed) {
      refuse("where has shape ", where->shape, "; expected one that broadcasts to ", unsummed);
    }
  }
  if (!options.sum_over) return;
  for (const int64_t given : *options.sum_over) {
    const auto rank = std::ssize(shape) - (reduced != 0 ? 1 : 0);
    std::uint64_t axis = std::uint64_t{1} << checked_axis("sum_over", given, rank);
    if (reduced != 0 && axis >= reduced) axis <<= 1;
    if ((summed & axis) != 0)
      refuse("sum_over is ", *options.sum_over, "; expected each axis once");
    summed |= axis;
  }
}

Dims CheckedArguments::shape_without(std::uint64_t axes) const {
  Dims rest;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if ((axes >> i & 1) == 0) rest.push_back(shape[i]);
  }
  return rest;
}

// An elementwise result follows the first of the arguments that have the most axes longer than 1.
Dims CheckedArguments::result_strides() const {
  const ConstView* leader = nullptr;
  std::ptrdiff_t most = -1;
  for (const Argument& each : arguments) {
    const auto axes =
        std::ranges::count_if(each.view.shape, [](int64_t size) { return size != 1; });
    if (each.kind != Form::array || axes <= most) continue;
    leader = &each.view;
    most = axes;
  }
  if (leader == nullptr || reduced != 0 || options.sum_over)
    return contiguous_strides(result_shape());
  if (leader->shape == shape) return plan::elementwise_strides(shape, leader->strides);
  return plan::elementwise_strides(shape, stretched_strides(*leader, shape));
}

DType CheckedArguments::result_dtype(Conventions conventions) const {
  const DType dtype = promoted(arguments, conventions);
  return options.sum_over ? std::max(dtype, DType::float32) : dtype;
}

std::uint64_t CheckedArguments::repeats_of(int argument) const {
  const Dims& own = arguments[argument].view.shape;
  const std::size_t lacking = shape.size() - own.size();
  std::uint64_t axes = 0;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] != 1 && (i < lacking || own[i - lacking] == 1)) axes |= std::uint64_t{1} << i;
  }
  return axes;
}

void CheckedArguments::check_device(std::string_view name, const ConstView& view) const {
  if (view.device != device && !goes_anywhere(view))
    refuse(name, " is on ", view.device, "; expected the device of the other arrays, ", device);
}

void CheckedArguments::check_output(const View& out, const Dims& expected,
                                    bool may_be_in_place) const {
  check_out(out, expected);
  check_floating(out);
  if (out.device != device)
    refuse("out is on ", out.device, "; expected the device of the input, ", device);
  const auto check = [&](std::string_view name, const ConstView& in, bool may_coincide) {
    if (in.device != device) return;
    if (!may_coincide || is_empty(shape)) return check_placement(name, in, out, InPlace::refused);
    if (in.shape == shape) return check_placement(name, in, out, InPlace::allowed);
    check_placement(name, {in.data, in.dtype, shape, stretched_strides(in, shape), device}, out,
                    InPlace::allowed);
  };
  for (int i = 0; i < facts.arity; ++i) {
    const Argument& each = arguments[i];
    if (each.kind == Form::array) check(facts.arguments[i], each.view, may_be_in_place);
    if (each.kind != Form::sparse) continue;
    for (const ConstView& part : parts_of(each)) check(facts.arguments[i], part, false);
  }
  if (options.where) check("where", *options.where, false);
}

}  // namespace plica::ops
