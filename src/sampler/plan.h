// What a back end needs to draw. It has a formula's operands, in the row-major order of the draws.
#pragma once

#include "formula/plan.h"
#include "plica/samplers.h"

namespace plica::plan {

using math::Along;
using math::kMostParameters;

struct SamplerFacts {
  Sampler sampler;
  std::string_view name;
  const char* label;  // for profilers
  int arity;
  std::array<std::string_view, kMostArguments> arguments;
  math::Example example;
  bool counts;
  bool gives_logarithms;
  Along along;
};

// In the order of Sampler.
std::span<const SamplerFacts> samplers();

inline const SamplerFacts& facts(Sampler sampler) {
  return samplers()[static_cast<std::size_t>(sampler)];
}

// An element's offset in this operand is its index. It has no memory.
inline constexpr int kIndex = kMostParameters;
inline constexpr int kKey = kMask;

// A row's total is added up in levels. Of n entries, part p < ceil(n / kFanIn) takes p and then
// every such count of parts further. So the order depends on the length alone.
inline constexpr int64_t kFanIn = 32;

struct Draws : Operands {
  Sampler sampler;
  unsigned wanted = 0;  // a bit for each gradient; none for the draws themselves
  bool wide = false;
  int64_t count = 1;                   // of the elements or, along an axis, the rows
  std::array<std::uint32_t, 4> key{};  // for the words that kKey lacks
  int key_words = 0;
  int64_t key_stride = 0;
  void* workspace = nullptr;

  [[nodiscard]] unsigned outputs() const { return wanted == 0 ? 1 : wanted; }
};

// On a GPU, the shares of so many rows at a time keep their partial totals in the workspace.
inline int64_t rows_at_once(int64_t rows, int64_t length) {
  return std::clamp<int64_t>((1 << 20) / ((length - 1) / kFanIn + 1), 1, rows);
}

}  // namespace plica::plan

PLICA_DECLARE_RUNS(Draws)
