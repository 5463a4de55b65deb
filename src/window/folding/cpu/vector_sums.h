// The inner loops of fold, which the compiler vectorises.
#pragma once

#include <cstring>
#include <type_traits>

#include "runtime/cpu/kernels.h"
#include "runtime/cpu/prefetch.h"
#include "runtime/cpu/vector/intrinsics.h"
#include "runtime/grid/sum.h"
#include "runtime/type_dispatch.h"

namespace plica::cpu {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): each instruction set needs its own

template <class T>
using TotalOf = typename grid::Sum<T>::Total;

template <class T>
constexpr bool kConverted = std::is_same_v<T, math::Float16> && intrinsics::kConvertsFloat16;

template <class T, int Width>
struct Totals {
  TotalOf<T> at[Width];

  static PLICA_FN Totals of(const TotalOf<T>* totals, const T* terms) {
    Totals sums;
    if constexpr (kConverted<T>) {
      for (int i = 0; i < Width; i += 4) {
        intrinsics::Vector<float, 16> four;
        std::memcpy(&four, totals + i, sizeof four);
        four += intrinsics::widen_four(terms + i);
        std::memcpy(sums.at + i, &four, sizeof four);
      }
    } else {
      for (int i = 0; i < Width; ++i) sums.at[i] = grid::Sum<T>::add(totals[i], terms[i]);
    }
    return sums;
  }

  PLICA_FN void store(TotalOf<T>* totals) const {
    for (int i = 0; i < Width; ++i) totals[i] = at[i];
  }
};

// A contiguous run of at least Width terms. The last vector overlaps the one before, so it is
// summed first and stored last.
template <class T, int Width>
PLICA_FN void add_run(TotalOf<T>* __restrict totals, const T* __restrict terms,
                      const Addition& addition) {
  const int64_t last = addition.length - Width;
  prefetch(terms + addition.length - 1, addition.ahead);
  const auto end = Totals<T, Width>::of(totals + last, terms + last);
  for (int64_t i = 0; i < last; i += Width) {
    prefetch(terms + i, addition.ahead);
    Totals<T, Width>::of(totals + i, terms + i).store(totals + i);
  }
  end.store(totals + last);
}

// A Width of 1 is for any steps.
template <class T, int Width>
void add_runs(const Addition addition) {
  const Addition::Steps from = addition.terms_step;
  const Addition::Steps to = addition.totals_step;
  for (int64_t run = 0; run < addition.runs; ++run) {
    for (int64_t row = 0; row < addition.rows; ++row) {
      const T* terms = static_cast<const T*>(addition.terms) + run * from.run + row * from.row;
      auto* totals = static_cast<TotalOf<T>*>(addition.totals) + run * to.run + row * to.row;
      if constexpr (Width > 1) {
        add_run<T, Width>(totals, terms, addition);
      } else {
#pragma GCC unroll 4
        for (int64_t i = 0; i < addition.length; ++i, terms += from.element, totals += to.element) {
          prefetch(terms, addition.ahead);
          *totals = grid::Sum<T>::add(*totals, *terms);
        }
      }
    }
  }
}

template <class T>
void add(const Addition& addition) {
  if (addition.terms_step.element != 1 || addition.totals_step.element != 1 ||
      addition.length < 4) {
    add_runs<T, 1>(addition);
  } else if (addition.length < 8) {
    add_runs<T, 4>(addition);
  } else if (addition.length < 16) {
    add_runs<T, 8>(addition);
  } else {
    add_runs<T, 16>(addition);
  }
}

// A step of -1 stands for any.
template <class T, int64_t TermsStep, int64_t WeightsStep, bool HasTerms>
void add_weighted_runs(const Addition addition) {
  const Addition::Steps from = addition.terms_step;
  const Addition::Steps by = addition.weights_step;
  const Addition::Steps to = addition.totals_step;
  for (int64_t run = 0; run < addition.runs; ++run) {
    for (int64_t row = 0; row < addition.rows; ++row) {
      const auto* __restrict weights =
          static_cast<const TotalOf<T>*>(addition.weights) + run * by.run + row * by.row;
      auto* __restrict totals =
          static_cast<TotalOf<T>*>(addition.totals) + run * to.run + row * to.row;
      const T* __restrict terms =
          HasTerms ? static_cast<const T*>(addition.terms) + run * from.run + row * from.row
                   : nullptr;
      for (int64_t i = 0; HasTerms && TermsStep == 1 && i < addition.length;
           i += kCacheLine / sizeof(T))
        prefetch(terms + i, addition.ahead);
      for (int64_t i = 0; i < addition.length; ++i) {
        TotalOf<T> term = weights[i * (WeightsStep < 0 ? by.element : WeightsStep)];
        if constexpr (HasTerms) {
          term *= grid::widened(terms[i * (TermsStep < 0 ? from.element : 1)]);
        } else if (addition.squares) {
          term *= term;
        }
        totals[i * (TermsStep < 0 ? to.element : 1)] += term;
      }
    }
  }
}

template <class T, bool HasTerms>
void add_weighted_any(const Addition& addition) {
  const bool contiguous =
      (!HasTerms || addition.terms_step.element == 1) && addition.totals_step.element == 1;
  if (contiguous && addition.weights_step.element == 0)
    return add_weighted_runs<T, 1, 0, HasTerms>(addition);
  if (contiguous && addition.weights_step.element == 1)
    return add_weighted_runs<T, 1, 1, HasTerms>(addition);
  add_weighted_runs<T, -1, -1, HasTerms>(addition);
}

template <class T>
void divide(void* __restrict totals, const void* __restrict weights, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    static_cast<T*>(totals)[i] =
        grid::mean_of(static_cast<T*>(totals)[i], static_cast<const T*>(weights)[i]);
  }
}

template <class T>
void finish(const void* __restrict totals, void* __restrict results, int64_t count,
            DType /*dtype*/) {
  int64_t i = 0;
  if constexpr (kConverted<T>) {
    for (; i + 4 <= count; i += 4)
      intrinsics::narrow_four(static_cast<const float*>(totals) + i, static_cast<T*>(results) + i);
  }
  for (; i < count; ++i) {
    static_cast<T*>(results)[i] = grid::Sum<T>::finish(static_cast<const TotalOf<T>*>(totals)[i]);
  }
}

inline Summation summation(DType dtype) {
  Summation chosen{};
  plan::with_summed_type(dtype, [&chosen](auto element) {
    using T = decltype(element);
    chosen = {sizeof(TotalOf<T>), std::is_same_v<T, TotalOf<T>>, add<T>, nullptr, nullptr, nullptr,
              finish<T>};
    if constexpr (plan::kSumsInFloats<T>) {
      chosen.add_weighted = add_weighted_any<T, true>;
      chosen.add_weights = add_weighted_any<TotalOf<T>, false>;
      chosen.divide = divide<TotalOf<T>>;
    }
  });
  return chosen;
}

}  // namespace
}  // namespace plica::cpu
