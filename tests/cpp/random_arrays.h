// Seeded arrays in random layouts.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

#include "plica/view.h"

namespace plica::test {

using std::int64_t;

class Random {
 public:
  int64_t between(int64_t low, int64_t high) {
    return std::uniform_int_distribution(low, high)(engine_);
  }
  int64_t among(const std::vector<int64_t>& values) {
    return values[between(0, std::ssize(values) - 1)];
  }
  void shuffle(Dims& values) { std::ranges::shuffle(values, engine_); }

 private:
  std::mt19937_64 engine_{1};
};

// Its buffer ends where its elements do, so a sanitizer sees any stray access past them.
class Array {
 public:
  Array(Random& random, DType dtype, const Dims& shape)
      : dtype_(dtype), shape_(shape), strides_(shape) {
    Dims order = shape;
    std::iota(order.begin(), order.end(), 0);
    std::ranges::reverse(order);
    if (random.between(0, 1) == 0) random.shuffle(order);
    const bool gaps = random.between(0, 2) == 0;
    first_ = random.among({0, 0, 1, 3});
    int64_t extent = 1;
    for (const int64_t axis : order) {
      strides_[axis] = gaps ? (extent + random.between(0, 2)) * random.among({1, 1, -1}) : extent;
      extent += std::abs(strides_[axis]) * std::max<int64_t>(shape[axis] - 1, 0);
    }
    bytes_.resize((first_ + extent) * size_of(dtype));
    for (const int64_t axis : order)
      first_ -= std::min<int64_t>(strides_[axis], 0) * std::max<int64_t>(shape[axis] - 1, 0);
    // As floats of any width these are finite, so that their sums compare as bytes.
    for (std::uint8_t& byte : bytes_) byte = static_cast<std::uint8_t>(random.between(0x38, 0x42));
  }

  View view() { return {bytes_.data() + first_ * size_of(dtype_), dtype_, shape_, strides_}; }
  [[nodiscard]] const std::vector<std::uint8_t>& bytes() const { return bytes_; }

 private:
  DType dtype_;
  Dims shape_;
  Dims strides_;
  int64_t first_;
  std::vector<std::uint8_t> bytes_;
};

}  // namespace plica::test
