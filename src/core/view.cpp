#include "plica/view.h"

#include <algorithm>

#include "core/checks.h"
#include "core/dtype.h"

namespace plica {
namespace {

const plan::DTypeFacts& checked_facts(DType dtype) {
  const auto code = static_cast<std::size_t>(dtype);
  if (code >= plan::kDTypeFacts.size()) {
    ops::refuse<DTypeError>("dtype has the code ", code, "; expected a member of DType");
  }
  return plan::facts(dtype);
}

}  // namespace

int64_t size_of(DType dtype) { return checked_facts(dtype).size; }

std::string_view name_of(DType dtype) { return checked_facts(dtype).name; }

Dims contiguous_strides(const Dims& shape) {
  Dims strides = shape;
  // Unsigned, so that it wraps: the operators refuse a shape that is too large.
  std::uint64_t stride = 1;
  for (std::size_t i = shape.size(); i-- > 0;) {
    strides[i] = static_cast<int64_t>(stride);
    stride *= static_cast<std::uint64_t>(std::max<int64_t>(shape[i], 1));
  }
  return strides;
}

}  // namespace plica
