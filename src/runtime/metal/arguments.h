// Buffer 0 of every kernel. Part of the shader, and read by the host.
#pragma once

#include "runtime/grid/grid.h"

namespace plica {
namespace grid {

constexpr PLICA_CONSTANT int kMostArrays = 11;
constexpr PLICA_CONSTANT int kSlotShift = 56;

// A grid holds fewer than 2^32 threads, so a large job takes several launches.
//
// Metal's buffer arguments must not alias, so arrays that share a buffer share one argument. An
// array's place holds that argument's number from kSlotShift up, and below it the bytes from there.
struct Header {
  I64 first_thread;
  I64 places[kMostArrays];
};

template <class Arguments>
struct Submitted {
  Header header;
  Arguments arguments;
};

template <class T>
PLICA_FN PLICA_DEVICE T* array_at(I64 place, PLICA_DEVICE U8* PLICA_THREAD const* slots) {
  const I64 bytes = place & ((I64{1} << kSlotShift) - 1);
  return reinterpret_cast<PLICA_DEVICE T*>(slots[place >> kSlotShift] + bytes);
}

}  // namespace grid
}  // namespace plica
