#include "_native/module.h"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>
#include <numpy/dtype_api.h>
#include <numpy/ufuncobject.h>

#include <array>
#include <bit>
#include <cstdint>
#include <deque>
#include <exception>

#include "_native/call.h"
#include "core/dtype.h"
#include "formula/arguments.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace plica::python {
namespace {

constexpr ops::Conventions kConventions = {DType::float64, false};

constexpr std::array<std::pair<int, DType>, 16> kTypes = {{
    {NPY_FLOAT, DType::float32},
    {NPY_DOUBLE, DType::float64},
    {NPY_HALF, DType::float16},
    {NPY_LONG, dtype_of<npy_long>()},
    {NPY_INT, DType::int32},
    {NPY_BOOL, DType::boolean},
    {NPY_BYTE, DType::int8},
    {NPY_SHORT, DType::int16},
    {NPY_LONGLONG, DType::int64},
    {NPY_UBYTE, DType::uint8},
    {NPY_USHORT, DType::uint16},
    {NPY_UINT, DType::uint32},
    {NPY_ULONG, dtype_of<npy_ulong>()},
    {NPY_ULONGLONG, DType::uint64},
    {NPY_CFLOAT, DType::complex64},
    {NPY_CDOUBLE, DType::complex128},
}};

std::optional<DType> dtype_from(int number) {
  for (const auto& [known, dtype] : kTypes) {
    if (known == number) return dtype;
  }
  return {};
}

int number_of(DType dtype) {
  for (const auto& [number, known] : kTypes) {
    if (known == dtype) return number;
  }
  return NPY_NOTYPE;
}

class PlainArrays final : public Library {
 public:
  ops::Conventions conventions(bool /*has_floats*/) override { return kConventions; }

  bool describe(nb::handle array, std::string_view name, Argument& described) override {
    if (!PyArray_CheckExact(array.ptr())) return false;
    auto* numpy = reinterpret_cast<PyArrayObject*>(array.ptr());
    const std::optional<DType> dtype = dtype_from(PyArray_TYPE(numpy));
    if (!dtype || !(name == "out" ? PyArray_ISBEHAVED(numpy) : PyArray_ISBEHAVED_RO(numpy)))
      return false;
    described.kind = Argument::Kind::array;
    ConstView& view = described.view;
    view.data = PyArray_DATA(numpy);
    view.dtype = *dtype;
    const int shift = std::countr_zero(static_cast<unsigned>(PyArray_ITEMSIZE(numpy)));
    for (int i = 0; i < PyArray_NDIM(numpy); ++i) {
      view.shape.push_back(PyArray_DIM(numpy, i));
      view.strides.push_back(PyArray_STRIDE(numpy, i) >> shift);
      if (view.strides.back() << shift != PyArray_STRIDE(numpy, i)) return false;
    }
    return true;
  }

  // A view's base is the array that owns the memory, or the first that is of another type.
  bool may_map_a_file(nb::handle array) override {
    for (PyObject* each = array.ptr(); each != nullptr && PyArray_Check(each);) {
      auto* numpy = reinterpret_cast<PyArrayObject*>(each);
      if (PyArray_CHKFLAGS(numpy, NPY_ARRAY_OWNDATA) != 0) return false;
      each = PyArray_BASE(numpy);
    }
    return true;
  }

  bool describe_dtype(nb::handle /*dtype*/, DType& /*described*/) override { return false; }

  nb::object allocate(View& result, nb::handle /*like*/, bool /*is_twin*/) override {
    const auto rank = static_cast<int>(result.shape.size());
    std::array<npy_intp, kMaxAxes> shape;
    std::array<npy_intp, kMaxAxes> strides;
    for (int i = 0; i < rank; ++i) {
      shape[i] = result.shape[i];
      strides[i] = static_cast<npy_intp>(static_cast<std::uint64_t>(result.strides[i]) *
                                         plan::facts(result.dtype).size);
    }
    PyObject* array = PyArray_New(&PyArray_Type, rank, shape.data(), number_of(result.dtype),
                                  strides.data(), nullptr, 0, 0, nullptr);
    if (array == nullptr) throw nb::python_error();
    result.data = PyArray_DATA(reinterpret_cast<PyArrayObject*>(array));
    return nb::steal(array);
  }

  std::optional<Context> context(Device /*device*/) override { return Context{}; }
};

nb::object on_ndarrays(nb::handle name, const nb::tuple& arguments, nb::handle out) {
  const ops::Operator& op = operator_named(name);
  PlainArrays library;
  nb::object result = call(op, library, arguments, out, nb::none());
  if (!op.entry || !out.is_none() || !PyArray_Check(result.ptr())) return result;
  return nb::steal(PyArray_Return(reinterpret_cast<PyArrayObject*>(result.release().ptr())));
}

// NumPy converts the arguments to the precision of the work, and the library converts the result.
struct Loop {
  const plan::FunctionFacts* facts;
  DType in;
  DType out;
};

constexpr std::array<std::array<DType, 2>, 6> kLoops = {{
    {DType::float16, DType::float16},
    {DType::float32, DType::float32},
    {DType::float64, DType::float64},
    {DType::float32, DType::float16},
    {DType::float64, DType::float16},
    {DType::float64, DType::float32},
}};

bool takes_integer(const plan::FunctionFacts& facts) {
  return facts.takes_order || facts.takes_tail;
}

void run_loop(const Loop& loop, char** data, npy_intp count, const npy_intp* steps) {
  // An order or a tail comes first. Each run of equal ones is a call.
  const int first = takes_integer(*loop.facts) ? 1 : 0;
  const auto order = [&](npy_intp i) {
    return first == 0 ? 0 : *reinterpret_cast<const std::int64_t*>(data[0] + i * steps[0]);
  };
  for (npy_intp begin = 0, end = 0; begin < count; begin = end) {
    end = first == 0 || steps[0] == 0 ? count : begin + 1;
    while (end < count && order(end) == order(begin)) ++end;
    const auto view = [&](int i, DType dtype) {
      return View(data[i] + begin * steps[i], dtype, {end - begin}, {steps[i] / size_of(dtype)});
    };
    const auto arity = static_cast<std::size_t>(loop.facts->arity);
    std::array<Argument, plan::kMostArguments> arguments;
    for (int i = 0; i < loop.facts->arity; ++i) arguments[i] = view(first + i, loop.in);
    evaluate(loop.facts->function, {arguments.data(), arity},
             {.order = order(begin),
              .upper = (order(begin) & math::kUpperTail) != 0,
              .log = (order(begin) & math::kLogTail) != 0},
             view(first + loop.facts->arity, loop.out));
  }
}

// A loop may run without the GIL, and NumPy looks for an error after it.
void loop_function(char** data, const npy_intp* count, const npy_intp* steps,
                   void* which) noexcept {
  try {
    run_loop(*static_cast<const Loop*>(which), data, *count, steps);
  } catch (const std::exception& error) {
    const nb::gil_scoped_acquire gil;
    const bool refused = dynamic_cast<const ArgumentError*>(&error) != nullptr;
    PyErr_SetString(refused ? PyExc_ValueError : PyExc_RuntimeError, error.what());
  }
}

// The class holds its number, but Python's stable ABI hides the field.
int number_of(const PyArray_DTypeMeta* type) {
  for (int number = 0; number <= NPY_HALF; ++number) {
    const auto dtype = nb::steal(reinterpret_cast<PyObject*>(PyArray_DescrFromType(number)));
    if (dtype.type().ptr() == reinterpret_cast<const PyObject*>(type)) return number;
  }
  return NPY_NOTYPE;
}

PyArray_DTypeMeta* class_of(DType dtype) {
  const nb::object descriptor =
      nb::steal(reinterpret_cast<PyObject*>(PyArray_DescrFromType(number_of(dtype))));
  return reinterpret_cast<PyArray_DTypeMeta*>(Py_NewRef(descriptor.type().ptr()));
}

// Picks a loop by the library's own rules. It cannot see a Python float, and takes it for a double.
int promote(PyObject* ufunc, PyArray_DTypeMeta* const given[], PyArray_DTypeMeta* const signature[],
            PyArray_DTypeMeta* chosen[]) {
  const auto* self = reinterpret_cast<PyUFuncObject*>(ufunc);
  const plan::FunctionFacts& facts = *static_cast<const Loop*>(self->data[0])->facts;
  const int first = self->nin - facts.arity;
  std::array<Argument, plan::kMostArguments> storage;
  const std::span arguments(storage.data(), facts.arity);
  for (int i = 0; i < facts.arity; ++i) {
    const PyArray_DTypeMeta* type = given[first + i];
    if (type == &PyArray_PyFloatDType || type == &PyArray_PyLongDType) continue;
    // NumPy refuses the cast of a type that is not a real number.
    const DType dtype =
        type == nullptr ? DType::float64 : dtype_from(number_of(type)).value_or(DType::float32);
    arguments[i] = ConstView(nullptr, dtype, Dims(), Dims());
    if (type == &PyArray_LongDoubleDType) {
      PyErr_SetString(PyExc_TypeError,
                      "an argument has dtype longdouble; expected float64 or narrower");
      return -1;
    }
  }
  const DType own = ops::promoted(arguments, kConventions);
  const PyArray_DTypeMeta* asked = signature[self->nin];
  const DType out = asked == nullptr ? own : dtype_from(number_of(asked)).value_or(own);
  const bool would_round = std::ranges::any_of(arguments, [](const Argument& each) {
    return each.kind == Argument::Kind::number || size_of(each.view.dtype) > 4 ||
           (plan::is_whole(each.view.dtype) && size_of(each.view.dtype) == 4);
  });
  DType in = std::max({own, out, would_round ? DType::float64 : DType::float32});
  if (facts.is_polygamma) in = std::max(own, out);
  for (int i = 0; i <= self->nin; ++i)
    chosen[i] = class_of(i < first ? DType::int64 : i < self->nin ? in : out);
  return 0;
}

void add_ufunc(nb::module_& module, const plan::FunctionFacts& facts) {
  // NumPy keeps pointers to these.
  struct Tables {
    std::array<Loop, kLoops.size()> loops;
    std::array<void*, kLoops.size()> data;
    std::array<PyUFuncGenericFunction, kLoops.size()> functions;
    std::vector<char> types;
  };
  static std::deque<Tables> all;
  Tables& tables = all.emplace_back();
  for (std::size_t i = 0; i < kLoops.size(); ++i) {
    const auto [in, out] = kLoops[i];
    tables.data[i] = &(tables.loops[i] = {&facts, in, out});
    tables.functions[i] = loop_function;
    if (takes_integer(facts)) tables.types.push_back(NPY_INT64);
    tables.types.insert(tables.types.end(), facts.arity, static_cast<char>(number_of(in)));
    tables.types.push_back(static_cast<char>(number_of(out)));
  }
  const int inputs = facts.arity + (takes_integer(facts) ? 1 : 0);
  const char* name =
      facts.name.data();  // NOLINT(bugprone-suspicious-stringview-data-usage): it ends a literal
  const nb::object ufunc = nb::steal(
      PyUFunc_FromFuncAndData(tables.functions.data(), tables.data.data(), tables.types.data(),
                              kLoops.size(), inputs, 1, PyUFunc_None, name, nullptr, 0));
  const nb::object anything = nb::make_tuple(nb::none()) * nb::int_(inputs + 1);
  const nb::capsule promoter(reinterpret_cast<void*>(promote), "numpy._ufunc_promoter");
  if (!ufunc.is_valid() || PyUFunc_AddPromoter(ufunc.ptr(), anything.ptr(), promoter.ptr()) < 0)
    throw nb::python_error();
  module.attr(name) = ufunc;
}

}  // namespace

void add_numpy(nb::module_& module) {
  if (PyArray_ImportNumPyAPI() < 0 || PyUFunc_ImportUFuncAPI() < 0) throw nb::python_error();
  module.def("on_ndarrays", on_ndarrays, "name"_a, "arguments"_a, "out"_a.none());
  for (const plan::FunctionFacts& facts : plan::catalogue()) {
    if (!facts.has_axis) add_ufunc(module, facts);
  }
}

}  // namespace plica::python
