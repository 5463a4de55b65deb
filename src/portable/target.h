// What differs between the compilers of this folder: a host C++ compiler, nvcc and Metal.
//
// The folder keeps to what Metal accepts: C++14, no standard library, no recursion, an address
// space on every pointer and reference, and `double` only in files whose names end in _f64.
// Files that src/metal does not include, which have nested namespaces, may use C++20.
//
// PLICA_DEVICE, PLICA_CONSTANT and PLICA_THREAD are the address spaces of arrays, of arguments and
// tables, and of local variables. Metal calls a member function only on a local variable.
#pragma once

#if defined(__METAL_VERSION__)
#include "portable/target_metal.h"
#else
#include "portable/target_cpp.h"
#endif
