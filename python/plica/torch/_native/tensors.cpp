// A tensor is read through its Python attributes, so one binary serves every version of PyTorch.
#include "_native/module.h"

#include <vector>

#include "_native/call.h"
#include "core/dtype.h"
#include "plica/context.h"
#include "torch/_native/call.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace plica::torch {
namespace {

nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

// An attribute's name, made once.
class Name {
 public:
  explicit Name(const char* text) : name_(PyUnicode_InternFromString(text)) {}

  [[nodiscard]] nb::object of(nb::handle object) const {
    return checked(PyObject_GetAttr(object.ptr(), name_));
  }
  [[nodiscard]] nb::object call(nb::handle object) const {
    return checked(PyObject_CallMethodObjArgs(object.ptr(), name_, nullptr));
  }

 private:
  PyObject* name_;
};

class PlainTensors final : public python::Library {
 public:
  // `observers` are functions that return true while something must see whole operators, and
  // `dual_level` one that returns -1 outside forward mode.
  // `recorders` is _calls.RECORDERS.
  PlainTensors(const nb::module_& torch, const nb::tuple& observers, nb::object dual_level,
               nb::dict recorders)
      : tensor_(torch.attr("Tensor")),
        parameter_(torch.attr("nn").attr("Parameter")),
        empty_like_(torch.attr("empty_like")),
        empty_strided_(torch.attr("empty_strided")),
        default_dtype_(torch.attr("get_default_dtype")),
        is_grad_enabled_(torch.attr("is_grad_enabled")),
        observers_(observers),
        dual_level_(std::move(dual_level)),
        recorders_(std::move(recorders)),
        keywords_(nb::make_tuple("dtype", "device")),
        // ROCm's tensors call themselves CUDA's.
        serves_cuda_(built_with_cuda() && torch.attr("version").attr("hip").is_none()) {
    for (const auto& [code, dtype] : kDTypeCodes)
      dtypes_.emplace_back(torch.attr(nb::str(name_of(dtype).data(), name_of(dtype).size())),
                           dtype);
  }

  // Below autograd and every transform.
  nb::object run(nb::handle name, const nb::tuple& arguments, nb::handle out) {
    return python::call(python::operator_named(name), *this, arguments, out, nb::none());
  }

  // From the top, if nothing would notice that the dispatcher is left out.
  nb::object eager(nb::handle name, const nb::tuple& arguments) {
    for (const nb::handle observes : observers_) {
      if (PyObject_IsTrue(checked(PyObject_CallNoArgs(observes.ptr())).ptr()) != 0)
        return nb::not_implemented();
    }
    if (PyLong_AsLong(checked(PyObject_CallNoArgs(dual_level_.ptr())).ptr()) >= 0)
      return nb::not_implemented();
    bool needs_grad = false;
    bool has_tensor = false;
    for (const nb::handle each : arguments) {
      if (!is_plain(each)) continue;
      has_tensor = true;
      needs_grad = needs_grad || requires_grad_.of(each).is(Py_True);
    }
    if (!has_tensor) return nb::not_implemented();
    if (needs_grad && is_grad_enabled_().is(Py_True)) return record(name, arguments);
    return run(name, arguments, nb::none());
  }

  [[nodiscard]] nb::object record(nb::handle name, const nb::tuple& arguments) const {
    // Autograd spends time on each argument, so the last ones go if they are defaults.
    std::size_t count = arguments.size();
    while (count > python::operator_named(name).required && arguments[count - 1].is_none()) --count;
    std::vector<PyObject*> all = {name.ptr(), Py_None};
    for (std::size_t i = 0; i < count; ++i) all.push_back(arguments[i].ptr());
    return checked(
        PyObject_Vectorcall(nb::object(recorders_[name]).ptr(), all.data(), all.size(), nullptr));
  }

  // The tensors with None for the other arguments, and the other way round.
  [[nodiscard]] nb::tuple split(const nb::tuple& arguments) const {
    nb::list parts[2];
    for (const nb::handle each : arguments) {
      const bool is_tensor =
          PyObject_TypeCheck(each.ptr(), reinterpret_cast<PyTypeObject*>(tensor_.ptr())) != 0;
      parts[is_tensor ? 0 : 1].append(each);
      parts[is_tensor ? 1 : 0].append(nb::none());
    }
    return nb::make_tuple(parts[0], parts[1]);
  }

  ops::Conventions conventions(bool has_floats) override {
    ops::Conventions conventions = {DType::float32, true, true};
    if (!has_floats)
      describe_dtype(checked(PyObject_CallNoArgs(default_dtype_.ptr())), conventions.default_float);
    return conventions;
  }

  bool describe(nb::handle array, std::string_view name, Argument& described) override {
    return is_plain(array) && describe_device(array, described.view.device) &&
           describe_layout(array, name, described);
  }

  bool describe_layout(nb::handle array, std::string_view name, Argument& described) {
    ConstView& view = described.view;
    if (!is_plain(array) || !describe_dtype(dtype_.of(array), view.dtype) ||
        is_neg_.call(array).is(Py_True) ||
        (plan::facts(view.dtype).kind == plan::Kind::complex && is_conj_.call(array).is(Py_True))) {
      return false;
    }
    try {
      python::read_list(shape_.of(array), name, view.shape);
      python::read_list(stride_.call(array), name, view.strides);
      view.data = address_of(array);
    } catch (const nb::python_error&) {
      return false;  // sparse, nested, or without storage
    }
    described.kind = Argument::Kind::array;
    return view.data != nullptr || std::ranges::find(view.shape, 0) != view.shape.end();
  }

  // PyTorch can resize only the storage that it allocated.
  bool may_map_a_file(nb::handle array) override {
    return array.attr("untyped_storage")().attr("resizable")().is(Py_False);
  }

  bool describe_dtype(nb::handle dtype, DType& described) override {
    const auto found =
        std::ranges::find_if(dtypes_, [&](const auto& each) { return each.first.is(dtype); });
    if (found != dtypes_.end()) described = found->second;
    return found != dtypes_.end();
  }

  nb::object allocate(View& result, nb::handle like, bool is_twin) override {
    nb::object tensor;
    if (is_twin) {
      tensor = empty_like_(like);
    } else {
      describe_device(like, result.device);
      const auto dtype =
          std::ranges::find(dtypes_, result.dtype, &std::pair<nb::object, DType>::second);
      const std::array<nb::object, 4> held = {python::tuple_of(result.shape),
                                              python::tuple_of(result.strides), dtype->first,
                                              device_.of(like)};
      const std::array arguments = {held[0].ptr(), held[1].ptr(), held[2].ptr(), held[3].ptr()};
      tensor =
          checked(PyObject_Vectorcall(empty_strided_.ptr(), arguments.data(), 2, keywords_.ptr()));
    }
    result.data = address_of(tensor);
    return tensor;
  }

  std::optional<Context> context(Device device) override { return context_for(device); }

 private:
  [[nodiscard]] bool is_plain(nb::handle value) const {
    return value.type().is(tensor_) || value.type().is(parameter_);
  }

  [[nodiscard]] void* address_of(nb::handle tensor) const {
    return PyLong_AsVoidPtr(data_ptr_.call(tensor).ptr());
  }

  bool describe_device(nb::handle tensor, Device& device) const {
    if (is_cpu_.of(tensor).is(Py_True)) return true;
    if (!serves_cuda_ || abi().get_current_cuda_stream == nullptr ||
        !is_cuda_.of(tensor).is(Py_True))
      return false;
    device = {DeviceKind::cuda, nb::cast<int>(get_device_.call(tensor))};
    return true;
  }

  nb::object tensor_, parameter_, empty_like_, empty_strided_, default_dtype_, is_grad_enabled_;
  nb::tuple observers_;
  nb::object dual_level_;
  nb::dict recorders_;
  nb::tuple keywords_;
  bool serves_cuda_;
  std::vector<std::pair<nb::object, DType>> dtypes_;
  Name requires_grad_{"requires_grad"}, dtype_{"dtype"}, device_{"device"}, is_cpu_{"is_cpu"},
      is_cuda_{"is_cuda"}, get_device_{"get_device"}, is_neg_{"is_neg"}, is_conj_{"is_conj"},
      shape_{"shape"}, stride_{"stride"}, data_ptr_{"data_ptr"};
};

// One call on plain tensors of Apple's GPU. It numbers the buffers that it meets.
class MetalTensors final : public python::Library {
 public:
  // `submit` takes the launches, and the tensors by their addresses.
  MetalTensors(PlainTensors& plain, nb::handle submit) : plain_(plain), submit_(submit) {}

  ops::Conventions conventions(bool has_floats) override { return plain_.conventions(has_floats); }

  bool describe(nb::handle array, std::string_view name, Argument& described) override {
    // A 0-d tensor may lie on the CPU.
    if (!plain_.describe_layout(array, name, described) || described.view.shape.empty())
      return false;
    described.view.data = placed(array, described.view);
    described.view.device = {DeviceKind::metal, 0};
    return true;
  }

  bool describe_dtype(nb::handle dtype, DType& described) override {
    return plain_.describe_dtype(dtype, described);
  }

  nb::object allocate(View& result, nb::handle like, bool is_twin) override {
    nb::object tensor = plain_.allocate(result, like, is_twin);
    result.data = placed(tensor, result);
    result.device = {DeviceKind::metal, 0};
    return tensor;
  }

  std::optional<Context> context(Device /*device*/) override {
    return Context{.launches = &launches_};
  }

  void submit() override {
    nb::list listed;
    for (metal::Launch& launch : launches_) listed.append(std::move(launch));
    submit_(listed, tensors_);
  }

 private:
  // On mps, a tensor's pointer is that of its MTLBuffer object, plus its offset.
  void* placed(nb::handle tensor, const ConstView& view) {
    static const Name storage_offset("storage_offset");
    const int64_t offset = nb::cast<int64_t>(storage_offset.call(tensor)) * size_of(view.dtype);
    const auto buffer = reinterpret_cast<std::uintptr_t>(view.data) - offset;
    const auto number = static_cast<int>(std::ranges::find(buffers_, buffer) - buffers_.begin());
    if (number == std::ssize(buffers_)) buffers_.push_back(buffer);
    void* address = metal::address_of({number, offset});
    tensors_[nb::int_(reinterpret_cast<std::uintptr_t>(address))] = tensor;
    return address;
  }

  PlainTensors& plain_;
  nb::handle submit_;
  std::vector<std::uintptr_t> buffers_;
  nb::dict tensors_;
  std::vector<metal::Launch> launches_;
};

}  // namespace

void add_tensors(nb::module_& module) {
  // It lasts as long as the process, like PyTorch's registrations.
  static PlainTensors* plain = nullptr;
  module.def("know_tensors", [](const nb::module_& torch, const nb::tuple& observers,
                                const nb::object& dual_level, const nb::dict& recorders) {
    plain = new PlainTensors(torch, observers, dual_level, recorders);
  });
  module.def("on_tensors", [](nb::handle name, const nb::tuple& arguments) -> nb::object {
    return plain == nullptr ? nb::not_implemented() : plain->eager(name, arguments);
  });
  module.def(
      "below_autograd",
      [](nb::handle name, const nb::tuple& arguments, nb::handle out) {
        return plain->run(name, arguments, out);
      },
      "name"_a, "arguments"_a, "out"_a = nb::none());
  module.def("on_metal", [](nb::handle name, const nb::tuple& arguments, nb::handle submit) {
    MetalTensors tensors(*plain, submit);
    return python::call(python::operator_named(name), tensors, arguments, nb::none(), nb::none());
  });
  module.def("split_tensors", [](const nb::tuple& arguments) { return plain->split(arguments); });
  module.def("join_tensors", [](const nb::tuple& tensors, const nb::list& others) {
    nb::list all;
    for (std::size_t i = 0; i < others.size(); ++i)
      all.append(tensors[i].is_none() ? nb::object(others[i]) : nb::object(tensors[i]));
    return nb::tuple(all);
  });
}

}  // namespace plica::torch
