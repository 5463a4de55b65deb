// The routines that vector/kernels.cpp provides, once for each instruction set.
#pragma once

#include <tuple>
#include <vector>

#include "formula/cpu/tile.h"
#include "plica/math/gamma/order.h"
#include "plica/view.h"
#include "runtime/cpu/convert.h"
#include "runtime/cpu/copy_kernels.h"

namespace plica::cpu {

struct GammaFunction {
  int order;
  const math::Order<double>* constants;  // from order 2 up
};

// On contiguous arrays; `out` may be `in`.
template <class T>
using GammaKernel = void (*)(GammaFunction function, const T* in, T* out, int64_t count);

// Adds `rows` rows of terms to rows of totals. Strides count elements.
//
// Along a row the terms come in runs, the first at `terms` and `totals`. From each run to the next,
// both move on by a fixed step. A run's length is the same for all.
struct Addition {
  struct Steps {
    int64_t run;
    int64_t row;
    int64_t element;
  };

  const void* terms;
  void* totals;
  int64_t runs;
  int64_t rows;
  int64_t length;
  Steps terms_step;
  Steps totals_step;
  std::uintptr_t ahead;  // to the next tile's terms, in bytes
  const void* weights;   // of the totals' type
  Steps weights_step;
  DType dtype;   // of the terms
  bool squares;  // the weights, where those are added up
};

struct Summation {
  int64_t total_size = 0;  // in bytes
  bool totals_are_results = false;
  void (*add)(const Addition& addition) = nullptr;
  // These three are for totals in floats.
  void (*add_weighted)(const Addition& addition) = nullptr;
  void (*add_weights)(const Addition& addition) = nullptr;
  void (*divide)(void* totals, const void* weights, int64_t count) = nullptr;
  void (*finish)(const void* totals, void* results, int64_t count, DType dtype) = nullptr;
};

template <class T>
struct Products;

struct SamplerKernels;

struct Kernels {
  const char* name;
  GammaKernel<float> gamma_f32;
  GammaKernel<double> gamma_f64;
  Summation (*summation)(DType dtype);
  const CopyKernels* copy_kernels;
  const FormulaKernels* formulas;
  const FormulaKernels* iterations;
  const SamplerKernels* samplers;
  TileRoutines<float> tiles_f32;
  TileRoutines<double> tiles_f64;
  Replay replay;
  std::tuple<Conversions<float>, Conversions<double>> conversions;
  void (*add_products_f32)(const Products<float>& products);
  void (*add_products_f64)(const Products<double>& products);
};

// Best first.
std::vector<const Kernels*> supported_kernels();

// The best, or what PLICA_CPU asks for.
const Kernels& kernels();

inline const CopyKernels& copy_kernels() { return *kernels().copy_kernels; }

// Like kernels(), but a call on a few elements keeps away from AVX-512, which slows the clock of
// some processors for what follows: by 25% for a loop of such calls on a Skylake Xeon.
const Kernels& kernels_for(int64_t elements);

}  // namespace plica::cpu
