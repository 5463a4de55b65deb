#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <initializer_list>
#include <string>

#include "plica/error.h"

namespace plica::detail {

/// A short list of per-axis values that never allocates, and copies only what it holds.
template <class T, std::size_t Capacity>
class InlineVector {
 public:
  using value_type = T;

  // Not defaulted: value-initialisation would then clear the whole capacity.
  InlineVector() {}  // NOLINT(modernize-use-equals-default)
  InlineVector(std::initializer_list<T> values) : InlineVector(values.begin(), values.end()) {}
  template <class Iterator>
  InlineVector(Iterator first, Iterator last) {
    std::size_t count = 0;
    for (; first != last; ++first, ++count) {
      if (count == Capacity) refuse_more();
      put(count, static_cast<T>(*first));
    }
    size_ = count;
  }
  InlineVector(const InlineVector& other) noexcept { *this = other; }
  InlineVector& operator=(const InlineVector& other) noexcept {
    if (this == &other) return *this;
    const std::size_t count = size_ = other.size_;
    for (std::size_t i = 0; i < count; ++i) put(i, other.values_[i]);
    return *this;
  }
  ~InlineVector() = default;

  void push_back(const T& value) {
    if (size_ == Capacity) refuse_more();
    values_[size_++] = value;
  }
  T pop_back() { return values_[--size_]; }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] T* data() { return values_.data(); }
  [[nodiscard]] const T* data() const { return values_.data(); }
  [[nodiscard]] T* begin() { return data(); }
  [[nodiscard]] T* end() { return data() + size_; }
  [[nodiscard]] const T* begin() const { return data(); }
  [[nodiscard]] const T* end() const { return data() + size_; }
  [[nodiscard]] T& back() { return values_[size_ - 1]; }
  [[nodiscard]] const T& back() const { return values_[size_ - 1]; }
  T& operator[](std::size_t i) { return values_[i]; }
  const T& operator[](std::size_t i) const { return values_[i]; }

  friend bool operator==(const InlineVector& a, const InlineVector& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  // Keeps a loop of these a loop: a block copy takes longer to start than a few values take.
  void put(std::size_t i, const T& value) {
    values_[i] = value;
    __asm__("");
  }

  [[noreturn]] static void refuse_more() {
    throw ArgumentError("too many axes: expected at most " + std::to_string(Capacity));
  }

  std::size_t size_ = 0;
  std::array<T, Capacity> values_;
};

}  // namespace plica::detail
