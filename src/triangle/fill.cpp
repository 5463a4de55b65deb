#include "triangle/fill.h"

#include <cmath>
#include <limits>

#include <bit>
#include <cstring>

#include "core/checks.h"
#include "runtime/grid/convert.h"
#include "runtime/type_dispatch.h"

namespace plica::ops {
namespace {

template <class T>
bool write(double value, std::optional<__int128_t> whole, std::byte* to) {
  T element{};
  if constexpr (std::is_integral_v<T> || std::is_same_v<T, grid::Boolean>) {
    using Limits = std::numeric_limits<std::conditional_t<std::is_integral_v<T>, T, bool>>;
    if (!whole && value == std::floor(value) && std::abs(value) < 0x1p65)
      whole = static_cast<__int128_t>(value);
    if (!whole || *whole < Limits::min() || *whole > Limits::max()) return false;
    element = T{static_cast<decltype(Limits::max())>(*whole)};
  } else {
    element = grid::from_double<T>(value);
    if (std::isfinite(value) && !std::isfinite(grid::to_double(element))) return false;
  }
  std::memcpy(to, &element, sizeof element);
  return true;
}

}  // namespace

Fill fill_of(const Scalar& value, DType dtype) {
  Fill fill;
  fill.dtype = dtype;
  const bool is_complex = plan::facts(dtype).kind == plan::Kind::complex;
  const int64_t size = size_of(dtype);
  const DType part = !is_complex ? dtype
                     : size == 4 ? DType::float16
                     : size == 8 ? DType::float32
                                 : DType::float64;
  const bool holds = plan::with_real_type(part, [&]<class T>(T) {
    return write<T>(value.real, value.whole, fill.bytes.data()) &&
           (is_complex ? write<T>(value.imag, {}, &fill.bytes[sizeof(T)]) : value.imag == 0);
  });
  if (holds) return fill;
  if (value.imag == 0) refuse("fill is ", value.real, "; expected a value that ", dtype, " holds");
  refuse("fill is ", value.real, std::showpos, value.imag, "j; expected a value that ", dtype,
         " holds");
}

grid::U128 pattern_of(const Fill& fill, DType dtype) {
  if (fill.dtype.value_or(dtype) != dtype) {
    refuse<DTypeError>("fill has dtype ", fill.dtype.value_or(dtype), "; expected ", dtype);
  }
  const auto given = std::bit_cast<grid::U128>(fill.bytes);
  if ((given.low | given.high) == 0) return given;
  auto bytes = fill.bytes;
  for (auto done = size_of(dtype); done < grid::kPieceBytes; done *= 2)
    std::memcpy(&bytes[done], bytes.data(), done);
  return std::bit_cast<grid::U128>(bytes);
}

}  // namespace plica::ops
