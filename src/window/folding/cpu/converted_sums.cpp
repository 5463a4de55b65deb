#include "window/folding/cpu/converted_sums.h"

#include <array>

#include "runtime/cpu/convert.h"
#include "runtime/type_dispatch.h"

namespace plica::cpu {
namespace {

using grid::Stored;
using grid::WholeSum;

// Calls visit(terms, totals, weights) with the offsets of each run.
template <class Visit>
void for_each_run(const Addition& addition, const Visit& visit) {
  for (int64_t run = 0; run < addition.runs; ++run) {
    for (int64_t row = 0; row < addition.rows; ++row) {
      const auto at = [&](Addition::Steps steps) { return run * steps.run + row * steps.row; };
      visit(at(addition.terms_step), at(addition.totals_step), at(addition.weights_step));
    }
  }
}

template <class Total>
void add_converted(const Addition& addition) {
  const Reader<Total> read = reader_of<Total>(addition.dtype);
  const int64_t from = addition.terms_step.element;
  const int64_t to = addition.totals_step.element;
  const int64_t by = addition.weights_step.element;
  std::array<Total, 256> terms;
  for_each_run(addition, [&](int64_t first_term, int64_t first_total, int64_t first_weight) {
    for (int64_t done = 0; done < addition.length; done += std::ssize(terms)) {
      const int64_t count = std::min<int64_t>(std::ssize(terms), addition.length - done);
      read(addition.terms, first_term + done * from, from, terms.data(), count);
      Total* __restrict totals = static_cast<Total*>(addition.totals) + first_total + done * to;
      const Total* weights = static_cast<const Total*>(addition.weights) + first_weight + done * by;
      if (to == 1 && by == 0) {
        for (int64_t i = 0; i < count; ++i) totals[i] += terms[i] * *weights;
      } else {
        for (int64_t i = 0; i < count; ++i) totals[i * to] += terms[i] * weights[i * by];
      }
    }
  });
}

template <class Total>
void finish_converted(const void* totals, void* results, int64_t count, DType dtype) {
  writer_of<Total>(dtype)(static_cast<const Total*>(totals), results, 0, 1, count);
}

void add_whole(const Addition& addition) {
  const auto type = static_cast<Stored>(addition.dtype);
  const auto* terms = static_cast<const math::U8*>(addition.terms);
  for_each_run(addition, [&](int64_t term, int64_t total, int64_t /*weight*/) {
    for (int64_t i = 0; i < addition.length; ++i) {
      static_cast<WholeSum*>(addition.totals)[total + i * addition.totals_step.element].add(
          type, grid::read_bits(type, terms, term + i * addition.terms_step.element));
    }
  });
}

template <bool Mean>
void finish_whole(const void* totals, void* results, int64_t count, DType dtype) {
  for (int64_t i = 0; i < count; ++i) {
    const WholeSum& sum = static_cast<const WholeSum*>(totals)[i];
    grid::write_bits(static_cast<Stored>(dtype), static_cast<math::U8*>(results), i,
                     Mean ? sum.mean() : sum.wrapped());
  }
}

}  // namespace

Summation converted_summation(const plan::Fold& fold) {
  const DType total = fold.total.value_or(fold.dtype);
  if (total == DType::int64) {
    return {.total_size = sizeof(WholeSum),
            .add = add_whole,
            .finish = fold.reduce == Reduce::sum ? finish_whole<false> : finish_whole<true>};
  }
  Summation summation = kernels().summation(total);
  summation.totals_are_results = fold.result_dtype() == total;
  plan::with_total_type(total, [&]<class Total>(Total) {
    summation.add = summation.add_weighted = add_converted<Total>;
    summation.finish = finish_converted<Total>;
  });
  return summation;
}

}  // namespace plica::cpu
