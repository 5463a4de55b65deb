#include "core/strides.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <utility>

namespace plica::plan {
namespace {

using std::int64_t;

// `order` lists the axes from the innermost out.
Dims packed(const Dims& shape, const Dims& order) {
  Dims strides = shape;
  int64_t stride = 1;
  for (const int64_t axis : order) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

bool is_packed(const Dims& shape, const Dims& strides, const Dims& order) {
  int64_t stride = 1;
  for (const int64_t axis : order) {
    if (shape[axis] != 1 && strides[axis] != stride) return false;
    stride *= shape[axis];
  }
  return true;
}

// TensorIterator's order: by rising stride, then rising size. A broadcast axis compares with none.
void sort_as_iterator(const Dims& shape, const Dims& strides, Dims& order) {
  for (std::size_t next = 1; next < order.size(); ++next) {
    std::size_t moving = next;
    for (std::size_t other = next; other-- > 0;) {
      const int64_t a = order[other];
      const int64_t b = order[moving];
      if (strides[a] == 0 || strides[b] == 0) continue;
      if (std::abs(strides[a]) < std::abs(strides[b])) break;
      if (std::abs(strides[a]) > std::abs(strides[b]) || shape[a] > shape[b])
        std::swap(order[other], order[std::exchange(moving, other)]);
    }
  }
}

}  // namespace

Dims elementwise_strides(const Dims& shape, const Dims& strides) {
  Dims order = shape;
  for (std::size_t i = 0; i < order.size(); ++i)
    order[i] = static_cast<int64_t>(order.size() - 1 - i);
  if (std::ranges::find(shape, 0) != shape.end() || is_packed(shape, strides, order)) {
    return contiguous_strides(shape);
  }
  const Dims channels_last = {1, 3, 2, 0};
  if (shape.size() == 4 && is_packed(shape, strides, channels_last))
    return packed(shape, channels_last);

  Dims by_stride = order;
  std::ranges::sort(by_stride, {}, [&](int64_t axis) { return strides[axis]; });
  if (is_packed(shape, strides, by_stride)) return strides;
  sort_as_iterator(shape, strides, order);
  return packed(shape, order);
}

}  // namespace plica::plan
