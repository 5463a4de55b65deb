// The checks, shapes and dtypes of a call to a catalogue function.
#pragma once

#include <cstdint>
#include <span>

#include "core/operator.h"
#include "formula/catalogue.h"

namespace plica::ops {

// Numbers and integers have no say, so counts do not widen a float32 model.
DType promoted(std::span<const Argument> arguments, Conventions conventions);

inline bool goes_anywhere(const ConstView& view) {
  return view.shape.empty() && view.device.kind == DeviceKind::cpu;
}

Dims broadcast(const Dims& known, std::string_view name, const Dims& shape);

// It refers to what it is made from. A set of axes has a bit for each.
struct CheckedArguments {
  const plan::FunctionFacts& facts;
  std::span<const Argument> arguments;
  const Options& options;
  Device device;
  Dims shape;  // of the elements, a function's own axis included
  std::uint64_t own_axis = 0;
  std::uint64_t reduced = 0;  // the own axis, if the result lacks it
  std::uint64_t summed = 0;

  // `weight` is one more array that broadcasts.
  CheckedArguments(Function function, std::span<const Argument> given, const Options& chosen,
                   const ConstView* weight = nullptr);

  [[nodiscard]] Dims shape_without(std::uint64_t axes) const;
  [[nodiscard]] Dims result_shape() const { return shape_without(reduced | summed); }
  [[nodiscard]] Dims result_strides() const;
  [[nodiscard]] DType result_dtype(Conventions conventions) const;

  // The axes that an argument is broadcast along.
  [[nodiscard]] std::uint64_t repeats_of(int argument) const;

  void check_device(std::string_view name, const ConstView& view) const;
  void check_output(const View& out, const Dims& expected, bool may_be_in_place) const;

 private:
  void check_sums();
};

// The strides of `view` along `shape`, from the last axis back. It lacks the axes in `absent`.
Dims stretched_strides(const ConstView& view, const Dims& shape, std::uint64_t absent = 0);

}  // namespace plica::ops
