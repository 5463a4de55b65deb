// The thread routines speak the vocabulary of the mathematics, and keep to the same dialect.
#pragma once

#include "plica/math/core/pair_sum.h"

namespace plica {
namespace grid {

using namespace math;

}  // namespace grid
}  // namespace plica
