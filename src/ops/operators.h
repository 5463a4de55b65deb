// Every operator behind one interface, backward passes included. A binding reads a call as the
// parameters say, asks `infer` what to allocate, and calls `run`. It needs to know no operator.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ops/function_arguments.h"
#include "plica/triangle.h"

namespace plica::ops {

enum class Takes : std::uint8_t {
  operand,  // an array, a number or a sparse matrix
  array,
  optional_array,
  size,  // an integer, which may come from a shape
  sizes,
  integer,  // one that does not
  integers,
  flag,
  choice,  // the number of one of a few alternatives
  fill,
  axes,   // optional: integers, or all
  dtype,  // optional
};

struct Parameter {
  std::string_view name;
  Takes takes;
};

// The values of the parameters: of each kind, in their order.
struct Call {
  static constexpr int kMostArrays = plan::kMostArguments + 2;

  Argument arrays[kMostArrays];
  bool present[kMostArrays] = {};
  std::int64_t integers[5] = {};
  Dims lists[6];
  Fill fill;
  std::optional<Dims> axes;
  bool all_axes = false;
  std::optional<DType> dtype;
  Conventions conventions;
};

struct Result {
  Dims shape;
  Dims strides;
  DType dtype;
  bool wanted;
};

struct Results {
  detail::InlineVector<Result, plan::kMostArguments> each;
  std::size_t workspace = 0;
  bool are_several = false;  // one for each argument, even if there is only one
};

struct Outputs {
  std::span<const std::optional<View>> views;
  bool are_fresh;

  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): a lone result is always wanted
  [[nodiscard]] const View& first() const { return *views[0]; }
};

struct Operator {
  std::string name;
  std::vector<Parameter> parameters;
  std::size_t required;  // the others may be left out: a size or an integer is then -1
  void (*infer)(const Operator& self, const Call& call, Results& results);
  void (*run)(const Operator& self, const Call& call, Outputs outputs, const Context& context);
  // The dtype that an array must first be converted to, if any.
  std::optional<DType> (*conversion)(const Call& call, int array) = nullptr;
  bool moves_bits = false;                     // so it takes any dtype
  const plan::FunctionFacts* facts = nullptr;  // for a function of the catalogue
  bool is_internal = false;                    // no framework is told of it
};

const std::vector<Operator>& operators();

// What can be checked of the caller's `out` without its memory.
void check_out_fits(const Operator& self, const Call& call, const Result& result,
                    const ConstView& out);

}  // namespace plica::ops
