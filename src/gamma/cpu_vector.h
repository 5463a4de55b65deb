// The gamma functions over contiguous arrays.
#pragma once

#include <cstring>
#include <type_traits>

#include "gamma/plan.h"
#include "plica/math/gamma/gamma_in_double.h"
#include "runtime/cpu/kernels.h"
#include "runtime/cpu/prefetch.h"
#include "runtime/cpu/vector/lanes.h"

namespace plica::cpu {

// In cpu.cpp, which is compiled for any processor.
double lgamma_beside_root(double x);

namespace {  // NOLINT(misc-anonymous-namespace-in-header): each instruction set needs its own

// Elements that need reflection are set aside, a chunk at a time, so that they fill whole vectors.
constexpr int kChunk = 1024;

template <class T, class Function>
__attribute__((noinline)) void reflect_all(const Function& function, T* x, int count) {
  for (int i = 0; i < kLaneCount<double>; ++i) x[count + i] = -0.5;
  for (int i = 0; i < count; i += kLaneCount<double>) {
    const Lanes<double> given = load<double>(x + i);
    const Lanes<double> value = math::reflected_in_double<T>(function, given);
    store(x + i, value);
    if constexpr (sizeof(T) == 8 && math::kIsLgamma<Function>) {
      math::U64 lanes = lanes_set(math::is_beside_root(given, value));
      double kept[kLaneCount<double>];
      store(kept, given);
      for (int j = 0; lanes != 0; ++j, lanes >>= 1) {
        if ((lanes & 1U) != 0) x[i + j] = lgamma_beside_root(kept[j]);
      }
    }
  }
}

template <class T, class Function>
struct Evaluator {
  static constexpr bool kWidens =
      std::is_same_v<T, float> && std::is_same_v<Function, math::Polygamma<double>>;
  using Working = std::conditional_t<kWidens, double, T>;
  static constexpr int kWidth = kLaneCount<Working>;

  // `count` is a multiple of the width, and at most a chunk.
  __attribute__((noinline)) static void run_whole(const Function& function, const T* in, T* out,
                                                  int count) {
    constexpr math::U64 kAllLanes = ~math::U64{0} >> (64 - kWidth);
    T aside[kChunk + kLaneCount<float>];
    math::U64 unusual[kChunk / kWidth];
    T* end = aside;
    for (int i = 0; i < count; i += kWidth) {
      for (int lane = 0; kWidth > 1 && lane < kWidth; lane += kCacheLine / sizeof(T)) {
        prefetch(in + i + lane, kPage);
        prefetch(out + i + lane, kPage);
      }
      const Lanes<Working> x = load<Working>(in + i);
      const math::U64 lanes = unusual[i / kWidth] = lanes_set(math::is_usual(x)) ^ kAllLanes;
      if (lanes != 0) end = intrinsics::compress<kWidth>(in + i, lanes, end);
      if constexpr (kWidens) {
        store(out + i, math::polygamma_of_float(function.order, x));
      } else {
        store(out + i, function.usual(x));
      }
    }
    if (end == aside) return;
    reflect_all(function, aside, static_cast<int>(end - aside));
    const T* next = aside;
    for (int i = 0; i < count; i += kWidth)
      next = intrinsics::expand<kWidth>(next, unusual[i / kWidth], out + i);
  }

  static void run(const Function& function, const T* in, T* out, int64_t count) {
    const int64_t whole = count / kWidth * kWidth;
    for (int64_t i = 0; i < whole; i += kChunk) {
      run_whole(function, in + i, out + i, static_cast<int>(math::min<int64_t>(whole - i, kChunk)));
    }
    if (whole == count) return;
    T tail[kWidth];
    for (int lane = 0; lane < kWidth; ++lane)
      tail[lane] = lane < count - whole ? in[whole + lane] : 1;
    run_whole(function, tail, tail, kWidth);
    std::memcpy(out + whole, tail, (count - whole) * sizeof(T));
  }
};

template <class T, class Function>
void evaluate(const Function& function, const T* in, T* out, int64_t count) {
  Evaluator<T, Function>::run(function, in, out, count);
}

template <class T>
void gamma(GammaFunction function, const T* in, T* out, int64_t count) {
  switch (function.order) {
    case plan::kLgammaOrder:
      return evaluate(math::Lgamma{}, in, out, count);
    case 0:
      return evaluate(math::Digamma{}, in, out, count);
    case 1:
      return evaluate(math::Trigamma{}, in, out, count);
    default:
      return evaluate(math::Polygamma<double>{*function.constants}, in, out, count);
  }
}

}  // namespace
}  // namespace plica::cpu
