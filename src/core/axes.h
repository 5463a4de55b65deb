// Axes that an input and an output walk together.
#pragma once

#include <cstddef>

#include "core/integer.h"
#include "plica/view.h"

namespace plica::plan {

// Strides count elements.
struct Axis {
  int64_t size;
  int64_t in_stride;
  int64_t out_stride;
};

inline constexpr Axis kUnitAxis = {1, 0, 0};

// Outermost first.
using Axes = detail::InlineVector<Axis, kMaxAxes>;

// The first `count` axes of two views that agree on their sizes.
Axes leading_axes(const ConstView& in, const View& out, std::size_t count);

// The same elements on the fewest axes, ordered as the output lies in memory.
Axes merged(const Axes& axes);

int64_t element_count(const Axes& axes);

// Removes the innermost axis and returns it, or a unit axis if there is none.
inline Axis take_innermost(Axes& axes) { return axes.empty() ? kUnitAxis : axes.pop_back(); }

// Likewise for the axis along which the input moves least, broadcast ones aside.
Axis take_finest_in_input(Axes& axes);

// Walks the elements of some axes in order.
class Odometer {
 public:
  Odometer(const Axes& axes, int64_t index);

  [[nodiscard]] int64_t in() const { return in_; }
  [[nodiscard]] int64_t out() const { return out_; }

  void advance() {
    for (std::size_t i = axes_.size(); i-- > 0;) {
      const Axis& axis = axes_[i];
      const int64_t step = position_[i] + 1 < axis.size ? 1 : 1 - axis.size;
      position_[i] += step;
      in_ += step * axis.in_stride;
      out_ += step * axis.out_stride;
      if (step == 1) return;
    }
  }

 private:
  const Axes& axes_;
  std::array<int64_t, kMaxAxes> position_;
  int64_t in_ = 0;
  int64_t out_ = 0;
};

}  // namespace plica::plan
