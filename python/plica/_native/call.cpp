#include "_native/call.h"

#include <algorithm>
#include <string>

#include "_native/mapped_files.h"
#include "ops/checks.h"
#include "ops/fill.h"
#include "plan/dtype.h"
#include "plan/overlap.h"

namespace nb = nanobind;

namespace plica::python {
namespace {

using ops::refuse;
using ops::Takes;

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

void read_axes(nb::handle value, std::string_view name, ops::Call& call) {
  if (nb::isinstance<nb::str>(value)) {
    call.all_axes = value.equal(nb::str("all"));
    if (!call.all_axes) refuse(name, " is ", nb::repr(value).c_str(), "; expected axes, or 'all'");
  } else if (nb::isinstance<nb::tuple>(value) || nb::isinstance<nb::list>(value)) {
    read_list(value, name, call.axes.emplace(Dims()));
  } else {
    call.axes = Dims{integer_of(value, name)};
  }
}

class Reader {
 public:
  Reader(const ops::Operator& op, Library& library) : op_(op), library_(library) {}

  bool read(const nb::tuple& arguments) {
    if (arguments.size() > op_.parameters.size())
      refuse<DTypeError>(op_.name, " has ", arguments.size(), " arguments; expected at most ",
                         op_.parameters.size());
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (!read(op_.parameters[i], arguments[i])) return false;
    }
    for (std::size_t i = arguments.size(); i < op_.parameters.size(); ++i) {
      const Takes takes = op_.parameters[i].takes;
      if (takes == Takes::flag || takes == Takes::choice) ++integers_;
      if (takes == Takes::size || takes == Takes::integer) call.integers[integers_++] = -1;
    }
    if (!has_conventions_) call.conventions = library_.conventions(false);
    return op_.conversion == nullptr || convert();
  }

  // The array whose device the results take.
  [[nodiscard]] nb::handle like() const {
    nb::handle found = nb::none();
    for (int i = arrays_ - 1; i >= 0; --i) {
      const ConstView& view = call.arrays[i].view;
      const bool settles = !view.shape.empty() || view.device.kind != DeviceKind::cpu;
      if (held_[i].is_valid() && (settles || found.is_none())) found = held_[i];
    }
    return found;
  }

  // An array that is laid out as the result will be, if there is one. The result takes its device.
  [[nodiscard]] nb::handle twin_of(View& result) const {
    for (int i = 0; i < arrays_; ++i) {
      const ConstView& view = call.arrays[i].view;
      if (call.arrays[i].kind == Argument::Kind::array && !view.shape.empty() &&
          view.dtype == result.dtype && view.shape == result.shape &&
          view.strides == result.strides) {
        result.device = view.device;
        return held_[i];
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
    for (int i = 0; i < arrays_; ++i) {
      ConstView& in = call.arrays[i].view;
      if (call.arrays[i].kind != Argument::Kind::array || !call.present[i] ||
          !is_in_question(held_[i], in))
        continue;
      const std::optional<MappedAlias> alias = alias_of(in, view);
      if (!alias || alias->view.data == in.data || !plan::overlap(alias->view, view)) continue;
      if (!alias->sees_every_write || in.shape != view.shape || !plan::coincide(alias->view, view))
        refuse<OverlapError>(
            "out overlaps an input, in two mappings of one file; expected separate memory");
      in = alias->view;
    }
  }

  [[nodiscard]] bool is_small() const {
    return std::all_of(call.arrays, call.arrays + arrays_,
                       [](const Argument& each) { return is_small(each.view.shape); });
  }

  static bool is_small(const Dims& shape) {
    int64_t count = 1;
    for (const int64_t size : shape)
      count = std::min(count, kLeastToReleaseFor) * std::min(size, kLeastToReleaseFor);
    return count < kLeastToReleaseFor;
  }

  ops::Call call;

 private:
  bool read(const ops::Parameter& parameter, nb::handle value) {
    const std::string_view name = parameter.name;
    switch (parameter.takes) {
      case Takes::operand:
        if (!is_number(value)) return read_array(name, value, true);
        call.arrays[arrays_++].number = number_of(value, name);
        break;
      case Takes::optional_array:
        if (!value.is_none()) return read_array(name, value, false);
        ++arrays_;
        break;
      case Takes::array:
        return read_array(name, value, false);
      case Takes::sizes:
      case Takes::integers:
        read_list(value, name, call.lists[lists_++]);
        break;
      case Takes::fill:
        read_fill(value);
        break;
      case Takes::axes:
        if (!value.is_none()) read_axes(value, name, call);
        break;
      case Takes::dtype:
        return value.is_none() || library_.describe_dtype(value, call.dtype.emplace());
      default:
        call.integers[integers_++] = integer_of(value, name);
    }
    return true;
  }

  bool read_array(std::string_view name, nb::handle value, bool may_be_sparse) {
    const int index = arrays_++;
    Argument& array = call.arrays[index];
    if (!library_.describe(value, name, array)) return false;
    held_[index] = nb::borrow(value);
    call.present[index] = true;
    if (array.kind == Argument::Kind::sparse && !may_be_sparse)
      refuse<DTypeError>(name, " is sparse; expected a dense array");
    const bool takes_any = index == 0 ? op_.moves_bits : op_.is_internal;
    if (is_opaque(array.view.dtype) && !takes_any)
      refuse<DTypeError>(name, " has dtype ", text_of(value.attr("dtype")),
                         "; expected a numeric one that plica has");
    if (!has_conventions_) {
      call.conventions = library_.conventions(
          plan::facts(array.view.dtype).kind == plan::Kind::floating && index == 0);
      has_conventions_ = true;
    }
    return true;
  }

  bool convert() {
    for (int i = 0; i < arrays_; ++i) {
      Argument& array = call.arrays[i];
      if (!call.present[i]) continue;
      const DType wanted = op_.conversion(call, i).value_or(array.view.dtype);
      if (wanted == array.view.dtype) continue;
      held_[i] = library_.convert(held_[i], wanted);
      if (!held_[i].is_valid() || !library_.describe(held_[i], "an array", array)) return false;
    }
    return true;
  }

  void read_fill(nb::handle value) {
    const DType dtype = call.arrays[0].view.dtype;
    if (PyLong_CheckExact(value.ptr()) && PyObject_Not(value.ptr()) == 1) return;
    call.fill = is_opaque(dtype) ? library_.encode(value, held_[0])
                                 : ops::fill_of(scalar_of(nb::borrow(value)), dtype);
  }

  const ops::Operator& op_;
  Library& library_;
  nb::object held_[ops::Call::kMostArrays];
  bool has_conventions_ = false;
  int arrays_ = 0;
  int integers_ = 0;
  int lists_ = 0;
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

ops::Call read_call(const ops::Operator& op, Library& library, const nb::tuple& arguments) {
  Reader reader(op, library);
  reader.read(arguments);
  return reader.call;
}

nb::object call(const ops::Operator& op, Library& library, const nb::tuple& arguments,
                nb::handle out, nb::handle like) {
  Reader reader(op, library);
  ops::Call& read = reader.call;
  if (!reader.read(arguments)) return nb::not_implemented();
  if (like.is_none()) like = reader.like().is_none() ? out : reader.like();

  std::optional<View> views[plan::kMostArguments];
  nb::object arrays[plan::kMostArguments];
  Argument given;
  if (!out.is_none()) {
    if (!library.describe(out, "out", given)) return nb::not_implemented();
    const ConstView& view = given.view;
    if (given.kind == Argument::Kind::sparse)
      refuse<DTypeError>("out is sparse; expected a dense array");
    if (is_opaque(view.dtype) && read.present[0] && !out.attr("dtype").equal(like.attr("dtype")))
      refuse<DTypeError>("out has dtype ", text_of(out.attr("dtype")), "; expected ",
                         text_of(like.attr("dtype")));
    if (op.facts == nullptr && !read.present[0] && !read.dtype) read.dtype = view.dtype;
    views[0].emplace(const_cast<void*>(view.data), view.dtype, view.shape, view.strides,
                     view.device);
    arrays[0] = nb::borrow(out);
  }

  ops::Results results;
  op.infer(op, read, results);
  const std::size_t count = results.each.size();
  if (const std::optional<View>& target = views[0]) {
    ops::check_out_fits(op, read, results.each[0], *target);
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
      op.run(op, read, {{views, count}, out.is_none()}, *context);
    }
    library.submit();
  }
  if (!results.are_several) return arrays[0];
  nb::list all;
  for (const nb::object& array : arrays) all.append(array.is_valid() ? array : nb::none());
  return nb::tuple(all);
}

}  // namespace plica::python
