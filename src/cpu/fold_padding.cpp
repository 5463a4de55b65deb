// The tiles drop what lands in the padding. Where it mirrors the image instead, the few positions
// that it mirrors are summed again, one at a time.
#include "cpu/backend.h"
#include "cpu/parallel.h"
#include "cpu/window.h"
#include "plan/float_mode.h"
#include "plan/general_launches.h"

namespace plica::cpu {
namespace {

template <class T, bool Weighted>
void fold_borders(const plan::Fold& fold, ParallelFor parallel_for) {
  constexpr int64_t kWorkPerRow = 4096;
  const auto covers = plan::covers_of<int64_t>(fold);
  const int64_t rows = plan::element_count(fold.planes) * fold.depth.size * fold.rows.size;
  in_parallel(parallel_for, rows, kWorkPerRow, [&](Range range) {
    const plan::DefaultFloatMode mode;
    for (int64_t row = range.begin; row < range.end; ++row) {
      int64_t number = row;
      const int64_t y = take_digit(number, fold.rows.size);
      const int64_t z = take_digit(number, fold.depth.size);
      const plan::Odometer at(fold.planes, number);
      T* out = static_cast<T*>(fold.out) + at.out() + z * fold.depth.image_stride +
               y * fold.rows.image_stride;
      const bool inner = covers.depth.is_inner(z) && covers.rows.is_inner(y);
      const Range done =
          inner ? Range{covers.cols.inner_begin, covers.cols.inner_end} : Range{0, 0};
      for (const Range side : {Range{0, done.begin}, Range{done.end, fold.cols.size}}) {
        for (int64_t x = side.begin; x < side.end; ++x) {
          out[x * fold.cols.image_stride] = grid::fold_position<Weighted>(
              covers, static_cast<const T*>(fold.in) + at.in(), z, y, x);
        }
      }
    }
  });
}

}  // namespace

void run(const plan::Fold& fold, ParallelFor parallel_for) {
  fold_tiles(fold, parallel_for);
  if (fold.mode == PaddingMode::zeros) return;
  plan::with_gathered_type(fold, [&]<class T, bool Weighted>(T, std::bool_constant<Weighted>) {
    fold_borders<T, Weighted>(fold, parallel_for);
  });
}

}  // namespace plica::cpu
