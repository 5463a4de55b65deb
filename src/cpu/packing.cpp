// The operators that list a triangle: its elements, or their indices.
#include "cpu/backend.h"
#include "cpu/kernels.h"
#include "cpu/parallel.h"

namespace plica::cpu {

void run(const plan::Packing& packing, ParallelFor parallel_for) {
  const grid::Staircase& stairs = packing.staircase;
  const int64_t per_matrix = packing.unpacks ? stairs.rows * stairs.cols : stairs.count;
  const int64_t size = packing.element_size;
  const auto move = packing.unpacks ? movers().unpack : movers().pack;
  in_parallel(parallel_for, plan::element_count(packing.batch) * per_matrix, 2 * size,
              [&](Range range) {
                plan::Odometer at(packing.batch, range.begin / per_matrix);
                for (int64_t first = range.begin / per_matrix * per_matrix; first < range.end;
                     first += per_matrix, at.advance()) {
                  move(packing, static_cast<const std::byte*>(packing.in) + size * at.in(),
                       static_cast<std::byte*>(packing.out) + size * at.out(),
                       Range{range.begin - first, range.end - first}.within({0, per_matrix}));
                }
              });
}

void run(const plan::Indices& indices, ParallelFor parallel_for) {
  const auto write = movers().write_indices;
  in_parallel(parallel_for, indices.staircase.count, indices.wide ? 16 : 8,
              [&](Range range) { write(indices, range); });
}

}  // namespace plica::cpu
