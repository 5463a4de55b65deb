// Shapes and strides cross as lists of integers.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <vector>

#include "plica/view.h"

namespace nanobind::detail {

template <>
struct type_caster<plica::Dims> {
  NB_TYPE_CASTER(plica::Dims, const_name("collections.abc.Sequence[int]"))

  // NOLINTNEXTLINE(bugprone-exception-escape): the size is checked first
  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    std::vector<std::int64_t> values;
    if (!try_cast(source, values) || values.size() > plica::kMaxAxes) return false;
    value = plica::Dims(values.begin(), values.end());
    return true;
  }

  static handle from_cpp(const plica::Dims& dims, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    return make_caster<std::vector<std::int64_t>>::from_cpp(
        std::vector<std::int64_t>(dims.begin(), dims.end()), rv_policy::move, nullptr);
  }
};

}  // namespace nanobind::detail
