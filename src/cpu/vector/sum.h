// The inner loops of fold, which the compiler vectorises.
#pragma once

#include <type_traits>

#include "cpu/kernels.h"
#include "cpu/vector/intrinsics.h"
#include "plan/dispatch.h"
#include "portable/sum.h"

namespace plica::cpu {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): each instruction set needs its own

template <class T>
using TotalOf = typename portable::Sum<T>::Total;

template <class T>
PLICA_FN void add_run(TotalOf<T>* __restrict totals, int64_t totals_step, const T* __restrict terms,
                      int64_t terms_step, int64_t length) {
  for (int64_t i = 0; i < length; ++i) {
    totals[i * totals_step] = portable::Sum<T>::add(totals[i * totals_step], terms[i * terms_step]);
  }
}

template <class T, bool Contiguous>
void add_runs(const Addition addition) {
  const auto* terms = static_cast<const T*>(addition.terms);
  auto* totals = static_cast<TotalOf<T>*>(addition.totals);
  const Addition::Steps from = addition.terms_step;
  const Addition::Steps to = addition.totals_step;
  for (int64_t run = 0; run < addition.runs; ++run) {
    for (int64_t row = 0; row < addition.rows; ++row) {
      add_run(totals + run * to.run + row * to.row, Contiguous ? 1 : to.element,
              terms + run * from.run + row * from.row, Contiguous ? 1 : from.element, addition.length);
    }
  }
}

template <class T>
void add(const Addition& addition) {
  if (addition.terms_step.element == 1 && addition.totals_step.element == 1) {
    add_runs<T, true>(addition);
  } else {
    add_runs<T, false>(addition);
  }
}

template <class T>
void finish(const void* __restrict totals, void* __restrict results, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    static_cast<T*>(results)[i] = portable::Sum<T>::finish(static_cast<const TotalOf<T>*>(totals)[i]);
  }
}

inline Summation summation(DType dtype) {
  Summation chosen{};
  plan::with_summed_type(dtype, [&chosen](auto element) {
    using T = decltype(element);
    chosen = {sizeof(TotalOf<T>), std::is_same_v<T, TotalOf<T>>, add<T>, finish<T>};
  });
  return chosen;
}

}  // namespace
}  // namespace plica::cpu
