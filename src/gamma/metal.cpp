#include <algorithm>
#include <array>

#include "core/float_mode.h"
#include "core/once.h"
#include "gamma/metal_threads.h"
#include "gamma/routine.h"
#include "runtime/grid/convert.h"
#include "runtime/metal/launch.h"

namespace plica::metal {
namespace {

using Table = std::array<std::uint16_t, 1 << 16>;

template <class Half>
const Table& table_of(int order) {
  static std::array<plan::Once<Table>, math::kMaxOrder - plan::kLgammaOrder + 1> tables;
  return tables[order - plan::kLgammaOrder].get([order](Table& table) {
    const plan::DefaultFloatMode mode;
    plan::with_gamma_function(order, [&](const auto& function) {
      for (std::size_t bits = 0; bits < table.size(); ++bits) {
        const double x = Half{static_cast<std::uint16_t>(bits)}.widened();
        const double y = math::is_usual(x) ? function.usual(x) : function.reflected(x);
        table[bits] = grid::nearest_half<Half>(grid::with_tie_broken(order, x, y)).bits;
      }
    });
  });
}

}  // namespace

void run(const plan::Gamma& gamma, Launches& launches) {
  const bool tabled = gamma.in_type == DType::float16 || gamma.in_type == DType::bfloat16;
  const plan::Layout layout = plan::layout_of(gamma, tabled ? 2 : 4);
  plan::with_index(layout.is_narrow(), [&](auto index) {
    using Index = decltype(index);
    const grid::GammaArguments<Index> arguments = {
        static_cast<grid::Stored>(gamma.in_type), static_cast<grid::Stored>(gamma.out_type),
        plan::float_order(gamma.order), layout.grid<Index>()};
    if (tabled) {
      list(launches, "table_U16", arguments, kStepsOfCopy, {gamma.in, gamma.out},
           gamma.in_type == DType::float16 ? table_of<math::Float16>(gamma.order)
                                           : table_of<math::BFloat16>(gamma.order));
    } else {
      constexpr std::array kRoutines = {"lgamma_U8", "digamma_U8", "trigamma_U8", "polygamma_U8"};
      list(launches, kRoutines[std::min(gamma.order, 2) - plan::kLgammaOrder], arguments,
           512.0 * (1 + std::max(gamma.order, 0) / 8.0), {gamma.in, gamma.out});
    }
  });
}

}  // namespace plica::metal
