// The sums of a formula. They are cut into units by the shapes alone. One thread adds up a unit in
// a fixed order, and the units of a sum are then added in theirs.
#pragma once

#include <array>
#include <tuple>
#include <vector>

#include "formula/cpu/operands.h"

namespace plica::cpu {

class Sums {
 public:
  // Some steps of the summed axes, and some of the columns that lie inside them.
  struct Unit {
    int64_t item;  // of the batch
    int64_t split;
    Range steps;
    Range columns;
  };

  // One step of the summed axes has `width` terms, for as many sums. A unit takes at most
  // `most_columns` of those.
  Sums(const plan::Formula& formula, int64_t width, int64_t most_columns);

  [[nodiscard]] int64_t units() const { return formula_.batch * splits_ * blocks_; }
  [[nodiscard]] int64_t terms_per_unit() const { return chunk_ * block_; }
  [[nodiscard]] bool has_whole_steps() const { return blocks_ == 1; }
  // Whether each unit is one whole sum of at most a tile's terms.
  [[nodiscard]] bool has_short_rows() const {
    return width_ == 1 && splits_ == 1 && chunk_ <= kTileLength &&
           !plan::facts(formula_.function).has_axis;
  }
  [[nodiscard]] Unit unit(int64_t index) const;

  // The number of the plan's step at which a unit starts. It may be the one past the last unit.
  [[nodiscard]] int64_t first_step(int64_t index) const;

  // After all units are done.
  void finish() const;

 private:
  friend class Adder;

  const plan::Formula& formula_;
  int64_t width_;
  int64_t block_;
  int64_t blocks_;
  int64_t chunk_;
  int64_t splits_;
  std::array<Stream, plan::kMostArguments> outputs_;
  std::array<std::vector<double>, plan::kMostArguments> partials_;
};

// Takes the terms of one output in order, from the start of a unit on.
class Adder {
 public:
  Adder(Sums& sums, int output, int64_t first_unit);

  template <class T>
  void add(const TileRoutines<T>& routines, const T* terms, int count);

  // After the last term.
  void flush();

 private:
  void start_unit();
  void end_unit();
  template <class T>
  void add_short_rows(const TileRoutines<T>& routines, const T* terms, int count);

  Sums& sums_;
  int output_;
  int64_t index_;
  Sums::Unit unit_{};
  int64_t lanes_ = 0;  // the totals that the unit's terms are dealt out to
  int64_t done_ = 0;
  int64_t length_ = 0;
  std::vector<double> totals_;  // the high parts, and then the low ones
  // A short row that two tiles share, until it is whole.
  std::tuple<std::vector<float>, std::vector<double>> waiting_;

  // Finished sums wait here, to be written together.
  std::array<double, kTileLength> finished_;
  int finished_count_ = 0;
  int64_t first_finished_ = 0;
};

}  // namespace plica::cpu
