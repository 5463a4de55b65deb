#include "_native/call.h"

#include <algorithm>
#include <string>

#include "_native/mapped_files.h"
#include "core/checks.h"
#include "core/dtype.h"
#include "core/overlap.h"
#include "triangle/fill.h"

namespace nb = nanobind;

namespace plica::python {
namespace {

using ops::refuse;

// Handing the GIL over and taking it back costs as much as this many elements.
constexpr int64_t kLeastToReleaseFor = 256;

std::string text_of(nb::handle value) { return nb::str(value).c_str(); }

bool is_opaque(DType dtype) { return plan::facts(dtype).kind == plan::Kind::opaque; }

int64_t integer_of(nb::handle value, std::string_view name) {
  if (PyIndex_Check(value.ptr()) == 0)
    refuse<DTypeError>(name, " is ", nb::repr(value).c_str(), "; expected an integer");
  int overflow = 0;
  const int64_t result = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
  if (overflow != 0)
    refuse(name, " is ", text_of(value), "; expected an integer that fits in int64");
  if (result == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return result;
}

bool is_number(nb::handle value) {
  return PyFloat_CheckExact(value.ptr()) || PyLong_Check(value.ptr());
}

double number_of(nb::handle value, std::string_view name) {
  const double number = PyFloat_AsDouble(value.ptr());
  if (number != -1 || PyErr_Occurred() == nullptr) return number;
  PyErr_Clear();
  refuse(name, " is an integer beyond float64; expected a smaller one");
}

ops::Scalar scalar_of(nb::object value) {
  if (nb::hasattr(value, "item") && nb::getattr(value, "ndim", nb::int_(0)).equal(nb::int_(0)))
    value = value.attr("item")();
  if (PyLong_Check(value.ptr())) {
    ops::Scalar scalar = {number_of(value, "fill")};
    std::int64_t whole = 0;
    std::uint64_t large = 0;
    const nb::int_ plain(value + nb::int_(0));
    if (nb::try_cast(plain, whole)) scalar.whole = whole;
    if (nb::try_cast(plain, large)) scalar.whole = large;
    return scalar;
  }
  const bool is_one = nb::getattr(value, "ndim", nb::int_(0)).equal(nb::int_(0));
  if (is_one && !nb::isinstance<nb::str>(value)) {
    const auto both = nb::steal(PyObject_CallFunctionObjArgs(
        reinterpret_cast<PyObject*>(&PyComplex_Type), value.ptr(), nullptr));
    if (both.is_valid() &&
        (PyComplex_Check(value.ptr()) || PyComplex_ImagAsDouble(both.ptr()) == 0))
      return {PyComplex_RealAsDouble(both.ptr()), PyComplex_ImagAsDouble(both.ptr())};
    PyErr_Clear();
  }
  refuse<DTypeError>("fill is ", nb::repr(value).c_str(), "; expected one number");
}

// Fills in an operation's fields from a call's arguments.
class Reader {
 public:
  Reader(const ops::Operator& op, Library& library, ops::Invocation& operation)
      : op_(op), library_(library), operation_(operation) {}

  bool read(const nb::tuple& arguments) {
    if (arguments.size() > operation_.fields.all.size())
      refuse<DTypeError>(op_.name, " has ", arguments.size(), " arguments; expected at most ",
                         operation_.fields.all.size());
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const ops::Field& field = operation_.fields.all[i];
      const auto into = [&](auto* value) { return read(field.name, arguments[i], *value); };
      if (!std::visit(into, field.value)) return false;
    }
    if (count_ == 0) operation_->conventions = library_.conventions(false);
    return op_.entry || convert();
  }

  // An operator without arrays takes its dtype from `out`.
  void default_to_dtype_of(const ConstView& out) {
    for (const ops::Field& field : operation_.fields.all) {
      const auto* dtype = std::get_if<std::optional<DType>*>(&field.value);
      if (count_ == 0 && dtype != nullptr && !**dtype) **dtype = out.dtype;
    }
  }

  // The array whose device the results take.
  [[nodiscard]] nb::handle like() const {
    for (const Held& each : arrays()) {
      if (!each.view->shape.empty() || each.view->device.kind != DeviceKind::cpu) return each.array;
    }
    return count_ == 0 ? nb::none() : nb::handle(arrays().back().array);
  }

  // An array that is laid out as the result will be, if there is one. The result takes its device.
  [[nodiscard]] nb::handle twin_of(View& result) const {
    for (const Held& each : arrays()) {
      const ConstView& view = *each.view;
      if (each.is_dense && !view.shape.empty() && view.dtype == result.dtype &&
          view.shape == result.shape && view.strides == result.strides) {
        result.device = view.device;
        return each.array;
      }
    }
    return {};
  }

  // An input that `out` overlaps through a file is refused, or else read through `out`. The
  // operator then knows that it works in place.
  void follow_mappings(nb::handle out, const View& view) {
    const auto is_in_question = [&](nb::handle array, const ConstView& own) {
      return own.device.kind == DeviceKind::cpu && !ops::is_empty(own.shape) &&
             library_.may_map_a_file(array);
    };
    if (!is_in_question(out, view)) return;
    for (const Held& each : arrays()) {
      ConstView& in = *each.view;
      if (!each.is_dense || !is_in_question(each.array, in)) continue;
      const std::optional<MappedAlias> alias = alias_of(in, view);
      if (!alias || alias->view.data == in.data || !plan::overlap(alias->view, view)) continue;
      if (!alias->sees_every_write || in.shape != view.shape || !plan::coincide(alias->view, view))
        refuse<OverlapError>(
            "out overlaps an input, in two mappings of one file; expected separate memory");
      in = alias->view;
    }
  }

  [[nodiscard]] bool is_small() const {
    return std::ranges::all_of(arrays(),
                               [](const Held& each) { return is_small(each.view->shape); });
  }

  static bool is_small(const Dims& shape) {
    int64_t count = 1;
    for (const int64_t size : shape)
      count = std::min(count, kLeastToReleaseFor) * std::min(size, kLeastToReleaseFor);
    return count < kLeastToReleaseFor;
  }

 private:
  // An array of the call, and the field that describes it.
  struct Held {
    std::string_view name;
    nb::object array;
    ConstView* view;
    bool is_dense;
  };

  [[nodiscard]] std::span<const Held> arrays() const { return {held_.data(), count_}; }

  bool read(std::string_view name, nb::handle value, Argument& operand) {
    if (!is_number(value)) return describe(name, value, operand, operand.view);
    operand.number = number_of(value, name);
    is_first_ = false;
    return true;
  }

  bool read(std::string_view name, nb::handle value, ConstView& view) {
    Argument described;
    if (!describe(name, value, described, view)) return false;
    if (described.kind == Argument::Kind::sparse)
      refuse<DTypeError>(name, " is sparse; expected a dense array");
    view = described.view;
    return true;
  }

  bool read(std::string_view name, nb::handle value, std::optional<ConstView>& view) {
    return value.is_none() || read(name, value, view.emplace(ops::Array()));
  }

  template <std::integral Integer>
  static bool read(std::string_view name, nb::handle value, Integer& integer) {
    integer = static_cast<Integer>(integer_of(value, name));
    return true;
  }

  static bool read(std::string_view name, nb::handle value, Dims& list) {
    read_list(value, name, list);
    return true;
  }

  bool read(std::string_view /*name*/, nb::handle value, Fill& fill) {
    if (PyLong_CheckExact(value.ptr()) && PyObject_Not(value.ptr()) == 1) return true;
    const DType dtype = held_[0].view->dtype;
    fill = is_opaque(dtype) ? library_.encode(value, held_[0].array)
                            : ops::fill_of(scalar_of(nb::borrow(value)), dtype);
    return true;
  }

  static bool read(std::string_view name, nb::handle value, ops::Axes& axes) {
    if (nb::isinstance<nb::str>(value)) {
      axes.all = value.equal(nb::str("all"));
      if (!axes.all) refuse(name, " is ", nb::repr(value).c_str(), "; expected axes, or 'all'");
    } else if (nb::isinstance<nb::tuple>(value) || nb::isinstance<nb::list>(value)) {
      read_list(value, name, axes.some.emplace(Dims()));
    } else if (!value.is_none()) {
      axes.some = Dims{integer_of(value, name)};
    }
    return true;
  }

  bool read(std::string_view /*name*/, nb::handle value, std::optional<DType>& dtype) {
    return value.is_none() || library_.describe_dtype(value, dtype.emplace());
  }

  // `field` is where the operation keeps the view.
  bool describe(std::string_view name, nb::handle value, Argument& described, ConstView& field) {
    if (!library_.describe(value, name, described)) return false;
    const DType dtype = described.view.dtype;
    if (is_opaque(dtype) && !(is_first_ ? op_.moves_bits : op_.is_internal))
      refuse<DTypeError>(name, " has dtype ", text_of(value.attr("dtype")),
                         "; expected a numeric one that plica has");
    if (count_ == 0) {
      operation_->conventions =
          library_.conventions(is_first_ && plan::facts(dtype).kind == plan::Kind::floating);
    }
    is_first_ = false;
    held_[count_++] = {name, nb::borrow(value), &field, described.kind == Argument::Kind::array};
    return true;
  }

  bool convert() {
    for (Held& each : std::span(held_.data(), count_)) {
      const DType wanted = operation_->conversion(each.name).value_or(each.view->dtype);
      if (wanted == each.view->dtype) continue;
      each.array = library_.convert(each.array, wanted);
      Argument described;
      if (!each.array.is_valid() || !library_.describe(each.array, each.name, described))
        return false;
      *each.view = described.view;
    }
    return true;
  }

  const ops::Operator& op_;
  Library& library_;
  ops::Invocation& operation_;
  std::array<Held, math::kMostArguments + 2> held_;
  std::size_t count_ = 0;
  bool is_first_ = true;
};

}  // namespace

void read_list(nb::handle values, std::string_view name, Dims& list) {
  const nb::object items =
      PyTuple_Check(values.ptr())
          ? nb::borrow(values)
          : nb::steal(PySequence_Fast(values.ptr(), "expected a sequence of integers"));
  if (!items.is_valid()) throw nb::python_error();
  const auto count = nb::len(items);
  if (count > kMaxAxes) refuse(name, " has ", count, " axes; expected at most ", kMaxAxes);
  list = Dims();
  for (std::size_t i = 0; i < count; ++i) list.push_back(integer_of(nb::object(items[i]), name));
}

nb::tuple tuple_of(const Dims& list) {
  auto tuple = nb::steal<nb::tuple>(PyTuple_New(std::ssize(list)));
  for (std::size_t i = 0; i < list.size(); ++i)
    PyTuple_SetItem(tuple.ptr(), static_cast<Py_ssize_t>(i), nb::int_(list[i]).release().ptr());
  return tuple;
}

const ops::Operator& operator_named(nb::handle name) {
  static const nb::handle known = [] {
    nb::dict places;
    for (std::size_t i = 0; i < ops::operators().size(); ++i)
      places[ops::operators()[i].name.c_str()] = i;
    return places.release();
  }();
  PyObject* place = PyDict_GetItem(known.ptr(), name.ptr());
  if (place == nullptr) refuse("there is no operator ", nb::repr(name).c_str());
  return ops::operators()[PyLong_AsLong(place)];
}

void read_call(const ops::Operator& op, Library& library, const nb::tuple& arguments,
               ops::Invocation& operation) {
  Reader(op, library, operation).read(arguments);
}

nb::object call(const ops::Operator& op, Library& library, const nb::tuple& arguments,
                nb::handle out, nb::handle like) {
  ops::Invocation operation(op);
  Reader reader(op, library, operation);
  if (!reader.read(arguments)) return nb::not_implemented();
  if (like.is_none()) like = reader.like().is_none() ? out : reader.like();

  std::optional<View> views[math::kMostArguments];
  nb::object arrays[math::kMostArguments];
  Argument given;
  if (!out.is_none()) {
    if (!library.describe(out, "out", given)) return nb::not_implemented();
    const ConstView& view = given.view;
    if (given.kind == Argument::Kind::sparse)
      refuse<DTypeError>("out is sparse; expected a dense array");
    if (is_opaque(view.dtype) && !reader.like().is_none() &&
        !out.attr("dtype").equal(like.attr("dtype")))
      refuse<DTypeError>("out has dtype ", text_of(out.attr("dtype")), "; expected ",
                         text_of(like.attr("dtype")));
    if (!op.entry) reader.default_to_dtype_of(view);
    views[0].emplace(const_cast<void*>(view.data), view.dtype, view.shape, view.strides,
                     view.device);
    arrays[0] = nb::borrow(out);
  }

  ops::Results results;
  operation->infer(results);
  const std::size_t count = results.each.size();
  if (const std::optional<View>& target = views[0]) {
    ops::check_out_fits(results.each[0], *target);
    if (!op.is_internal) reader.follow_mappings(out, *target);
  }
  Device device = given.view.device;
  bool is_small = reader.is_small();
  for (std::size_t i = 0; i < count; ++i) {
    const ops::Result& result = results.each[i];
    is_small &= Reader::is_small(result.shape);
    if (!out.is_none() || !result.wanted) continue;
    View& view = views[i].emplace(nullptr, result.dtype, result.shape, result.strides);
    const nb::handle twin = reader.twin_of(view);
    arrays[i] = library.allocate(view, twin.is_valid() ? twin : like, twin.is_valid());
    device = view.device;
  }

  if (std::optional<Context> context = library.context(device)) {
    nb::object workspace;
    if (results.workspace > 0) {
      View bytes(nullptr, DType::uint8, {static_cast<int64_t>(results.workspace)});
      workspace = library.allocate(bytes, like, false);
      context->workspace = {static_cast<std::byte*>(bytes.data), results.workspace};
    }
    {
      std::optional<nb::gil_scoped_release> released;
      if (!is_small || device.kind == DeviceKind::cuda) released.emplace();
      operation->run({{views, count}, out.is_none()}, *context);
    }
    library.submit();
  }
  if (!results.are_several) return arrays[0];
  nb::list all;
  for (const nb::object& array : arrays) all.append(array.is_valid() ? array : nb::none());
  return nb::tuple(all);
}

}  // namespace plica::python
