// Gathers every second, third or fourth element with shuffles.
#pragma once

#include <algorithm>
#include <cstring>
#include <utility>

#include "runtime/cpu/prefetch.h"
#include "runtime/cpu/vector/intrinsics.h"

namespace plica::cpu {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): each instruction set needs its own

template <class T, int Step, int Lanes>
struct Picker {
  using Vector = intrinsics::Vector<T, Lanes * sizeof(T)>;

  // Where each of Step loads starts. None reaches past the last element that is wanted.
  static constexpr int start(int load) { return std::min(load * Lanes, (Lanes - 1) * (Step - 1)); }

  // The source of a lane, when load `next` is shuffled into those before it.
  static constexpr int source(int lane, int next) {
    const int load = lane * Step / Lanes;
    if (load == next) return Lanes + lane * Step - start(next);
    return load == 0 && next == 1 ? lane * Step : lane;
  }

  template <int Last, int... Lane>
  static PLICA_FN Vector merged(const std::byte* in, std::integer_sequence<int, Lane...> lanes) {
    Vector loaded;
    std::memcpy(&loaded, in + start(Last) * sizeof(T), sizeof loaded);
    if constexpr (Last == 0) {
      return loaded;
    } else {
      return __builtin_shufflevector(merged<Last - 1>(in, lanes), loaded, source(Lane, Last)...);
    }
  }

  // Writes `count` elements, at least Lanes. The last vector overlaps the one before.
  static PLICA_FN void run(const std::byte* in, std::byte* out, int64_t count, Ahead ahead) {
    const auto write = [=](int64_t at) PLICA_INLINE {
      prefetch(in + at * Step, ahead.in);
      prefetch(out + at, ahead.out);
      const Vector picked =
          merged<Step - 1>(in + at * Step, std::make_integer_sequence<int, Lanes>());
      std::memcpy(out + at, &picked, sizeof picked);
    };
    const int64_t last = (count - Lanes) * int64_t{sizeof(T)};
    for (int64_t at = 0; at < last; at += sizeof(Vector)) write(at);
    write(last);
  }
};

}  // namespace
}  // namespace plica::cpu
