// A warp's tile of an elementwise formula, on its way through shared memory. formula/layout.h says
// which elements those are.
#pragma once

#include "formula/cuda/operands.cuh"
#include "runtime/cuda/warp.cuh"

namespace plica::cuda {

// Shared memory is read and written this many elements at a time.
inline constexpr int kRun = 4;

template <class T>
struct alignas(16) Run {
  T at[kRun];
};

inline constexpr int kDepth = plan::kTileDepth;

// One thread's elements of one operand.
template <class T>
struct Column {
  T at[kDepth];
};

// Which those are: `count` of them, one band apart, from `first` on.
struct TilePlace {
  int64_t first;
  int64_t end;  // of the item
  int count;
  bool has_even_steps;
  int digits[kNearAxes];  // of `first`, if the job is near

  [[nodiscard]] PLICA_FN unsigned existing() const { return (1U << count) - 1; }
};

PLICA_RARE char* far_address(const FormulaJob& job, int operand, int64_t number) {
  const DeviceOperand& of = job.operands[operand];
  return static_cast<char*>(of.data) + locate(job, of, number) * of.size;
}

// Element j of a thread's run r has the place (r kWarp + lane) kRun + j in a slot.
PLICA_FN int place_of(int lane, int element) {
  return (element / kRun * kWarp + lane) * kRun + element % kRun;
}

template <class T>
PLICA_RARE void read_one_by_one(const FormulaJob& job, int operand, int64_t first, int count,
                                T* slot) {
#pragma unroll 1
  for (int i = 0; i < count; ++i, first += job.band.value)
    slot[place_of(threadIdx.x % kWarp, i)] = read_one<T>(job, operand, first);
}

template <class T>
PLICA_RARE void write_one_by_one(const FormulaJob& job, int operand, int64_t first, unsigned chosen,
                                 const T* slot) {
  const DeviceOperand& to = job.operands[operand];
#pragma unroll 1
  for (int i = 0; chosen >> i != 0; ++i, first += job.band.value) {
    if ((chosen >> i & 1U) != 0)
      write(to, locate(job, to, first), slot[place_of(threadIdx.x % kWarp, i)]);
  }
}

// Puts the stored values of the first argument into a slot of zeros. A team shares out its tile
// anew, so that each thread has neighbours in a row, and one search finds them all.
template <class T>
PLICA_FN void scatter_stored(const FormulaJob& job, int64_t first, int64_t end, T* slot) {
  const DeviceOperand& from = job.operands[0];
  const int shift = math::min(job.lanes.shift, 3);
  static_assert(plan::kTeamLanes == 1 << 3);
  const int last_member = (1 << shift) - 1;
  const int member = static_cast<int>(threadIdx.x) & last_member;
  const int leader = static_cast<int>(threadIdx.x % kWarp) - member;
  const int start = member * kDepth;
  // What lies past the band's end belongs to the next, and is never used.
  first += (start >> shift) * job.band.value + (start & last_member) - member;
  const auto count =
      static_cast<int>(math::min<int64_t>(math::max<int64_t>(end - first, 0), kDepth));
#pragma unroll 1
  for (int done = 0; done < count;) {
    int64_t row = locate(job, from, first + done);
    const int64_t col = grid::take_digit(row, job.sparse_cols);
    const auto run = static_cast<int>(
        from.strides[0] == 1 ? math::min<int64_t>(count - done, job.sparse_cols.value - col) : 1);
    grid::for_each_stored(job.sparse, row, col, run, [&](int64_t found, int64_t position) {
      const int i = start + done + static_cast<int>(found);
      slot[place_of(leader + (i & last_member), i >> shift)] = read<T>(from, position);
    });
    done += run;
  }
}

// T is the type that the work is in.
template <class T>
class Stage {
 public:
  static constexpr int kRuns = kDepth / kRun;
  static constexpr unsigned kAll = (1U << kDepth) - 1;

  const FormulaJob& job;
  const int lane = static_cast<int>(threadIdx.x % kWarp);

  PLICA_FN explicit Stage(const FormulaJob& given) : job(given) {
    extern __shared__ uint4 shared[];
    memory_ =
        kept_in_a_register(reinterpret_cast<char*>(shared) + threadIdx.x / kWarp * job.warp_bytes);
  }

  PLICA_FN T* slot(int operand) const {
    return reinterpret_cast<T*>(memory_ + job.operands[operand].slot);
  }
  // The arguments' slots come first, in their order.
  PLICA_FN T* argument(int i) const {
    return reinterpret_cast<T*>(memory_ + kListBytes + kFirstsBytes + i * kSlotLength * sizeof(T));
  }
  PLICA_FN Run<T>& own(T* in_slot, int run) const {
    return reinterpret_cast<Run<T>*>(in_slot)[run * kWarp + lane];
  }
  PLICA_FN math::PairSum<T>& total(int output) const {
    return reinterpret_cast<math::PairSum<T>*>(memory_ + job.operands[output].totals)[lane];
  }
  // The number of each lane's first element, if an argument may have to be read again.
  PLICA_FN int64_t* firsts() const { return reinterpret_cast<int64_t*>(memory_ + kListBytes); }

  PLICA_FN Column<T> column(int operand) const {
    Column<T> values;
#pragma unroll
    for (int run = 0; run < kRuns; ++run) {
      const Run<T> some = own(slot(operand), run);
#pragma unroll
      for (int j = 0; j < kRun; ++j) values.at[run * kRun + j] = some.at[j];
    }
    return values;
  }

  // Sets the thread's elements of a slot to make(i).
  template <class Make>
  PLICA_FN void fill(T* in_slot, const Make& make) const {
#pragma unroll
    for (int i = 0; i < kDepth; i += kRun)
      own(in_slot, i / kRun) = {make(i), make(i + 1), make(i + 2), make(i + 3)};
  }

  // `operands` has a bit for each. The whole warp must call it.
  template <int Arity>
  PLICA_FN void read(unsigned operands, const TilePlace& tile) const {
    const bool is_whole = tile.count == kDepth && tile.has_even_steps;
    if (job.alike != 0 && __all_sync(kWholeWarp, is_whole || tile.count == 0)) {
      operands &= ~job.alike;
      if (is_whole && job.alike_access == Access::own) read_alike<Arity, T>(tile);
      if constexpr (sizeof(T) == 4) {
        if (is_whole && job.alike_access == Access::bfloat16)
          read_alike<Arity, math::BFloat16>(tile);
        if (is_whole && job.alike_access == Access::float16) read_alike<Arity, math::Float16>(tile);
      } else {
        if (is_whole && job.alike_access == Access::float32) read_alike<Arity, float>(tile);
      }
    }
    if (operands == 0) return;
#pragma unroll 1
    for (unsigned left = operands; left != 0 && tile.count > 0; left &= left - 1)
      read_any(__ffs(static_cast<int>(left)) - 1, tile);
    if ((operands & job.sparse_operands) != 0) {
      __syncwarp();
      scatter_stored(job, tile.first, tile.end, argument(0));
      __syncwarp();
    }
  }

  PLICA_FN void write(int operand, const Column<T>& values, const TilePlace& tile,
                      unsigned chosen) const {
    const DeviceOperand& to = job.operands[operand];
    char* first = address(operand, tile);
    const auto store = [&](auto narrowed) {
#pragma unroll
      for (int i = 0; i < kDepth; ++i, first += to.step) {
        auto* place = reinterpret_cast<decltype(narrowed(T{}))*>(first);
        __builtin_assume(__isGlobal(place));
        if ((chosen >> i & 1U) != 0) *place = narrowed(values.at[i]);
      }
    };
    const Access access = tile.has_even_steps ? to.access : Access::other;
    if (access == Access::own) return store([](T x) { return x; });
    if constexpr (sizeof(T) == 4) {
      if (access == Access::bfloat16)
        return store([](T x) { return math::BFloat16::nearest(x).bits; });
      if (access == Access::float16)
        return store([](T x) { return math::Float16::nearest(x).bits; });
    } else {
      if (access == Access::float32) return store([](T x) { return static_cast<float>(x); });
    }
    fill(slot(operand), [&](int i) { return values.at[i]; });
    write_one_by_one(job, operand, tile.first, chosen, slot(operand));
  }

  // A bit for each of the thread's elements that passes the test.
  template <class Test>
  PLICA_FN unsigned where(int operand, const Test& test) const {
    const Column<T> values = column(operand);
    unsigned bits = 0;
#pragma unroll
    for (int i = 0; i < kDepth; ++i) bits |= test(values.at[i]) ? 1U << i : 0U;
    return bits;
  }

  // The whole warp calls visit(place) on the elements that its threads have bits for. In step,
  // the whole block must call it.
  template <bool InStep = false, class Visit>
  PLICA_FN void for_each(unsigned bits, const Visit& visit) const {
    auto* list = reinterpret_cast<unsigned char*>(memory_);
    const bool is_all = __all_sync(kWholeWarp, bits == kAll);
    int count = kDepth * kWarp;
    if (!is_all) {
      int end = running_total(__popc(bits));
      count = __shfl_sync(kWholeWarp, end, kWarp - 1);
#pragma unroll
      for (int i = 0; i < kDepth; ++i) {
        if ((bits >> i & 1U) != 0) list[--end] = place_of(lane, i);
      }
    }
    __syncwarp();
#pragma unroll 1
    for (int i = lane; InStep ? any_thread<true>(i < count) : i < count; i += kWarp) {
      if (i < count) visit(is_all ? i : list[i]);
    }
    __syncwarp();
  }

 private:
  static PLICA_FN char* near_address(const DeviceOperand& operand, const TilePlace& tile) {
    char* sum = static_cast<char*>(operand.data);
#pragma unroll
    for (int i = 0; i < kNearAxes; ++i)
      asm("mad.wide.s32 %0, %1, %2, %0;"
          : "+l"(sum)
          : "r"(tile.digits[i]), "r"(operand.near_strides[i]));
    return sum;
  }

  PLICA_FN char* address(int operand, const TilePlace& tile) const {
    return job.is_near ? near_address(job.operands[operand], tile)
                       : far_address(job, operand, tile.first);
  }

  template <class Stored>
  static PLICA_FN Column<Stored> load(const char* from, int64_t step, int count = kDepth) {
    Column<Stored> stored = {};
#pragma unroll
    for (int i = 0; i < kDepth; ++i, from += step) {
      __builtin_assume(__isGlobal(from));
      if (i < count) stored.at[i] = *reinterpret_cast<const Stored*>(from);
    }
    return stored;
  }

  // The arguments of job.alike are all in flight at once.
  template <int Arity, class Stored>
  PLICA_FN void read_alike(const TilePlace& tile) const {
    const auto is_read = [&](int i) { return (job.alike >> i & 1U) != 0; };
    Column<Stored> stored[Arity];
#pragma unroll
    for (int i = 0; i < Arity; ++i) {
      stored[i] = {};
      if (is_read(i))
        stored[i] = load<Stored>(near_address(job.operands[i], tile), job.operands[i].step);
    }
#pragma unroll
    for (int i = 0; i < Arity; ++i) {
      if (is_read(i)) fill(argument(i), [&](int j) { return converted<T>(stored[i].at[j]); });
    }
  }

  PLICA_FN void read_any(int operand, const TilePlace& tile) const {
    const DeviceOperand& from = job.operands[operand];
    T* const to = slot(operand);
    if (from.access == Access::number)
      return fill(to, [number = static_cast<T>(from.number)](int) { return number; });
    if (!tile.has_even_steps) return read_one_by_one(job, operand, tile.first, tile.count, to);
    const char* first = address(operand, tile);
    const auto read_as = [&]<class Stored>(Stored) {
      const auto stored = load<Stored>(first, from.step, tile.count);
      fill(to, [&](int i) {
        if constexpr (std::is_integral_v<Stored>) {
          return math::nan_unless(stored.at[i] < from.limit,
                                  static_cast<T>(static_cast<unsigned>(stored.at[i])));
        } else {
          return converted<T>(stored.at[i]);
        }
      });
    };
    if (from.access == Access::own) return read_as(T{});
    if (from.access == Access::bfloat16) return read_as(math::BFloat16{});
    if (from.access == Access::float16) return read_as(math::Float16{});
    if (sizeof(T) == 8 && from.access == Access::float32) return read_as(float{});
    if (from.size == 1) return read_as(math::U8{});
    if (from.size == 8) return read_as(math::U64{});
    from.size == 4 ? read_as(math::U32{}) : read_as(math::U16{});
  }

  char* memory_;
};

}  // namespace plica::cuda
