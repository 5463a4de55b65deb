// The operators that list a triangle: its elements, or their indices.
#include "runtime/cpu/kernels.h"
#include "runtime/cpu/parallel.h"
#include "triangle/packing/plan.h"

namespace plica::cpu {

void run(const plan::Packing& packing, ParallelFor parallel_for) {
  const grid::Staircase& stairs = packing.staircase;
  const int64_t per_item = packing.mirrors ? stairs.cols : 1;
  const int64_t per_matrix = packing.unpacks ? stairs.rows * stairs.cols / per_item : stairs.count;
  const int64_t size = packing.element_size;
  const auto move = packing.mirrors   ? copy_kernels().unpack_mirrored
                    : packing.unpacks ? copy_kernels().unpack
                                      : copy_kernels().pack;
  // Short rows would not pay for a call each, so a call takes that row of many matrices.
  constexpr int64_t kGroupBytes = 16384;
  plan::Axes outer = packing.batch;
  const plan::Axis matrices = plan::take_innermost(outer);
  const int64_t least = stairs.cols * size < 1024 ? 8 : 1;
  const int64_t layers =
      even_block(matrices.size, std::max(kGroupBytes / size / stairs.rows / stairs.cols, least));
  const int64_t groups = ceil_div(matrices.size, layers);
  const int64_t items = plan::element_count(outer) * groups * per_matrix;
  in_parallel(parallel_for, items, 2 * size * layers * per_item, [&](Range range) {
    for (int64_t group = range.begin / per_matrix; group * per_matrix < range.end; ++group) {
      const int64_t first = group * per_matrix;
      int64_t number = group;
      const Range layer = block_range(take_digit(number, groups), layers, matrices.size);
      const plan::Odometer at(outer, number);
      move(packing,
           static_cast<const std::byte*>(packing.in) +
               size * (at.in() + layer.begin * matrices.in_stride),
           static_cast<std::byte*>(packing.out) +
               size * (at.out() + layer.begin * matrices.out_stride),
           {layer.size(), matrices.in_stride, matrices.out_stride},
           Range{range.begin - first, range.end - first}.within({0, per_matrix}));
    }
  });
}

void run(const plan::Indices& indices, ParallelFor parallel_for) {
  const auto write = copy_kernels().write_indices;
  in_parallel(parallel_for, indices.staircase.count, indices.wide ? 16 : 8,
              [&](Range range) { write(indices, range); });
}

}  // namespace plica::cpu
