#include "core/operator.h"

#include "core/checks.h"

namespace plica::ops {

const Operators& operators() {
  static const Operators all = [] {
    Operators found;
    for (const auto add : {add_band, add_packing, add_segsum, add_folding, add_tiles,
                           add_local_filter, add_formulas, add_samplers}) {
      add(found);
    }
    return found;
  }();
  return all;
}

void check_out_fits(const Result& result, const ConstView& out) {
  if (out.shape != result.shape) refuse("out has shape ", out.shape, "; expected ", result.shape);
  if (result.may_convert) {
    if (!result.is_count) check_floating({nullptr, out.dtype, Dims(), Dims()});
  } else if (out.dtype != result.dtype) {
    refuse<DTypeError>("out has dtype ", out.dtype, "; expected ", result.dtype);
  }
}

}  // namespace plica::ops
