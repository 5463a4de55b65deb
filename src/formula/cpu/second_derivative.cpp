#include "formula/cpu/second_derivative.h"

#include "plica/math/catalogue/entries.h"

namespace plica::cpu {
namespace {

using Dual = math::Dual<double>;

template <class Entry>
void gradients([[maybe_unused]] const Dual* in, [[maybe_unused]] Dual* out,
               [[maybe_unused]] unsigned wanted) {
  if constexpr (Entry::kIterates)
    math::tier_gradients<Entry>(in, out, wanted, Dual(math::kMostCancellation));
}

#define PLICA_GRADIENTS(name, Entry, ...) gradients<math::Entry>,
constexpr std::array kGradients = {PLICA_FORMULAS(PLICA_GRADIENTS)};

}  // namespace

double second_derivative(Function function, const double* arguments, int output, int direction) {
  Dual in[math::kTailArgument + 1];
  for (int i = 0; i <= math::kTailArgument; ++i) in[i] = {arguments[i], i == direction ? 1.0 : 0.0};
  Dual out[math::kMostArguments] = {};
  kGradients[static_cast<std::size_t>(function)](in, out, 1U << output);
  return math::isnan(out[output].value) ? out[output].value : out[output].derivative;
}

}  // namespace plica::cpu
