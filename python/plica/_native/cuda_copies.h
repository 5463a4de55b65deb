// For the self-check, which has no array library to hold GPU memory. No operator uses it.
#pragma once

#include <functional>
#include <vector>

#include "plica/view.h"

namespace plica::python {

// Copies contiguous host arrays to a device, calls `body` on the copies, and copies them back.
// The device stays current.
void with_cuda_copies(int device, const std::vector<View>& views,
                      const std::function<void(const std::vector<View>&)>& body);

}  // namespace plica::python
