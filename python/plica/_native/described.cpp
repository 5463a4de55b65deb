#include "_native/described.h"

#include "_native/module.h"

#include <cstdint>

#include "_native/call.h"
#include "_native/mapped_files.h"
#include "core/overlap.h"
#include "torch/_native/abi.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace plica::python {
namespace {

class Described final : public Library {
 public:
  explicit Described(nb::handle library) : library_(library) {}

  ops::Conventions conventions(bool /*has_floats*/) override {
    return {nb::cast<DType>(library_.attr("default_float")),
            nb::cast<bool>(library_.attr("scalars_defer")),
            nb::cast<bool>(library_.attr("counts_in_floats"))};
  }

  bool describe(nb::handle array, std::string_view name, Argument& described) override {
    described =
        nb::cast<Argument&>(library_.attr("view")(nb::str(name.data(), name.size()), array));
    return true;
  }

  bool describe_dtype(nb::handle dtype, DType& described) override {
    described = nb::cast<DType>(library_.attr("element_type")("dtype", dtype));
    return true;
  }

  bool may_map_a_file(nb::handle array) override {
    return nb::cast<bool>(library_.attr("may_map_a_file")(array));
  }

  nb::object convert(nb::handle array, DType dtype) override {
    return library_.attr("convert")(array, dtype);
  }

  Fill encode(nb::handle fill, nb::handle like) override {
    const auto bytes = nb::cast<nb::bytes>(library_.attr("encode")(fill, like));
    Fill encoded;
    std::memcpy(encoded.bytes.data(), bytes.data(), std::min(bytes.size(), encoded.bytes.size()));
    return encoded;
  }

  nb::object allocate(View& result, nb::handle like, bool /*is_twin*/) override {
    nb::object array = library_.attr("empty")(tuple_of(result.shape), tuple_of(result.strides),
                                              result.dtype, like);
    Argument described;
    describe(array, "out", described);
    result.data = const_cast<void*>(described.view.data);
    result.device = described.view.device;
    return array;
  }

  std::optional<Context> context(Device device) override {
    if (!nb::cast<bool>(library_.attr("has_values"))) return {};
    Context context = {.launches = &launches_};
    if (nb::cast<bool>(library_.attr("uses_torch_threads")))
      context.parallel_for = torch::parallel_for;
    if (device.kind == DeviceKind::cuda)
      context.stream =
          reinterpret_cast<void*>(nb::cast<std::uintptr_t>(library_.attr("stream")(device.index)));
    return context;
  }

  void submit() override {
    if (launches_.empty()) return;
    nb::list listed;
    for (metal::Launch& launch : launches_) listed.append(std::move(launch));
    library_.attr("submit")(listed);
  }

 private:
  nb::handle library_;
  std::vector<metal::Launch> launches_;
};

const void* at(std::uintptr_t address) { return reinterpret_cast<const void*>(address); }

}  // namespace

std::unique_ptr<Library> described_library(nb::handle library) {
  return std::make_unique<Described>(library);
}

void add_described(nb::module_& module) {
  nb::class_<Argument>(module, "View")
      .def("__init__",
           [](Argument* self, std::uintptr_t address, DType dtype, nb::handle shape,
              nb::handle strides, DeviceKind kind, int index) {
             ConstView view(at(address), dtype, Dims(), Dims(), {kind, index});
             read_list(shape, "an array", view.shape);
             read_list(strides, "an array", view.strides);
             new (self) Argument(view);
           })
      .def_static("sparse", [](int64_t cols, const Argument& row_starts, const Argument& columns,
                               const Argument& values) {
        const ConstView& stored = values.view;
        const SparseIndex index = {row_starts.view.data, columns.view.data, row_starts.view.dtype,
                                   columns.view.dtype,
                                   std::min(stored.shape[0], columns.view.shape[0])};
        return Argument(stored.data, stored.dtype, row_starts.view.shape[0] - 1, cols, index,
                        stored.device);
      });
  // For views of the CPU's memory that are not empty.
  module.def("overlap_in_a_file", [](const Argument& in, const Argument& given) {
    const ConstView& out = given.view;
    const std::optional<MappedAlias> alias = alias_of(in.view, out);
    return alias && plan::overlap(alias->view, View(const_cast<void*>(out.data), out.dtype,
                                                    out.shape, out.strides));
  });
  module.def(
      "call",
      [](nb::handle library, nb::handle name, const nb::tuple& arguments, nb::handle out,
         nb::handle like) {
        Described described(library);
        return call(operator_named(name), described, arguments, out, like);
      },
      "library"_a, "name"_a, "arguments"_a, "out"_a = nb::none(), "like"_a = nb::none());
}

}  // namespace plica::python
