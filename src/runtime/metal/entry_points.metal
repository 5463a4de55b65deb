// Makes the entry points of each kernels.metal, named <routine>_<element>_<index>.
#include "runtime/metal/arguments.h"

using namespace plica::grid;
using namespace plica::math;

// clang-format off
#define PLICA_SLOT(n) device U8* slot##n [[buffer(n)]]
#define PLICA_ARRAY(T, n) array_at<T>(job.header.places[n], slots)
#define PLICA_THREAD_NUMBER(Index) static_cast<Index>(job.header.first_thread + number)

// metal::source(kernel) defines PLICA_CHOSEN_<kernel> as two arguments, and drops all others.
#ifndef PLICA_OTHER_KERNELS
#define PLICA_OTHER_KERNELS PLICA_KEEP
#endif
#define PLICA_KEEP(...) __VA_ARGS__
#define PLICA_DROP(...)
#define PLICA_SECOND(first, second, ...) second
#define PLICA_CHOICE(...) PLICA_SECOND(__VA_ARGS__, PLICA_OTHER_KERNELS, ~)

// `buffers` are in parentheses, and the last argument is the body.
#define PLICA_ENTRY(name, Arguments, buffers, ...)                            \
  PLICA_CHOICE(PLICA_CHOSEN_##name)(                                          \
  kernel void name(constant const Submitted<Arguments>& job [[buffer(0)]],    \
                   uint number [[thread_position_in_grid]], PLICA_UNWRAP buffers) { __VA_ARGS__ })
#define PLICA_UNWRAP(...) __VA_ARGS__

// By the count of arrays. The last argument is the thread routine.
#define PLICA_KERNEL2(name, Index, Arguments, In, Out, ...)                   \
  PLICA_ENTRY(name##_##Index, Arguments, (PLICA_SLOT(1), PLICA_SLOT(2)),      \
    device U8* const slots[] = {slot1, slot2};                                \
    __VA_ARGS__::run(job.arguments, PLICA_ARRAY(const In, 0), PLICA_ARRAY(Out, 1), \
                     PLICA_THREAD_NUMBER(Index));)

#define PLICA_KERNEL3(name, Index, Arguments, T, By, ...)                     \
  PLICA_ENTRY(name##_##Index, Arguments, (PLICA_SLOT(1), PLICA_SLOT(2), PLICA_SLOT(3)), \
    device U8* const slots[] = {slot1, slot2, slot3};                         \
    __VA_ARGS__::run(job.arguments, PLICA_ARRAY(const T, 0), PLICA_ARRAY(T, 1), \
                     PLICA_ARRAY(const By, 2), PLICA_THREAD_NUMBER(Index));)

#define PLICA_KERNEL4(name, Index, Arguments, T, By, ...)                     \
  PLICA_ENTRY(name##_##Index, Arguments, (PLICA_SLOT(1), PLICA_SLOT(2), PLICA_SLOT(3), PLICA_SLOT(4)), \
    device U8* const slots[] = {slot1, slot2, slot3, slot4};                  \
    __VA_ARGS__::run(job.arguments, PLICA_ARRAY(const T, 0), PLICA_ARRAY(T, 1), \
                     PLICA_ARRAY(const By, 2), PLICA_ARRAY(By, 3), PLICA_THREAD_NUMBER(Index));)

#define PLICA_ELEVEN(X) X(1), X(2), X(3), X(4), X(5), X(6), X(7), X(8), X(9), X(10), X(11)
#define PLICA_SLOT_NAME(n) slot##n
#define PLICA_BYTES(n) PLICA_ARRAY(U8, n - 1)
#define PLICA_KERNEL11(name, Arguments, ...)                                  \
  PLICA_ENTRY(name##_I64, Arguments, (PLICA_ELEVEN(PLICA_SLOT)),              \
    device U8* const slots[] = {PLICA_ELEVEN(PLICA_SLOT_NAME)};               \
    device U8* const arrays[] = {PLICA_ELEVEN(PLICA_BYTES)};                  \
    __VA_ARGS__::run(job.arguments, arrays, PLICA_THREAD_NUMBER(I64));)

#define PLICA_BOTH_WIDTHS(count, name, Arguments, ...)          \
  PLICA_KERNEL##count(name, I32, Arguments<I32>, __VA_ARGS__)   \
  PLICA_KERNEL##count(name, I64, Arguments<I64>, __VA_ARGS__)

#define PLICA_EACH_SIZE(X) X(U8) X(U16) X(U32) X(U64) X(U128)
#define PLICA_EACH_FLOAT(X) X(Float16) X(BFloat16) X(float)
// clang-format on
