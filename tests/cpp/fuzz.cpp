// Any shapes, strides and geometry give a refusal, or a plan that stays inside its arrays.
// tools/sanitize.sh builds this with libFuzzer and the address sanitizer.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <deque>
#include <limits>
#include <span>
#include <vector>

#include "formula/catalogue.h"
#include "plica/plica.h"

namespace {

using plica::Dims;
using plica::DType;
using plica::View;
using std::int64_t;

struct TooLarge : std::exception {};

class Draw {
 public:
  Draw(const std::uint8_t* data, std::size_t size) : data_(data, size), on_gpu_(below(4) == 0) {}

  // For Metal arrays, the work is planned as for any GPU, and only listed.
  plica::Context context(std::size_t workspace = 0) {
    plica::Context made = {.launches = &launches_};
    if (workspace > 0)
      made.workspace = {static_cast<std::byte*>(plica::metal::address_of({buffers_++, 0})),
                        workspace};
    return made;
  }

  int below(int count) { return used_ < data_.size() ? data_[used_++] % count : 0; }

  // Mostly small, and now and then at an edge of 32 or 64 bits.
  int64_t number() {
    constexpr int64_t kMost = std::numeric_limits<int64_t>::max();
    constexpr std::array<int64_t, 10> kEdges = {
        -1, -7, 0, 70, (1LL << 31) - 1, 1LL << 32, 1LL << 61, 1LL << 62, kMost, -kMost - 1};
    const int pick = below(100);
    return pick < 90 ? 1 + pick % 6 : kEdges[pick - 90];
  }

  int64_t axis() { return below(8) == 7 ? number() : below(6) - 3; }

  Dims numbers(int count) {
    Dims dims;
    while (count-- > 0) dims.push_back(number());
    return dims;
  }

  // An array in memory of exactly its extent, so that the sanitizer sees any step outside.
  View array(const Dims& shape, DType dtype) {
    constexpr int64_t kLargest = 1 << 14;
    Dims strides = shape;
    int64_t step = 1;
    int64_t lowest = 0;
    int64_t extent = 1;
    const bool reversed = below(4) == 0;
    for (std::size_t k = 0; k < shape.size(); ++k) {
      const std::size_t i = reversed ? k : shape.size() - 1 - k;
      if (shape[i] < 0 || shape[i] > kLargest || step > kLargest) throw TooLarge{};
      const int64_t gap = std::array{1, 1, 1, 1, 1, 2, -1, 0}[below(8)];
      const int64_t last = std::max<int64_t>(shape[i] - 1, 0);
      strides[i] = shape[i] == 1 ? number() : step * gap;
      lowest += last * std::min<int64_t>(step * gap, 0);
      extent += last * step * std::abs(gap);
      step *= (last + 1) * std::max<int64_t>(gap, 1);
    }
    if (step > kLargest) throw TooLarge{};
    const int64_t size = plica::size_of(dtype);
    if (on_gpu_) {
      return {plica::metal::address_of({buffers_++, -lowest * size}),
              dtype,
              shape,
              strides,
              {plica::DeviceKind::metal}};
    }
    std::vector<std::byte>& bytes = memory_.emplace_back(extent * size);
    std::ranges::fill(bytes, static_cast<std::byte>(0x3F + below(256)));  // at first, about 1
    return {bytes.data() - lowest * size, dtype, shape, strides};
  }

 private:
  std::span<const std::uint8_t> data_;
  std::size_t used_ = 0;
  bool on_gpu_;
  int buffers_ = 0;
  std::vector<plica::metal::Launch> launches_;
  std::deque<std::vector<std::byte>> memory_;
};

void windows(Draw& draw, DType dtype) {
  const int rank = 1 + draw.below(3);
  const auto padding = [&] { return draw.below(2) == 0 ? Dims{0} : draw.numbers(rank); };
  const plica::Window window = {draw.numbers(rank),
                                draw.below(2) == 0 ? Dims{1} : draw.numbers(rank),
                                padding(),
                                draw.numbers(rank),
                                padding(),
                                static_cast<plica::PaddingMode>(draw.below(4)),
                                static_cast<plica::WindowLayout>(draw.below(2))};
  const View image = draw.array(draw.numbers(rank + 1 + draw.below(2)), dtype);
  const View columns = draw.array(plica::unfold_shape(image, window), dtype);
  plica::Reduction reduction = {static_cast<plica::Reduce>(draw.below(2))};
  if (draw.below(2) == 0) reduction.weight = draw.array(window.kernel_size, DType::float32);
  plica::unfold(image, window, columns, draw.context());
  plica::fold(columns, Dims(image.shape.end() - rank, image.shape.end()), window, reduction, image,
              draw.context());
  const View weights = draw.array(draw.numbers(static_cast<int>(image.shape.size()) + 1), dtype);
  const View filtered = draw.array(plica::local_filter_shape(image, weights, window), dtype);
  plica::local_filter(image, weights, window, filtered, draw.context());
  plica::local_filter_x_gradient(filtered, weights, window, image, draw.context());
  plica::local_filter_weights_gradient(filtered, image, window, weights, draw.context());
}

void others(Draw& draw, DType dtype) {
  const View x = draw.array(draw.numbers(draw.below(4)), dtype);
  const int64_t a = draw.number();
  const int64_t b = draw.number();
  const auto out = [&](const Dims& shape) { return draw.array(shape, dtype); };
  switch (draw.below(5)) {
    case 0:
      return plica::band(x, a, b, {}, draw.below(2) == 0 ? x : out(x.shape), draw.context());
    case 1: {
      const View list = out(plica::triu_pack_shape(x, a));
      plica::triu_pack(x, a, list);
      return plica::triu_unpack(list, x.shape[x.shape.size() - 2], x.shape.back(), a, {}, x);
    }
    case 2: {
      const int64_t offset = draw.number();
      return plica::tril_indices(a, b, offset, out(plica::tril_indices_shape(a, b, offset, dtype)),
                                 draw.context());
    }
    case 3:
      return plica::segsum(x, out(plica::segsum_shape(x)));
    default:
      return plica::overlap_add(x, a, {}, out(plica::overlap_add_shape(x, a)), draw.context());
  }
}

// Any entry of the catalogue, with a sum and a mask or without, and then its gradients.
void functions(Draw& draw, DType dtype) {
  const auto all = plica::plan::catalogue();
  const plica::plan::FunctionFacts& facts = all[draw.below(static_cast<int>(all.size()))];
  const Dims whole = draw.numbers(draw.below(4));
  const auto some_shape = [&] {
    Dims shape = whole;
    for (int64_t& size : shape)
      size = std::array{size, size, size, int64_t{1}, size ^ 1}[draw.below(5)];
    return shape;
  };
  std::vector<plica::Argument> arguments;
  std::vector<std::optional<View>> outputs(facts.arity);
  for (std::optional<View>& output : outputs) {
    const Dims shape = some_shape();
    const bool is_number = draw.below(5) == 4;
    arguments.push_back(is_number ? plica::Argument(static_cast<double>(draw.number()) / 4)
                                  : plica::Argument(draw.array(shape, dtype)));
    if (!is_number && draw.below(3) != 2) output = draw.array(shape, dtype);
  }
  plica::Options options = {.axis = draw.axis(), .order = draw.number()};
  if (draw.below(2) == 1) options.sum_over = Dims{draw.axis()};
  if (draw.below(2) == 1) options.where = draw.array(some_shape(), DType::boolean);
  const View out = draw.array(plica::result_shape(facts.function, arguments, options), dtype);
  const plica::Context context =
      draw.context(plica::workspace_size(facts.function, arguments, options));
  plica::evaluate(facts.function, arguments, options, out, context);
  plica::gradients(facts.function, arguments, options, out, outputs, context);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  Draw draw(data, size);
  const auto dtype = static_cast<DType>(draw.below(static_cast<int>(DType::bytes16) + 1));
  try {
    std::array{windows, others, functions}[draw.below(3)](draw, dtype);
  } catch (const std::invalid_argument&) {
    return 0;
  } catch (const TooLarge&) {
    return 0;
  }
  return 0;
}
