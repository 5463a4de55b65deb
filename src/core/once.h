#pragma once

#include <atomic>
#include <memory>

namespace plica::plan {

// A value that is made at first use and kept until the process ends. Racing threads may each make
// one, and all get the winner's. No lock is held, so fork() cannot leave the child waiting.
template <class T>
class Once {
 public:
  [[nodiscard]] const T* peek() const { return value_.load(std::memory_order_acquire); }

  // `fill` takes a T&.
  template <class Fill>
  const T& get(const Fill& fill) {
    const T* known = peek();
    if (known != nullptr) return *known;
    auto fresh = std::make_unique<T>();
    fill(*fresh);
    return value_.compare_exchange_strong(known, fresh.get()) ? *fresh.release() : *known;
  }

 private:
  std::atomic<const T*> value_ = nullptr;
};

}  // namespace plica::plan
