#include "core/axes.h"

#include <algorithm>
#include <cstdlib>

namespace plica::plan {
namespace {

bool continues(int64_t outer_stride, int64_t inner_stride, int64_t inner_size) {
  int64_t reach = 0;
  return !__builtin_mul_overflow(inner_stride, inner_size, &reach) && reach == outer_stride;
}

}  // namespace

Axes leading_axes(const ConstView& in, const View& out, std::size_t count) {
  Axes axes;
  for (std::size_t i = 0; i < count; ++i) {
    axes.push_back({out.shape[i], in.strides[i], out.strides[i]});
  }
  return axes;
}

Axes merged(const Axes& axes) {
  Axes sorted;
  for (const Axis& axis : axes) {
    if (axis.size != 1) sorted.push_back(axis);
  }
  std::sort(sorted.begin(), sorted.end(), [](const Axis& a, const Axis& b) {
    return std::abs(a.out_stride) > std::abs(b.out_stride);
  });
  Axes result;
  for (const Axis& axis : sorted) {
    if (!result.empty() && continues(result.back().in_stride, axis.in_stride, axis.size) &&
        continues(result.back().out_stride, axis.out_stride, axis.size)) {
      result.back() = {result.back().size * axis.size, axis.in_stride, axis.out_stride};
    } else {
      result.push_back(axis);
    }
  }
  return result;
}

int64_t element_count(const Axes& axes) {
  int64_t count = 1;
  for (const Axis& axis : axes) count *= axis.size;
  return count;
}

Axis take_finest_in_input(Axes& axes) {
  Axis* finest = nullptr;
  for (Axis& axis : axes) {
    if (axis.in_stride == 0) continue;
    if (finest == nullptr || std::abs(axis.in_stride) <= std::abs(finest->in_stride))
      finest = &axis;
  }
  if (finest != nullptr) std::rotate(finest, finest + 1, axes.end());
  return take_innermost(axes);
}

Odometer::Odometer(const Axes& axes, int64_t index) : axes_(axes) {
  for (std::size_t i = axes.size(); i-- > 0;) {
    position_[i] = take_digit(index, axes[i].size);
    in_ += position_[i] * axes[i].in_stride;
    out_ += position_[i] * axes[i].out_stride;
  }
}

}  // namespace plica::plan
