// Calls an operator on the arrays of any library: it reads the arguments, asks what to allocate,
// and runs. It names no operator.
#pragma once

#include <nanobind/nanobind.h>

#include "core/operator.h"

namespace plica::python {

// What an array library does for a call.
class Library {
 public:
  Library() = default;
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  virtual ~Library() = default;

  // The default float does not matter to a call that `has_floats`.
  virtual ops::Conventions conventions(bool has_floats) = 0;

  // These three return false or null to leave the call to another library.
  virtual bool describe(nanobind::handle array, std::string_view name, Argument& described) = 0;
  virtual bool describe_dtype(nanobind::handle dtype, DType& described) = 0;
  virtual nanobind::object convert(nanobind::handle /*array*/, DType /*dtype*/) { return {}; }

  // Whether the memory of a dense array on the CPU may be other than the library's own.
  virtual bool may_map_a_file(nanobind::handle /*array*/) { return false; }

  // For a dtype that plica knows only by its size. `like` has it.
  virtual Fill encode(nanobind::handle /*fill*/, nanobind::handle /*like*/) { return {}; }

  // On the device of `like`, and with its dtype if the result's is opaque. It sets the view's
  // address and device. `is_twin` says that `like` has the result's dtype, shape, strides and
  // device.
  virtual nanobind::object allocate(View& result, nanobind::handle like, bool is_twin) = 0;

  // Empty if the arrays have no values.
  virtual std::optional<Context> context(Device device) = 0;
  virtual void submit() {}
};

// Returns NotImplemented if the library declines. `out` and `like` may be None. Several results
// come as a tuple of four, with None for those that were not asked for.
nanobind::object call(const ops::Operator& op, Library& library, const nanobind::tuple& arguments,
                      nanobind::handle out, nanobind::handle like);

// Only reads the arguments, for a library that declines nothing.
void read_call(const ops::Operator& op, Library& library, const nanobind::tuple& arguments,
               ops::Invocation& operation);

// Replaces a list's values.
void read_list(nanobind::handle values, std::string_view name, Dims& list);
nanobind::tuple tuple_of(const Dims& list);

const ops::Operator& operator_named(nanobind::handle name);

}  // namespace plica::python
