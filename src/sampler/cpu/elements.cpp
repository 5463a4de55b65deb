// The engine for the elementwise samplers.
#include "core/float_mode.h"
#include "runtime/cpu/parallel.h"
#include "sampler/cpu/tiers.h"

namespace plica::cpu {
namespace {

using plan::kFirstOutput;
using plan::kMostParameters;
using plan::kWeight;

// One thread's share of the draws.
template <class T>
class Drawer {
 public:
  explicit Drawer(const plan::Draws& draws)
      : draws_(draws), counters_(draws, Stream::Walk::elements) {
    for (int i = 0; i < plan::kOperands; ++i) {
      if (draws.has(i)) streams_[i].open(draws, i);
    }
  }

  void run(int64_t first, int count) {
    counters_.read(first, count);
    DrawTile<T> tile = {{}, {}, counters_.columns(), count, draws_.wanted};
    for (int i = 0; i < kMostParameters && draws_.has(i); ++i) {
      const bool is_there = streams_[i].is_constant() && count <= filled_;
      tile.in[i] = is_there ? in_[i].at : streams_[i].read(first, count, in_[i].at);
      tile.low_parts[i] = draws_.operands[i].low();
      tile.out[i] = out_[i].at;
    }
    filled_ = count;
    if (draw_tier(draws_, tile, outputs())) return with_doubles(tile, first);
    deliver(first, count, out_);
  }

 private:
  [[nodiscard]] int outputs() const {
    return draws_.wanted == 0 ? 1 : plan::facts(draws_.sampler).arity;
  }

  // The results are widened, because a count may have more digits than a float.
  [[gnu::noinline]] void with_doubles(const DrawTile<T>& tile, int64_t first) const {
    const int arity = plan::facts(draws_.sampler).arity;
    Column<double> buffers[kMostParameters];
    Column<double> results[kMostParameters];
    const double* exact[kMostParameters] = {};
    for (int i = 0; i < arity; ++i) exact[i] = streams_[i].read(first, tile.count, buffers[i].at);
    for (int i = 0; i < outputs(); ++i) std::copy_n(tile.out[i], tile.count, results[i].at);
    draw_again<double>(
        draws_, tile, outputs(), [&](int i, unsigned place) { return exact[i][place]; },
        [&](int i, unsigned place, double value) { results[i].at[place] = value; });
    deliver(first, tile.count, results);
  }

  template <class Result>
  void deliver(int64_t first, int count, Column<Result>* results) const {
    Column<Result> buffer;
    const Result* weights =
        draws_.has(kWeight) ? streams_[kWeight].read(first, count, buffer.at) : nullptr;
    for_each_bit(draws_.outputs(), [&](int i) {
      if (weights != nullptr) routines_of<Result>(kernels()).weigh(results[i].at, weights, count);
      write_draws(streams_[kFirstOutput + i], draws_.operands[kFirstOutput + i].dtype, first, count,
                  results[i].at);
    });
  }

  const plan::Draws& draws_;
  CounterColumns counters_;
  Stream streams_[plan::kOperands];
  int filled_ = 0;  // how much of a column holds a constant parameter
  Column<T> in_[kMostParameters];
  Column<T> out_[kMostParameters];
};

template <class T>
void run_elements(const plan::Draws& draws, ParallelFor parallel_for) {
  in_parallel(parallel_for, ceil_div<int64_t>(draws.count, kTileLength), kDrawWork * kTileLength,
              [&](Range tiles) {
                const plan::DefaultFloatMode mode;
                Drawer<T> drawer(draws);
                for (int64_t tile = tiles.begin; tile < tiles.end; ++tile) {
                  const int64_t first = tile * kTileLength;
                  drawer.run(first,
                             static_cast<int>(std::min<int64_t>(draws.count - first, kTileLength)));
                }
              });
}

}  // namespace

void run(const plan::Draws& draws, ParallelFor parallel_for) {
  if (plan::facts(draws.sampler).along != plan::Along::nothing)
    return run_rows(draws, parallel_for);
  (draws.wide ? run_elements<double> : run_elements<float>)(draws, parallel_for);
}

}  // namespace plica::cpu
