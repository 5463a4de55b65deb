// The triangle operators, in the terms of operators.h.
#include "ops/moving_operator.h"
#include "plan/dtype.h"

namespace plica::ops {
namespace {

using enum Takes;

Dims same_shape(const Call& call) { return triangle_shape(input(call)); }

using Masking = void (*)(const ConstView&, int64_t, const View&, const Context&);

template <Masking Mask, auto PackShape, auto Pack, auto UnpackShape, auto Unpack, auto IndicesShape,
          auto Indices>
void add_triangle(const std::string& name, std::vector<Operator>& all) {
  const Parameters plain = {{"x", array}, {"diagonal", size}};
  all.push_back(moving_bits(moving(
      name, plain, {}, [](const Call& call) { return same_shape(call); },
      [](const Call& call, const View& out, const Context& context) {
        Mask(input(call), call.integers[0], out, context);
      })));
  all.push_back(moving_bits(moving(
      name + "_pack", plain, {},
      [](const Call& call) { return PackShape(input(call), call.integers[0]); },
      [](const Call& call, const View& out, const Context& context) {
        Pack(input(call), call.integers[0], out, context);
      })));
  all.push_back(moving_bits(moving(
      name + "_unpack",
      {{"v", array}, {"rows", size}, {"cols", size}, {"diagonal", size}, {"fill", fill}}, {},
      [](const Call& call) {
        return UnpackShape(input(call), call.integers[0], call.integers[1], call.integers[2]);
      },
      [](const Call& call, const View& out, const Context& context) {
        Unpack(input(call), call.integers[0], call.integers[1], call.integers[2], call.fill, out,
               context);
      })));
  all.push_back(moving(
      name + "_indices", {{"rows", size}, {"cols", size}, {"offset", size}}, {{"dtype", dtype}},
      [](const Call& call) {
        return IndicesShape(call.integers[0], call.integers[1], call.integers[2],
                            call.dtype.value_or(DType::int64));
      },
      [](const Call& call, const View& out, const Context& context) {
        Indices(call.integers[0], call.integers[1], call.integers[2], out, context);
      }));
}

}  // namespace

void add_triangle_operators(std::vector<Operator>& all) {
  add_triangle<triu, triu_pack_shape, triu_pack, triu_unpack_shape, triu_unpack, triu_indices_shape,
               triu_indices>("triu", all);
  add_triangle<tril, tril_pack_shape, tril_pack, tril_unpack_shape, tril_unpack, tril_indices_shape,
               tril_indices>("tril", all);
  all.push_back(moving_bits(moving(
      "band", {{"x", array}, {"lower", size}, {"upper", size}, {"fill", fill}}, {},
      [](const Call& call) { return same_shape(call); },
      [](const Call& call, const View& out, const Context& context) {
        band(input(call), call.integers[0], call.integers[1], call.fill, out, context);
      })));
  all.push_back(moving(
      "segsum", {{"x", array}}, {}, [](const Call& call) { return segsum_shape(input(call)); },
      [](const Call& call, const View& out, const Context& context) {
        segsum(input(call), out, context);
      }));
  all.back().conversion = [](const Call& call, int /*array*/) -> std::optional<DType> {
    if (!plan::is_whole(input(call).dtype)) return {};
    return call.conventions.default_float;
  };
  all.push_back(
      {"_segsum_backward",
       {{"grad", array}},
       1,
       [](const Operator& /*self*/, const Call& call, Results& results) {
         const Dims shape = segsum_backward_shape(input(call));
         results.each.push_back({shape, contiguous_strides(shape), input(call).dtype, true});
         results.workspace = segsum_backward_workspace(input(call));
       },
       [](const Operator& /*self*/, const Call& call, Outputs outputs, const Context& context) {
         segsum_backward(input(call), outputs.first(), context);
       }});
}

}  // namespace plica::ops
