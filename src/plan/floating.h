#pragma once

#include "plan/dispatch.h"

namespace plica::plan {

// with_floating_type for the host side of a CUDA file, where that one is a device function.
template <class Visit>
void with_summed_float(DType dtype, const Visit& visit) {
  with_summed_type(dtype, [&]<class T>(T element) {
    if constexpr (kSumsInFloats<T>) visit(element);
  });
}

}  // namespace plica::plan
