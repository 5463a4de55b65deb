// The samplers' vector kernels, which work on contiguous columns as a formula's do.
#pragma once

#include "formula/cpu/tile.h"
#include "sampler/plan.h"

namespace plica::cpu {

// The columns of a Source: the key's two words, and the index's two.
using Counters = std::array<const math::U32*, 4>;

template <class T>
struct DrawTile {
  const T* in[plan::kMostParameters];
  T* out[plan::kMostParameters];
  Counters counters;
  int count;
  unsigned wanted;
  T low_parts[plan::kMostParameters] = {};
  bool is_hasty = false;  // each variate has one attempt
};

// As in math::DirichletDraws, a column for each.
template <class T>
using Parts = std::array<T*, 4>;
template <class T>
using Totals = std::array<T*, math::kTotalParts>;

template <class T>
struct DrawKernels {
  // Returns whether a result may be NaN.
  bool (*draw)(const DrawTile<T>& tile);

  // For shares. Total i < count gets the entries i, i + count, ..., of `steps` in all.
  void (*start)(const Parts<T>& entries, int64_t count, int steps, const Totals<T>& totals);
  void (*merge)(const Totals<T>& entries, int64_t count, int steps, const Totals<T>& totals);
  void (*finish)(const Parts<T>& parts, const Totals<T>& totals, int count, T* out);
};

// Each has the draws' kernels and then the gradients'.
struct SamplerKernels {
  DrawKernels<float> f32[2];
  DrawKernels<double> f64[2];
};

}  // namespace plica::cpu
