// The triangle and window operators, in the terms of operators.h.
#include "ops/checks.h"
#include "ops/operators.h"
#include "plan/dtype.h"
#include "plica/window.h"

namespace plica::ops {
namespace {

using enum Takes;
using Parameters = std::vector<Parameter>;

const ConstView& input(const Call& call) { return call.arrays[0].view; }

// Shape takes the call, and Run the call, the output and the context.
template <class Shape, class Run>
Operator linear(const char* name, const Parameters& parameters, bool moves_bits, Shape, Run) {
  return {name,
          parameters,
          parameters.size(),
          [](const Operator& /*self*/, const Call& call, Results& results) {
            const Dims shape = Shape()(call);
            const DType dtype =
                call.present[0] ? input(call).dtype : call.dtype.value_or(DType::int64);
            results.each.push_back({shape, contiguous_strides(shape), dtype, true});
          },
          [](const Operator& /*self*/, const Call& call, Outputs outputs, const Context& context) {
            Run()(call, outputs.views[0].value(), context);
          },
          nullptr,
          moves_bits};
}

Dims same_shape(const Call& call) { return triangle_shape(input(call)); }

using Masking = void (*)(const ConstView&, int64_t, const View&, const Context&);

template <Masking Mask, auto PackShape, auto Pack, auto UnpackShape, auto Unpack, auto IndicesShape,
          auto Indices>
void add_triangle(const std::string& name, std::vector<Operator>& all) {
  const Parameters plain = {{"x", array}, {"diagonal", size}};
  all.push_back(linear(
      name.c_str(), plain, true, [](const Call& call) { return same_shape(call); },
      [](const Call& call, const View& out, const Context& context) {
        Mask(input(call), call.integers[0], out, context);
      }));
  all.push_back(linear((name + "_pack").c_str(), plain, true,
                       [](const Call& call) { return PackShape(input(call), call.integers[0]); },
                       [](const Call& call, const View& out, const Context& context) {
                         Pack(input(call), call.integers[0], out, context);
                       }));
  all.push_back(linear(
      (name + "_unpack").c_str(),
      {{"v", array}, {"rows", size}, {"cols", size}, {"diagonal", size}, {"fill", fill}}, true,
      [](const Call& call) {
        return UnpackShape(input(call), call.integers[0], call.integers[1], call.integers[2]);
      },
      [](const Call& call, const View& out, const Context& context) {
        Unpack(input(call), call.integers[0], call.integers[1], call.integers[2], call.fill, out,
               context);
      }));
  all.push_back(linear((name + "_indices").c_str(),
                       {{"rows", size}, {"cols", size}, {"offset", size}, {"dtype", dtype}}, false,
                       [](const Call& call) {
                         return IndicesShape(call.integers[0], call.integers[1], call.integers[2],
                                             call.dtype.value_or(DType::int64));
                       },
                       [](const Call& call, const View& out, const Context& context) {
                         Indices(call.integers[0], call.integers[1], call.integers[2], out,
                                 context);
                       }));
  --all.back().required;
}

void add_triangles(std::vector<Operator>& all) {
  add_triangle<triu, triu_pack_shape, triu_pack, triu_unpack_shape, triu_unpack, triu_indices_shape,
               triu_indices>("triu", all);
  add_triangle<tril, tril_pack_shape, tril_pack, tril_unpack_shape, tril_unpack, tril_indices_shape,
               tril_indices>("tril", all);
  all.push_back(linear(
      "band", {{"x", array}, {"lower", size}, {"upper", size}, {"fill", fill}}, true,
      [](const Call& call) { return same_shape(call); },
      [](const Call& call, const View& out, const Context& context) {
        band(input(call), call.integers[0], call.integers[1], call.fill, out, context);
      }));
  all.push_back(linear(
      "segsum", {{"x", array}}, false, [](const Call& call) { return segsum_shape(input(call)); },
      [](const Call& call, const View& out, const Context& context) {
        segsum(input(call), out, context);
      }));
  all.back().conversion = [](const Call& call, int /*array*/) -> std::optional<DType> {
    if (plan::facts(input(call).dtype).kind > plan::Kind::integer) return {};
    return call.conventions.default_float;
  };
}

// Its lists start at `first`.
Window window_of(const Call& call, int first) {
  const int64_t mode = call.integers[0];
  if (mode < 0 || mode > static_cast<int>(PaddingMode::circular))
    refuse("padding_mode is ", mode, "; expected a member of PaddingMode");
  const Dims* lists = &call.lists[first];
  return {lists[0],
          lists[1],
          lists[2],
          lists[3],
          lists[4],
          static_cast<PaddingMode>(mode),
          call.integers[1] != 0 ? WindowLayout::patches : WindowLayout::columns};
}

Reduction reduction_of(const Call& call, int mean) {
  return {call.integers[mean] != 0 ? Reduce::mean : Reduce::sum,
          call.present[1] ? std::optional(call.arrays[1].view) : std::nullopt};
}

std::optional<DType> weight_conversion(const Call& call, int array) {
  if (array == 0) return {};
  check_real("weight", call.arrays[1].view);
  const DType dtype = input(call).dtype;
  return dtype == DType::float64 || dtype == DType::complex128 ? DType::float64 : DType::float32;
}

Parameters joined(std::initializer_list<Parameters> parts) {
  Parameters all;
  for (const Parameters& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

void add_windows(std::vector<Operator>& all) {
  const Parameters window = {
      {"kernel_size", sizes},   {"dilation", sizes},       {"padding", sizes}, {"stride", sizes},
      {"padding_after", sizes}, {"padding_mode", integer}, {"patches", flag}};
  const Parameters reduction = {{"mean", flag}, {"weight", optional_array}};
  all.push_back(linear(
      "unfold", joined({{{"x", array}}, window}), true,
      [](const Call& call) { return unfold_shape(input(call), window_of(call, 0)); },
      [](const Call& call, const View& out, const Context& context) {
        unfold(input(call), window_of(call, 0), out, context);
      }));
  all.push_back(linear(
      "fold", joined({{{"cols", array}, {"output_size", sizes}}, window, reduction}), false,
      [](const Call& call) {
        return fold_shape(input(call), call.lists[0], window_of(call, 1), reduction_of(call, 2));
      },
      [](const Call& call, const View& out, const Context& context) {
        fold(input(call), call.lists[0], window_of(call, 1), reduction_of(call, 2), out, context);
      }));
  all.back().conversion = weight_conversion;
  all.push_back(linear(
      "overlap_add", joined({{{"frames", array}, {"step", size}}, reduction}), false,
      [](const Call& call) {
        return overlap_add_shape(input(call), call.integers[0], reduction_of(call, 1));
      },
      [](const Call& call, const View& out, const Context& context) {
        overlap_add(input(call), call.integers[0], reduction_of(call, 1), out, context);
      }));
  all.back().conversion = weight_conversion;
  all.push_back(linear(
      "unfold_backward",
      {{"grad", array}, {"input_sizes", sizes}, {"dim", integer}, {"size", size}, {"step", size}},
      false,
      [](const Call& call) {
        return unfold_backward_shape(input(call), call.lists[0], call.integers[0], call.integers[1],
                                     call.integers[2]);
      },
      [](const Call& call, const View& out, const Context& context) {
        unfold_backward(input(call), call.lists[0], call.integers[0], call.integers[1],
                        call.integers[2], out, context);
      }));
}

}  // namespace

std::vector<Operator> linear_operators() {
  std::vector<Operator> all;
  add_triangles(all);
  add_windows(all);
  return all;
}

}  // namespace plica::ops
