// The gamma functions over contiguous arrays.
#pragma once

#include <array>
#include <cstring>
#include <type_traits>

#include "cpu/kernels.h"
#include "cpu/vector/lanes.h"
#include "plan/gamma.h"
#include "portable/gamma_f64.h"

namespace plica::cpu {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): each instruction set needs its own

// Elements that need reflection wait here, so that they fill whole vectors.
template <class T>
struct Backlog {
  static constexpr int kCapacity = 512;

  int count = 0;
  double x[kCapacity + kLaneCount<double>];
  T* destination[kCapacity];
};

template <class T, class Function>
__attribute__((noinline)) void reflect_all(const Function& function, double* x, int count) {
  for (int i = 0; i < kLaneCount<double>; ++i) x[count + i] = -0.5;
  for (int i = 0; i < count; i += kLaneCount<double>) {
 store(x + i, portable::reflected_in_double<T>(function, load<double>(x + i)));
}
}

template <class T, class Function>
void clear(Backlog<T>& backlog, const Function& function) {
  reflect_all<T>(function, backlog.x, backlog.count);
  for (int i = 0; i < backlog.count; ++i) *backlog.destination[i] = static_cast<T>(backlog.x[i]);
  backlog.count = 0;
}

template <class T, class Function>
__attribute__((noinline)) void evaluate(const Function& function, const T* in, T* out, int64_t count) {
  constexpr bool kWidens = std::is_same_v<T, float> && std::is_same_v<Function, portable::Polygamma<double>>;
  using Working = std::conditional_t<kWidens, double, T>;
  constexpr int kWidth = kLaneCount<Working>;
  constexpr portable::U64 kAllLanes = ~portable::U64{0} >> (64 - kWidth);

  Backlog<T> backlog;
  T tail[kWidth];
  for (int64_t i = 0; i < count; i += kWidth) {
    const bool whole = count - i >= kWidth;
    if (!whole) {
      for (int lane = 0; lane < kWidth; ++lane) tail[lane] = lane < count - i ? in[i + lane] : 1;
    }
    const Lanes<Working> x = load<Working>(whole ? in + i : tail);
    portable::U64 unusual = lanes_set(portable::is_usual(x)) ^ kAllLanes;
    int waiting = backlog.count;
    for (; unusual != 0; unusual &= unusual - 1, ++waiting) {
      const int64_t at = i + __builtin_ctzll(unusual);
      backlog.x[waiting] = in[at];
      backlog.destination[waiting] = out + at;
    }
    backlog.count = waiting;

    if constexpr (kWidens) {
      store(whole ? out + i : tail, portable::polygamma_of_float(function.order, x));
    } else {
      store(whole ? out + i : tail, function.usual(x));
    }
    if (!whole) std::memcpy(out + i, tail, (count - i) * sizeof(T));
    if (waiting > Backlog<T>::kCapacity - kWidth) clear(backlog, function);
  }
  if (backlog.count > 0) clear(backlog, function);
}

template <class T>
void gamma(GammaFunction function, const T* in, T* out, int64_t count) {
  switch (function.order) {
    case plan::kLgammaOrder: return evaluate(portable::Lgamma{}, in, out, count);
    case 0: return evaluate(portable::Digamma{}, in, out, count);
    case 1: return evaluate(portable::Trigamma{}, in, out, count);
    default: return evaluate(portable::Polygamma<double>{*function.constants}, in, out, count);
  }
}

}  // namespace
}  // namespace plica::cpu
