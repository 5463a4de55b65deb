// The parameters that the window operators share.
#pragma once

#include "core/checks.h"
#include "core/operator.h"
#include "plica/window.h"

namespace plica::ops {

template <class Enum>
Enum member(std::string_view name, int64_t value, Enum last) {
  if (value < 0 || value > static_cast<int>(last))
    refuse(name, " is ", value, "; expected 0 to ", static_cast<int>(last));
  return static_cast<Enum>(value);
}

struct WindowFields {
  Dims kernel_size;
  Dims dilation;
  Dims padding;
  Dims stride;
  Dims padding_after;
  int64_t padding_mode = 0;
  bool patches = false;
  int64_t edge = 0;
  Axes channel_axis;

  void declare_geometry(Fields& fields) {
    fields.sizes("kernel_size", kernel_size);
    fields.sizes("dilation", dilation);
    fields.sizes("padding", padding);
    fields.sizes("stride", stride);
    fields.sizes("padding_after", padding_after);
    fields.integer("padding_mode", padding_mode);
  }

  void declare_layout(Fields& fields) {
    declare_geometry(fields);
    fields.flag("patches", patches);
  }

  void declare_options(Fields& fields) {
    fields.choice("edge", edge);
    fields.axes("channel_axis", channel_axis);
  }

  [[nodiscard]] Window window() const {
    const std::optional<Dims>& axes = channel_axis.some;
    return {kernel_size,
            dilation,
            padding,
            stride,
            padding_after,
            member("padding_mode", padding_mode, PaddingMode::circular),
            patches ? WindowLayout::patches : WindowLayout::columns,
            member("edge", edge, Edge::pad),
            axes && axes->size() == 1 ? std::optional((*axes)[0]) : std::nullopt};
  }
};

}  // namespace plica::ops
