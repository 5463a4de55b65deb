#include "window/reduction.h"

#include <cmath>

#include "core/checks.h"
#include "core/dtype.h"

namespace plica {
namespace {

using plan::Kind;

bool is_signed(DType dtype) { return dtype >= DType::int8 && dtype <= DType::int64; }

// Of an integer's magnitude.
int bits_of(DType dtype) {
  return dtype == DType::boolean ? 1 : 8 * static_cast<int>(size_of(dtype)) - is_signed(dtype);
}

bool holds(DType out, DType in) {
  const Kind kind = plan::facts(out).kind;
  if (kind == Kind::opaque || (kind == Kind::complex) != (plan::facts(in).kind == Kind::complex))
    return false;
  return !plan::is_whole(out) ||
         (plan::is_whole(in) && bits_of(out) >= bits_of(in) && is_signed(out) >= is_signed(in));
}

// No position has more terms.
double most_terms(const plan::Windows& windows) {
  double most = 1;
  for (const plan::WindowAxis& axis : {windows.depth, windows.rows, windows.cols}) {
    const auto count = static_cast<double>(axis.windows);
    const auto kernel = static_cast<double>(axis.kernel);
    const double own =
        std::min(count, std::ceil(kernel * axis.dilation / axis.stride) + (axis.shift != 0));
    most *= windows.mode != PaddingMode::zeros && axis.meets_padding() ? count * kernel : own;
  }
  return most;
}

}  // namespace

DType weight_dtype(DType windows, DType result) {
  const bool is_wide = plan::real_part(windows) == DType::float64 ||
                       plan::real_part(result) == DType::float64 ||
                       (plan::is_whole(result) && size_of(result) > 2);
  return is_wide ? DType::float64 : DType::float32;
}

namespace ops {

void check_summable(std::string_view name, const ConstView& view) {
  check_view(name, view);
  if (plan::facts(view.dtype).kind == Kind::opaque) {
    refuse<DTypeError>(name, " has dtype ", view.dtype,
                       "; expected floating, complex, integer or bool");
  }
}

DType check_reduction(std::string_view name, const ConstView& in, const Dims& kernel,
                      const Reduction& reduction) {
  const DType result = reduction.dtype.value_or(in.dtype);
  if (result != in.dtype && !holds(result, in.dtype))
    refuse<DTypeError>("dtype is ", result, "; expected one that holds ", name, "'s ", in.dtype);
  const bool is_fraction = reduction.reduce == Reduce::least_squares ||
                           (reduction.weight && reduction.reduce == Reduce::sum);
  if (is_fraction && plan::is_whole(result)) {
    refuse<DTypeError>(name, " has dtype ", in.dtype,
                       "; expected a floating one, or a floating dtype=, for a weighted sum");
  }
  check_weight(reduction, kernel, weight_dtype(in.dtype, result));
  return result;
}

void check_weight(const Reduction& reduction, const Dims& kernel, DType dtype) {
  if (!reduction.weight) return;
  const ConstView& weight = *reduction.weight;
  check_view("weight", weight);
  if (weight.shape != kernel)
    refuse("weight has shape ", weight.shape, "; expected a window's, ", kernel);
  if (weight.dtype != dtype)
    refuse<DTypeError>("weight has dtype ", weight.dtype, "; expected ", dtype);
}

void add_weight(plan::Windows& windows, const Reduction& reduction, const View& out) {
  windows.reduce = reduction.reduce;
  if (!reduction.weight) return;
  const ConstView& weight = *reduction.weight;
  check_placement("weight", weight, out, InPlace::refused);
  windows.weight = weight.data;
  Dims strides = weight.strides;
  for (plan::WindowAxis* axis : {&windows.cols, &windows.rows, &windows.depth}) {
    const int64_t stride = strides.empty() ? 0 : strides.pop_back();
    axis->weight_stride = axis->kernel > 1 ? stride : 0;
  }
}

void choose_total(plan::Windows& windows, DType out) {
  const DType in = windows.dtype;
  if (out == in && (!plan::is_whole(in) || windows.reduce == Reduce::sum)) return;
  windows.out_dtype = out;
  windows.total = weight_dtype(in, out);
  if (!plan::is_whole(out) || windows.weight != nullptr) return;
  // Floats are faster. They serve where a sum is exact and cannot wrap, and a mean rounds rightly.
  const int room = windows.reduce == Reduce::sum ? std::min(bits_of(out), 23) : 23;
  const bool floats_serve = std::ldexp(most_terms(windows), bits_of(in)) <= std::ldexp(1, room);
  windows.total = floats_serve ? DType::float32 : DType::int64;
}

}  // namespace ops
}  // namespace plica
