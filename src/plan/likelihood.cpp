#include "plan/likelihood.h"

#include <algorithm>
#include <cstdlib>

namespace plica::plan {

unsigned Likelihood::wanted() const {
  unsigned bits = 0;
  for (int i = kFirstOutput; i < kOperands; ++i) {
    if (operands[i].data != nullptr) bits |= 1U << (i - kFirstOutput);
  }
  return bits;
}

int64_t Likelihood::count() const {
  int64_t product = 1;
  for (const SharedAxis& axis : axes) product *= axis.size;
  return product;
}

SharedAxes merged(const SharedAxes& axes, int lead) {
  SharedAxes sorted = axes;
  std::ranges::sort(sorted, std::greater(),
                    [lead](const SharedAxis& axis) { return std::abs(axis.strides[lead]); });
  SharedAxes result;
  for (const SharedAxis& axis : sorted) {
    if (axis.size == 1) continue;
    const auto continues = [&](int64_t outer, int64_t inner) {
      return outer == __int128_t{inner} * axis.size;
    };
    if (!result.empty() && std::ranges::equal(result.back().strides, axis.strides, continues)) {
      result.back() = {result.back().size * axis.size, axis.strides};
    } else {
      result.push_back(axis);
    }
  }
  return result;
}

}  // namespace plica::plan
