// The checks that all operators share. Each throws an ArgumentError.
#pragma once

#include <algorithm>
#include <sstream>
#include <string_view>

#include "core/integer.h"
#include "plica/context.h"
#include "plica/error.h"
#include "plica/view.h"

namespace plica {

std::ostream& operator<<(std::ostream& stream, DType dtype);
std::ostream& operator<<(std::ostream& stream, Device device);

namespace detail {
std::ostream& operator<<(std::ostream& stream, const Dims& dims);
}

namespace ops {

template <class Error = ArgumentError, class... Parts>
[[noreturn]] __attribute__((cold, noinline)) void refuse(const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw Error(message.str());
}

inline void check_at_least(std::string_view name, int64_t value, int64_t least) {
  if (value < least) refuse(name, " is ", value, "; expected at least ", least);
}

// No size is negative, and the bytes of such an array fit in int64.
void check_shape(std::string_view name, const Dims& shape, DType dtype);

// The view describes memory that a program could have.
void check_view(std::string_view name, const ConstView& view);

// Likewise, and it is floating, integer or boolean.
void check_real(std::string_view name, const ConstView& view);

void check_floating(const View& out);

// The axis of an array of that rank. A negative one counts from the end.
std::size_t checked_axis(std::string_view name, int64_t axis, int64_t rank);

// `out` is a valid view of that shape, and has each element to itself.
void check_out(const View& out, const Dims& shape);

enum class InPlace : bool { refused, allowed };

// `out` lies on the input's device, apart from the input or, if allowed, exactly on it.
void check_placement(std::string_view name, const ConstView& in, const View& out, InPlace in_place);

void check_same_dtype(const ConstView& in, const View& out);

// All checks of an `out` that lies apart from the input and has its dtype. Returns whether there is
// anything to write.
bool check_result(std::string_view name, const ConstView& in, const View& out, const Dims& shape);

// Checks that the workspace has that many bytes, and returns what is left after them.
std::span<std::byte> take_workspace(std::size_t bytes, const Context& context);

inline bool is_empty(const Dims& shape) { return std::ranges::find(shape, 0) != shape.end(); }

}  // namespace ops
}  // namespace plica
