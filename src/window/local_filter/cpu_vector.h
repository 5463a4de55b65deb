// The inner loop of local_filter.
#pragma once

#include <cstring>

#include "runtime/cpu/vector/intrinsics.h"
#include "window/local_filter/plan.h"

namespace plica::cpu {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): each instruction set needs its own

#if defined(PLICA_SET_scalar)
template <class T>
using Factors = T;
namespace fused = math;
#else
template <class T>
using Factors = intrinsics::Vector<T>;
namespace fused = intrinsics;
#endif

template <class T>
void add_products(const Products<T>& job) {
  using Vector = Factors<T>;
  constexpr int kBytes = sizeof(Vector);
  constexpr int kWidth = kBytes / sizeof(T);
  constexpr int kChains = 4;  // so that no multiply-add waits for the one before
  static_assert(Products<T>::kMultiple % (kChains * kWidth) == 0);
  const auto load = [](const T* from) PLICA_INLINE {
    Vector vector;
    std::memcpy(&vector, from, sizeof vector);
    return vector;
  };
  for (int64_t first = 0; first < job.length; first += kChains * kWidth) {
    Vector totals[kChains];
    for (int i = 0; i < kChains; ++i) totals[i] = load(job.totals + first + i * kWidth);
    const T* a = job.a + first;
    const T* b = job.b + first;
    for (int64_t term = 0; term < job.terms; ++term, a += job.a_step, b += job.b_step) {
      for (int i = 0; i < kChains; ++i)
        totals[i] = fused::fma(load(a + i * kWidth), load(b + i * kWidth), totals[i]);
    }
    for (int i = 0; i < kChains; ++i)
      std::memcpy(job.totals + first + i * kWidth, &totals[i], sizeof(Vector));
  }
}

}  // namespace
}  // namespace plica::cpu
