#include "formula/cpu/totals.h"

#include <algorithm>

#include "core/float_mode.h"
#include "plica/math/catalogue/tiers.h"
#include "runtime/cpu/wide_sum.h"

namespace plica::cpu {
namespace {

using Total = WideSum<double>;

// A unit has at least this many terms and steps, to outweigh its partial sums.
constexpr int64_t kLeastTerms = 1 << 14;
constexpr int64_t kLeastSteps = 32;
constexpr int64_t kLeastLanes = 64;
constexpr int64_t kMostSplits = 256;
constexpr int64_t kMostPartials = 1 << 18;

}  // namespace

Sums::Sums(const plan::Formula& formula, int64_t width, int64_t most_columns)
    : formula_(formula),
      width_(width),
      block_(std::min(width, most_columns)),
      blocks_(ceil_div(width, block_)) {
  const int64_t most_splits =
      std::clamp<int64_t>(kMostPartials / formula.batch / width, 1, kMostSplits);
  const int64_t least =
      std::max(kLeastSteps, kLeastTerms / (block_ * (formula.sums_along ? formula.along.size : 1)));
  chunk_ = std::min(formula.summed, std::max(least, ceil_div(formula.summed, most_splits)));
  splits_ = ceil_div(formula.summed, chunk_);
  for_each_bit(formula.sums, [&](int output) {
    outputs_[output].open(formula, plan::kFirstOutput + output, Stream::Walk::sums);
    if (splits_ > 1) partials_[output].resize(splits_ * formula.batch * width);
  });
}

Sums::Unit Sums::unit(int64_t index) const {
  const int64_t block = take_digit(index, blocks_);
  const int64_t split = take_digit(index, splits_);
  return {index, split, block_range(split, chunk_, formula_.summed),
          block_range(block, block_, width_)};
}

int64_t Sums::first_step(int64_t index) const {
  const Unit at = unit(index);
  return at.item * formula_.summed + at.steps.begin;
}

void Sums::finish() const {
  if (splits_ == 1) return;
  const plan::DefaultFloatMode mode;
  const int64_t count = formula_.batch * width_;
  for_each_bit(formula_.sums, [&](int output) {
    for (int64_t first = 0; first < count; first += kTileLength) {
      const auto run = static_cast<int>(std::min<int64_t>(count - first, kTileLength));
      std::array<double, kTileLength> high{};
      std::array<double, kTileLength> low{};
      for (int64_t split = 0; split < splits_; ++split) {
        kernels().tiles_f64.add_around(high.data(), low.data(), run, 0,
                                       &partials_[output][split * count + first], run);
      }
      for (int i = 0; i < run; ++i) high[i] = Total::of(high[i], low[i]).value();
      outputs_[output].write(first, run, high.data());
    }
  });
}

Adder::Adder(Sums& sums, int output, int64_t first_unit)
    : sums_(sums), output_(output), index_(first_unit) {}

void Adder::start_unit() {
  unit_ = sums_.unit(index_++);
  length_ = unit_.steps.size() * unit_.columns.size();
  // A few sums are each dealt out to several totals, so that those fill vectors.
  lanes_ = unit_.columns.size();
  if (length_ >= 8 * kLeastLanes) lanes_ *= ceil_div(kLeastLanes, lanes_);
  done_ = 0;
  totals_.assign(2 * lanes_, 0);
}

void Adder::end_unit() {
  const auto total = [&](int64_t i) { return Total::of(totals_[i], totals_[lanes_ + i]); };
  const int64_t first = unit_.item * sums_.width_ + unit_.columns.begin;
  const int64_t columns = unit_.columns.size();
  // The upper half of the totals joins the lower, until each sum has one.
  for (int64_t each = lanes_ / columns; each > 1;) {
    const int64_t moved = each / 2 * columns;
    each -= each / 2;
    for (int64_t i = 0; i < moved; ++i) {
      Total sum = total(i);
      sum.add(total(each * columns + i));
      totals_[i] = sum.high;
      totals_[lanes_ + i] = sum.low;
    }
  }
  if (sums_.splits_ > 1) {
    double* partials =
        &sums_.partials_[output_][unit_.split * sums_.formula_.batch * sums_.width_ + first];
    for (int64_t i = 0; i < columns; ++i) partials[i] = total(i).value();
    return;
  }
  for (int64_t i = 0; i < columns; ++i) {
    if (finished_count_ == kTileLength) flush();
    if (finished_count_ == 0) first_finished_ = first + i;
    finished_[finished_count_++] = total(i).value();
  }
}

void Adder::flush() {
  if (finished_count_ > 0)
    sums_.outputs_[output_].write(first_finished_, finished_count_, finished_.data());
  finished_count_ = 0;
}

template <class T>
void Adder::add_short_rows(const TileRoutines<T>& routines, const T* terms, int count) {
  const auto length = static_cast<int>(sums_.chunk_);
  const auto finish = [&](const T* whole, int rows) {
    if (finished_count_ + rows > kTileLength) flush();
    if (finished_count_ == 0) first_finished_ = index_;
    routines.add_rows(whole, rows, length, finished_.data() + finished_count_);
    finished_count_ += rows;
    index_ += rows;
  };
  std::vector<T>& held = std::get<std::vector<T>>(waiting_);
  held.resize(length);
  T* const waiting = held.data();
  if (done_ > 0) {
    const int rest = std::min(count, length - static_cast<int>(done_));
    std::copy_n(terms, rest, waiting + done_);
    done_ += rest;
    if (done_ < length) return;
    finish(waiting, 1);
    terms += rest;
    count -= rest;
  }
  finish(terms, count / length);
  done_ = count % length;
  std::copy_n(terms + count - done_, done_, waiting);
}

template <class T>
void Adder::add(const TileRoutines<T>& routines, const T* terms, int count) {
  if (sums_.has_short_rows()) return add_short_rows(routines, terms, count);
  while (count > 0) {
    if (done_ == length_) start_unit();
    const auto run = static_cast<int>(std::min<int64_t>(count, length_ - done_));
    routines.add_around(totals_.data(), totals_.data() + lanes_, lanes_, done_ % lanes_, terms,
                        run);
    terms += run;
    count -= run;
    done_ += run;
    if (done_ == length_) end_unit();
  }
}

template void Adder::add(const TileRoutines<float>&, const float*, int);
template void Adder::add(const TileRoutines<double>&, const double*, int);

}  // namespace plica::cpu
