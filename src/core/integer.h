// Integer helpers.
#pragma once

#include <algorithm>
#include <cstdint>

namespace plica {

using std::int64_t;

// Many processors divide 32-bit numbers three times as fast.
template <class Int>
constexpr Int quotient(Int dividend, Int divisor) {
  const auto narrow_dividend = static_cast<std::int32_t>(dividend);
  const auto narrow_divisor = static_cast<std::int32_t>(divisor);
  if (divisor == 1) return dividend;
  return narrow_dividend == dividend && narrow_divisor == divisor ? narrow_dividend / narrow_divisor
                                                                  : dividend / divisor;
}

// Both round as their names say for a dividend of either sign. The divisor is positive.
template <class Int>
constexpr Int floor_div(Int dividend, Int divisor) {
  const Int whole = quotient(dividend, divisor);
  return whole - (whole * divisor > dividend ? 1 : 0);
}

template <class Int>
constexpr Int ceil_div(Int dividend, Int divisor) {
  const Int whole = quotient(dividend, divisor);
  return whole + (whole * divisor < dividend ? 1 : 0);
}

// The integers from `begin` up to, but without, `end`.
struct Range {
  int64_t begin;
  int64_t end;

  [[nodiscard]] constexpr int64_t size() const { return end - begin; }
  [[nodiscard]] constexpr bool empty() const { return end <= begin; }

  // The intersection. It lies inside `outer` even when it is empty.
  [[nodiscard]] constexpr Range within(Range outer) const {
    const int64_t first = std::clamp(begin, outer.begin, outer.end);
    return {first, std::clamp(end, first, outer.end)};
  }

  friend constexpr bool operator==(Range, Range) = default;
};

// Block `index` of those that cut `count` items into runs of `block`.
constexpr Range block_range(int64_t index, int64_t block, int64_t count) {
  const int64_t begin = index * block;
  return {begin, begin + std::min(block, count - begin)};
}

// Removes the lowest digit from `number` and returns it.
constexpr int64_t take_digit(int64_t& number, int64_t base) {
  const int64_t rest = quotient(number, base);
  const int64_t digit = number - rest * base;
  number = rest;
  return digit;
}

// A block size of at most `limit` that cuts `count` items into nearly equal runs.
constexpr int64_t even_block(int64_t count, int64_t limit) {
  return count <= limit ? count : ceil_div(count, ceil_div(count, std::max<int64_t>(limit, 1)));
}

}  // namespace plica
