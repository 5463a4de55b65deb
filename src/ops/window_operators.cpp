// The window operators, in the terms of operators.h.
#include "ops/checks.h"
#include "ops/moving_operator.h"
#include "ops/reduction.h"
#include "plan/dtype.h"
#include "plica/filter.h"
#include "plica/tiles.h"

namespace plica::ops {
namespace {

using enum Takes;

Parameters joined(std::initializer_list<Parameters> parts) {
  Parameters all;
  for (const Parameters& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

template <class Enum>
Enum member(std::string_view name, int64_t value, Enum last) {
  if (value < 0 || value > static_cast<int>(last))
    refuse(name, " is ", value, "; expected 0 to ", static_cast<int>(last));
  return static_cast<Enum>(value);
}

// The lists start at `first`. The integers are the mode, the layout and then, at `edge`, that rule.
Window window_of(const Call& call, int first, std::optional<int> edge = {}) {
  const Dims* lists = &call.lists[first];
  Window window = {lists[0],
                   lists[1],
                   lists[2],
                   lists[3],
                   lists[4],
                   member("padding_mode", call.integers[0], PaddingMode::circular),
                   call.integers[1] != 0 ? WindowLayout::patches : WindowLayout::columns};
  if (edge) window.edge = member("edge", call.integers[*edge], Edge::pad);
  if (call.axes && call.axes->size() == 1) window.channel_axis = (*call.axes)[0];
  return window;
}

// The flags for a mean and for squares are at `mean` and after it.
Reduction reduction_of(const Call& call, int mean) {
  return {call.integers[mean + 1] != 0 ? Reduce::least_squares
          : call.integers[mean] != 0   ? Reduce::mean
                                       : Reduce::sum,
          call.present[1] ? std::optional(input(call, 1)) : std::nullopt, call.dtype};
}

std::optional<DType> weight_conversion(const Call& call, int array) {
  if (array != 1) return {};
  check_real("weight", input(call, 1));
  return weight_dtype(input(call).dtype, call.dtype.value_or(input(call).dtype));
}

// Both arrays get the dtype of their product, or a floating one.
std::optional<DType> common_conversion(const Call& call, int /*array*/) {
  check_real("x", input(call, 0));
  check_real("weights", input(call, 1));
  const DType a = input(call, 0).dtype;
  const DType b = input(call, 1).dtype;
  if (plan::is_whole(a)) return plan::is_whole(b) ? call.conventions.default_float : b;
  if (plan::is_whole(b) || a == b) return a;
  return a == DType::float64 || b == DType::float64 ? DType::float64 : DType::float32;
}

Framing framing_of(const Call& call) {
  const int64_t length = call.integers[4];
  return Framing(call.integers[0], length == -1 ? std::nullopt : std::optional(length),
                 member("edge", call.integers[3], Edge::pad));
}

// They have no derivatives, and `_add_windows` changes `sums`, so only map_tiles may call them.
void add_tile_operators(const Parameters& window, const Parameters& options,
                        std::vector<Operator>& all) {
  const std::size_t first = all.size();
  all.push_back(moving_bits(moving(
      "_take_windows",
      joined({{{"x", array}}, window, options, {{"first", size}, {"count", size}}}), {},
      [](const Call& call) {
        return take_windows_shape(input(call), window_of(call, 0, 2), call.integers[3],
                                  call.integers[4]);
      },
      [](const Call& call, const View& out, const Context& context) {
        take_windows(input(call), window_of(call, 0, 2), call.integers[3], out, context);
      })));
  const Parameters blend =
      joined({{{"fn's result", array}, {"shape", sizes}}, window, options, {{"dtype", dtype}}});
  all.push_back({"_window_sums", blend, blend.size(),
                 [](const Operator& /*self*/, const Call& call, Results& results) {
                   const DType tiles = input(call).dtype;
                   const DType out = call.dtype.value_or(tiles);
                   const int64_t count =
                       window_sums_size(tiles, window_of(call, 1, 2), call.lists[0], out);
                   results.each.push_back({{count}, {1}, weight_dtype(tiles, out), true});
                 },
                 [](const Operator&, const Call&, Outputs, const Context&) {}});
  const Parameters arrays = {{"weight", optional_array}, {"sums", array}, {"x", optional_array}};
  all.push_back(moving(
      "_add_windows", joined({blend, {{"first", size}}, arrays}), {},
      [](const Call& call) { return call.lists[0]; },
      [](const Call& call, const View& out, const Context& context) {
        if (call.present[3] && input(call, 3).device == out.device)
          check_placement("x", input(call, 3), out, InPlace::refused);
        const ConstView& sums = input(call, 2);
        add_windows(
            input(call), window_of(call, 1, 2), call.integers[3],
            {Reduce::mean, call.present[1] ? std::optional(input(call, 1)) : std::nullopt}, out,
            View(const_cast<void*>(sums.data), sums.dtype, sums.shape, sums.strides, sums.device),
            context);
      }));
  for (std::size_t i = first; i < all.size(); ++i) all[i].is_internal = true;
}

void add_filter_operators(const Parameters& window, std::vector<Operator>& all) {
  const std::size_t first = all.size();
  all.push_back(moving(
      "local_filter", joined({{{"x", array}, {"weights", array}}, window}), {},
      [](const Call& call) {
        return local_filter_shape(input(call), input(call, 1), window_of(call, 0));
      },
      [](const Call& call, const View& out, const Context& context) {
        local_filter(input(call), input(call, 1), window_of(call, 0), out, context);
      }));
  const auto given_shape = [](const Call& call) {
    check_shape("shape", call.lists[5], input(call).dtype);
    return call.lists[5];
  };
  all.push_back(moving(
      "_local_filter_x",
      joined({{{"grad", array}, {"weights", array}}, window, {{"shape", sizes}}}), {}, given_shape,
      [](const Call& call, const View& out, const Context& context) {
        local_filter_x_gradient(input(call), input(call, 1), window_of(call, 0), out, context);
      }));
  all.push_back(moving("_local_filter_weights",
                       joined({{{"grad", array}, {"x", array}}, window, {{"shape", sizes}}}), {},
                       given_shape, [](const Call& call, const View& out, const Context& context) {
                         local_filter_weights_gradient(input(call), input(call, 1),
                                                       window_of(call, 0), out, context);
                       }));
  for (std::size_t i = first; i < all.size(); ++i) all[i].conversion = common_conversion;
}

}  // namespace

void add_window_operators(std::vector<Operator>& all) {
  const Parameters geometry = {{"kernel_size", sizes},   {"dilation", sizes},
                               {"padding", sizes},       {"stride", sizes},
                               {"padding_after", sizes}, {"padding_mode", integer}};
  const Parameters window = joined({geometry, {{"patches", flag}}});
  const Parameters options = {{"edge", choice}, {"channel_axis", axes}};
  const Parameters reduction = {{"mean", flag}, {"weight", optional_array}};
  const Parameters sum_options = {{"squares", flag}, {"dtype", dtype}};
  all.push_back(moving_bits(moving(
      "unfold", joined({{{"x", array}}, window}), options,
      [](const Call& call) { return unfold_shape(input(call), window_of(call, 0, 2)); },
      [](const Call& call, const View& out, const Context& context) {
        unfold(input(call), window_of(call, 0, 2), out, context);
      })));
  all.push_back(moving(
      "fold", joined({{{"cols", array}, {"output_size", sizes}}, window, reduction}),
      joined({sum_options, options}),
      [](const Call& call) {
        return fold_shape(input(call), call.lists[0], window_of(call, 1, 4), reduction_of(call, 2));
      },
      [](const Call& call, const View& out, const Context& context) {
        fold(input(call), call.lists[0], window_of(call, 1, 4), reduction_of(call, 2), out,
             context);
      }));
  all.back().conversion = weight_conversion;
  all.push_back(moving(
      "overlap_add", joined({{{"frames", array}, {"step", size}}, reduction}),
      joined({sum_options, {{"edge", choice}, {"length", size}}}),
      [](const Call& call) {
        return overlap_add_shape(input(call), framing_of(call), reduction_of(call, 1));
      },
      [](const Call& call, const View& out, const Context& context) {
        overlap_add(input(call), framing_of(call), reduction_of(call, 1), out, context);
      }));
  all.back().conversion = weight_conversion;
  all.push_back(moving(
      "unfold_backward",
      {{"grad", array}, {"input_sizes", sizes}, {"dim", integer}, {"size", size}, {"step", size}},
      {{"dtype", dtype}},
      [](const Call& call) {
        const Dims shape = unfold_backward_shape(input(call), call.lists[0], call.integers[0],
                                                 call.integers[1], call.integers[2]);
        check_shape("the result", shape,
                    check_reduction("grad", input(call), {}, {.dtype = call.dtype}));
        return shape;
      },
      [](const Call& call, const View& out, const Context& context) {
        unfold_backward(input(call), call.lists[0], call.integers[0], call.integers[1],
                        call.integers[2], out, context);
      }));
  add_tile_operators(window, options, all);
  add_filter_operators(geometry, all);
}

}  // namespace plica::ops
