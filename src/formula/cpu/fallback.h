// The catalogue's third tier, on the CPU.
#pragma once

#include <cstdint>
#include <functional>

#include "plica/functions.h"

namespace plica::cpu {

double fallback_value(Function function, const double* arguments);

// `read(input, index)` gives an element of the row.
using RowReader = std::function<double(int, std::int64_t)>;
double fallback_row(Function function, std::int64_t length, const RowReader& read);

}  // namespace plica::cpu
