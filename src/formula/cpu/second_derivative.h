// The second derivatives of the functions that iterate, one element at a time.
#pragma once

#include "plica/functions.h"

namespace plica::cpu {

// Of the gradient by argument `output`, by argument `direction`. The tail follows the arguments.
double second_derivative(Function function, const double* arguments, int output, int direction);

}  // namespace plica::cpu
