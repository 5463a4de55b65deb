// A range of windows is cut into strips, each of neighbours along the last axis.
#include "plica/tiles.h"

#include "core/checks.h"
#include "core/dtype.h"
#include "runtime/run.h"
#include "window/fields.h"
#include "window/geometry.h"
#include "window/reduction.h"
#include "window/tiles/plan.h"

namespace plica {
namespace {

using ops::Geometry;
using ops::refuse;
using plan::WindowAxis;

class Tiling {
 public:
  Tiling(std::string_view name, const Dims& image_shape, const Window& given)
      : window_(given), geometry_(ops::check_image(name, image_shape, given)) {
    window_.layout = WindowLayout::patches;
    const std::size_t rank = geometry_.axes.size();
    const bool has_batch = image_shape.size() == rank + 2;
    channels_ = geometry_.channels_last ? image_shape.back() : image_shape[has_batch ? 1 : 0];
    if (__builtin_mul_overflow(has_batch ? image_shape[0] : 1, geometry_.windows, &count_))
      refuse(name, " has shape ", image_shape, "; expected a count of windows that fits in int64");
  }

  [[nodiscard]] int64_t count() const { return count_; }
  [[nodiscard]] const Geometry& geometry() const { return geometry_; }
  [[nodiscard]] int64_t channels() const { return channels_; }

  [[nodiscard]] Dims tiles_shape(int64_t first, int64_t count) const {
    if (first < 0 || count < 0 || first > count_ - count)
      refuse(count, " windows from ", first, " are asked for; expected some of the ", count_);
    Dims shape = {count};
    if (!geometry_.channels_last) shape.push_back(channels_);
    for (const int64_t size : window_.kernel_size) shape.push_back(size);
    if (geometry_.channels_last) shape.push_back(channels_);
    return shape;
  }

  // One image's plan. Its only planes are the channels, and it has no steps between windows.
  [[nodiscard]] plan::Windows lay_out(ConstView image, ConstView tiles) const {
    if (image.shape.size() == geometry_.axes.size() + 2) {
      image.shape = Dims(image.shape.begin() + 1, image.shape.end());
      image.strides = Dims(image.strides.begin() + 1, image.strides.end());
    }
    tiles.shape[0] = 0;
    return ops::lay_out(geometry_, window_, image, tiles);
  }

  // Calls visit(image, the windows along depth, rows and columns, the first one's tile).
  template <class Visit>
  void for_each_strip(const plan::Windows& windows, Range all, int64_t longest,
                      const Visit& visit) const {
    for (int64_t next = all.begin; next < all.end;) {
      int64_t number = next;
      const int64_t x = take_digit(number, windows.cols.windows);
      const int64_t y = take_digit(number, windows.rows.windows);
      const int64_t z = take_digit(number, windows.depth.windows);
      const int64_t count = std::min({longest, windows.cols.windows - x, all.end - next});
      visit(number, std::array<Range, 3>{{{z, z + 1}, {y, y + 1}, {x, x + count}}},
            next - all.begin);
      next += count;
    }
  }

 private:
  Window window_;
  Geometry geometry_;
  int64_t channels_;
  int64_t count_ = 0;
};

template <class Void>
Void* advanced(const BasicView<Void>& view, int64_t elements) {
  using Byte = std::conditional_t<std::is_const_v<Void>, const std::byte, std::byte>;
  return static_cast<Byte*>(view.data) + elements * size_of(view.dtype);
}

int64_t image_stride(const ConstView& image, const Window& window) {
  const bool has_batch = image.shape.size() == window.kernel_size.size() + 2;
  return has_batch && !ops::is_empty(image.shape) ? image.strides[0] : 0;
}

// A complex array's real parts, or its imaginary ones.
template <class Void>
BasicView<Void> part_of(BasicView<Void> view, int part) {
  if (plan::facts(view.dtype).kind != plan::Kind::complex) return view;
  view.dtype = plan::real_part(view.dtype);
  view.data = advanced(view, part);
  for (int64_t& stride : view.strides) stride *= 2;
  return view;
}

int parts_of(DType dtype) { return plan::facts(dtype).kind == plan::Kind::complex ? 2 : 1; }

// The sums lie as a contiguous image would, but along its first axis they go round.
void lay_out_sums(plan::Blend& blend, const Geometry& geometry) {
  int64_t stride = geometry.channels_last ? blend.channels.size : 1;
  for (std::size_t back = 0; back < geometry.axes.size(); ++back) {
    plan::BlendAxis& axis = blend.axes[2 - back];
    if (back + 1 == geometry.axes.size()) axis.ring = std::min(axis.ring, axis.windows.kernel);
    axis.sums_stride = stride;
    stride *= axis.ring;
  }
  blend.sums_channel = geometry.channels_last ? 1 : stride;
}

}  // namespace

int64_t window_count(const Dims& image_shape, const Window& window) {
  return Tiling("x", image_shape, window).count();
}

Dims take_windows_shape(const ConstView& x, const Window& window, int64_t first, int64_t count) {
  ops::check_view("x", x);
  Dims shape = Tiling("x", x.shape, window).tiles_shape(first, count);
  ops::check_shape("the result", shape, x.dtype);
  return shape;
}

void take_windows(const ConstView& x, const Window& window, int64_t first, const View& out,
                  const Context& context) {
  const ops::ProfilerRange profiled("plica::take_windows");
  ops::check_view("x", x);
  const Tiling tiling("x", x.shape, window);
  const int64_t count = out.shape.empty() ? 0 : out.shape[0];
  if (!ops::check_result("x", x, out, tiling.tiles_shape(first, count))) return;
  plan::Windows all = tiling.lay_out(x, out);
  all.cols.window_stride = out.strides[0];
  const auto take = [&](int64_t image, const std::array<Range, 3>& strip, int64_t tile) {
    plan::Windows some = all;
    int64_t offset = image * image_stride(x, window);
    const std::array axes = {&some.depth, &some.rows, &some.cols};
    for (int i = 0; i < 3; ++i) {
      WindowAxis& axis = *axes[i] = plan::simplified(axes[i]->some(strip[i]));
      if (axis.meets_padding()) continue;
      offset -= axis.padding * axis.image_stride;
      axis.size += axis.overhang() + axis.padding;
      axis.padding = 0;
    }
    some.in = advanced(x, offset);
    some.out = advanced(out, tile * out.strides[0]);
    ops::run_unfold(some, true, x.device, context);
  };
  tiling.for_each_strip(all, {first, first + count}, count, take);
}

int64_t window_sums_size(DType tiles, const Window& window, const Dims& out_shape, DType out) {
  ops::check_shape("out", out_shape, out);
  const Tiling tiling("out", out_shape, window);
  if (plan::facts(out).kind == plan::Kind::opaque || parts_of(out) != parts_of(tiles))
    refuse<DTypeError>("out has dtype ", out, "; expected one that holds the tiles' ", tiles);
  if (plan::real_part(out) == weight_dtype(tiles, out) || ops::is_empty(out_shape)) return 0;
  int64_t size = parts_of(out) * tiling.channels();
  for (const WindowAxis& axis : tiling.geometry().axes)
    size *= &axis == tiling.geometry().axes.data() ? std::min(axis.size, axis.kernel) : axis.size;
  return size;
}

void add_windows(const ConstView& tiles, const Window& window, int64_t first,
                 const Reduction& reduction, const View& out, const std::optional<View>& sums,
                 const Context& context) {
  const ops::ProfilerRange profiled("plica::add_windows");
  ops::check_summable("tiles", tiles);
  const int64_t sums_size = window_sums_size(tiles.dtype, window, out.shape, out.dtype);
  const Tiling tiling("out", out.shape, window);
  if (std::ranges::any_of(window.dilation, [](int64_t each) { return each != 1; }))
    refuse("dilation is ", window.dilation, "; expected 1, for tiles");
  const int64_t count = tiles.shape.empty() ? 0 : tiles.shape[0];
  if (tiles.shape != tiling.tiles_shape(first, count))
    refuse("tiles has shape ", tiles.shape, "; expected ", tiling.tiles_shape(first, count));
  const DType total = weight_dtype(tiles.dtype, out.dtype);
  ops::check_weight(reduction, window.kernel_size, total);
  ops::check_out(out, out.shape);
  ops::check_placement("tiles", tiles, out, ops::InPlace::refused);
  const View slab = sums.value_or(View(nullptr, total, {0}));
  if (sums_size > 0) {
    if (slab.dtype != total || slab.shape != Dims{sums_size} || slab.strides != Dims{1})
      refuse("sums has shape ", slab.shape, " of ", slab.dtype, "; expected ", sums_size,
             " contiguous elements of ", total);
    ops::check_view("sums", slab);
    ops::check_placement("sums", slab, out, ops::InPlace::refused);
    ops::check_placement("tiles", tiles, slab, ops::InPlace::refused);
  }
  if (ops::is_empty(out.shape) || count == 0) return;

  for (int part = 0; part < parts_of(out.dtype); ++part) {
    const ConstView from = part_of(tiles, part);
    const View to = part_of(out, part);
    plan::Windows all = tiling.lay_out(to, from);
    ops::add_weight(all, reduction, out);
    const plan::Axis channels = all.planes.back();
    const auto axis = [](const WindowAxis& windows) {
      return plan::BlendAxis{windows, {}, windows.size, windows.image_stride};
    };
    plan::Blend blend = {.tiles = nullptr,
                         .out = nullptr,
                         .weight = all.weight,
                         .sums = nullptr,
                         .tile_dtype = from.dtype,
                         .out_dtype = to.dtype,
                         .total = total,
                         .reduce = reduction.reduce,
                         .channels = {channels.size, channels.out_stride, channels.in_stride},
                         .sums_channel = channels.in_stride,
                         .tile_step = from.strides[0],
                         .axes = {axis(all.depth), axis(all.rows), axis(all.cols)}};
    if (sums_size > 0) lay_out_sums(blend, tiling.geometry());
    const auto add = [&](int64_t image, const std::array<Range, 3>& strip, int64_t tile) {
      for (int i = 0; i < 3; ++i) {
        blend.axes[i].strip = strip[i];
        if (blend.axes[i].pixels().empty()) return;
      }
      blend.tiles = advanced(from, tile * from.strides[0]);
      blend.sums = blend.out = advanced(to, image * image_stride(to, window));
      if (sums_size > 0) blend.sums = advanced(slab, part * sums_size / 2);
      ops::run(blend, out.device, context);
    };
    // Along the axis that the sums go round, they hold one window.
    const bool singly = sums_size > 0 && window.kernel_size.size() == 1;
    tiling.for_each_strip(all, {first, first + count}, singly ? 1 : count, add);
  }
}

}  // namespace plica

namespace plica::ops {
namespace {

// These have no derivatives, and AddWindows changes `sums`, so only map_tiles may call them.
struct TakeWindows : Operation, WindowFields {
  static constexpr bool kMovesBits = true;
  static constexpr bool kIsInternal = true;

  Array x;
  int64_t first = 0;
  int64_t count = 0;

  void declare(Fields& fields) override {
    fields.array("x", x);
    declare_layout(fields);
    declare_options(fields);
    fields.size("first", first);
    fields.size("count", count);
  }
  void infer(Results& results) const override {
    results.add_contiguous(take_windows_shape(x, window(), first, count), x.dtype);
  }
  void run(Outputs outputs, const Context& context) const override {
    take_windows(x, window(), first, outputs.first(), context);
  }
};

// It only allocates the `sums` of AddWindows.
struct WindowSums : Operation, WindowFields {
  static constexpr bool kIsInternal = true;

  Array tiles;
  Dims shape;
  std::optional<DType> dtype;

  void declare(Fields& fields) override {
    fields.array("tiles", tiles);
    fields.sizes("shape", shape);
    declare_layout(fields);
    declare_options(fields);
    fields.dtype("dtype", dtype);
  }
  void infer(Results& results) const override {
    const DType out = dtype.value_or(tiles.dtype);
    results.add_contiguous({window_sums_size(tiles.dtype, window(), shape, out)},
                           weight_dtype(tiles.dtype, out));
  }
  void run(Outputs /*outputs*/, const Context& /*context*/) const override {}
};

struct AddWindows : WindowSums {
  int64_t first = 0;
  std::optional<ConstView> weight;
  Array sums;
  std::optional<ConstView> x;  // the image that is still being read

  void declare(Fields& fields) override {
    WindowSums::declare(fields);
    fields.size("first", first);
    fields.optional_array("weight", weight);
    fields.array("sums", sums);
    fields.optional_array("x", x);
  }
  void infer(Results& results) const override {
    results.add_contiguous(shape, dtype.value_or(tiles.dtype));
  }
  void run(Outputs outputs, const Context& context) const override {
    const View& out = outputs.first();
    if (x && x->device == out.device) check_placement("x", *x, out, InPlace::refused);
    add_windows(
        tiles, window(), first, {Reduce::mean, weight}, out,
        View(const_cast<void*>(sums.data), sums.dtype, sums.shape, sums.strides, sums.device),
        context);
  }
};

}  // namespace

void add_tiles(Operators& all) {
  all.push_back(operator_of<TakeWindows>("_take_windows"));
  all.push_back(operator_of<WindowSums>("_window_sums"));
  all.push_back(operator_of<AddWindows>("_add_windows"));
}

}  // namespace plica::ops
