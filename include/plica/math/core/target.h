// What differs between the compilers of this folder: a host C++ compiler, nvcc and Metal.
//
// What the Metal shader includes keeps to its dialect: C++14, no standard library, no recursion, no
// double, and an address space on every pointer and reference. The other files, which open their
// namespaces in one line, may use C++17.
//
// PLICA_DEVICE, PLICA_CONSTANT and PLICA_THREAD are the address spaces of arrays, of arguments and
// tables, and of local variables. Metal calls a member function only on a local variable.
#pragma once

#if defined(__METAL_VERSION__)
#include "plica/math/core/target_metal.h"
#else
#include "plica/math/core/target_cpp.h"
#endif
