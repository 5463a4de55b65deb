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

// Each sum is a chain of multiply-adds, so a few sums take several vectors at a time.
template <class T, int Sums>
void add_products_of(const Products<T>& given) {
  using Vector = Factors<T>;
  constexpr int kWidth = sizeof(Vector) / sizeof(T);  // NOLINT(bugprone-sizeof-expression)
  constexpr int kVectors = Sums <= 4 && 2 * kWidth <= Products<T>::kMultiple ? 2 : 1;
  const auto load = [](const T* from) PLICA_INLINE {
    Vector vector;
    std::memcpy(&vector, from, sizeof vector);
    return vector;
  };
  const Products<T> job = given;
  int64_t offsets[Sums];
  for (int s = 0; s < Sums; ++s) offsets[s] = job.sum_offsets[s];
  for (int64_t row = 0; row < job.rows; ++row) {
    for (int64_t col = 0; col < job.cols; col += kVectors * kWidth) {
      T* out = job.totals + row * job.pitch + col;
      const T* shared = job.shared + row * job.pitch + col;
      const T* first = job.shifted + row * job.shifted_pitch + col;
      Vector totals[kVectors * Sums];
      PLICA_UNROLL
      for (int i = 0; i < kVectors * Sums; ++i)
        totals[i] = job.continues ? load(out + i % Sums * job.plane + i / Sums * kWidth) : Vector{};
      for (int64_t term = 0; term < job.terms; ++term, shared += job.plane) {
        const T* shifted = first + job.term_offsets[term];
        // Or the compiler would add the offsets the other way round, and run out of registers.
        asm("" : "+r"(shifted));
        PLICA_UNROLL
        for (int i = 0; i < kVectors * Sums; ++i) {
          totals[i] = fused::fma(load(shared + i / Sums * kWidth),
                                 load(shifted + offsets[i % Sums] + i / Sums * kWidth), totals[i]);
        }
      }
      PLICA_UNROLL
      for (int i = 0; i < kVectors * Sums; ++i)
        std::memcpy(out + i % Sums * job.plane + i / Sums * kWidth, &totals[i], sizeof(Vector));
    }
  }
}

template <class T, int Most = Products<T>::kMostSums>
void add_products(const Products<T>& job) {
  if constexpr (Most > 0)
    job.sums == Most ? add_products_of<T, Most>(job) : add_products<T, Most - 1>(job);
}

}  // namespace
}  // namespace plica::cpu
