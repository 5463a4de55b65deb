/// What plica throws. An ArgumentError is thrown before anything is written.
#pragma once

#include <stdexcept>

#include "plica/export.h"

namespace plica {

/// An argument was refused. The message names it, its value and what was expected.
class PLICA_API ArgumentError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// An array has an element type that the operator does not take.
class PLICA_API DTypeError : public ArgumentError {
 public:
  using ArgumentError::ArgumentError;
};

/// An axis is out of range.
class PLICA_API AxisError : public ArgumentError {
 public:
  using ArgumentError::ArgumentError;
};

/// An output overlaps itself or an input.
class PLICA_API OverlapError : public ArgumentError {
 public:
  using ArgumentError::ArgumentError;
};

/// A processor or a GPU cannot do what was asked of it.
class PLICA_API DeviceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace plica
