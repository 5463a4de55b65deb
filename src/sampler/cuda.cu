// A seed gives the CPU's draws, so no reciprocal or root is approximate here.
#define PLICA_ROUNDS_AS_HOST

#include <optional>

#include "plica/math/catalogue/entries.h"
#include "runtime/cuda/launch.cuh"
#include "sampler/cuda_kernels.cuh"

template <>
struct plica::grid::Precision<double> {
  static PLICA_FN double read(Stored type, U64 bits) { return real_of<double>(type, bits); }
  static PLICA_FN double number(U64 bits, float /*high*/) { return from_bits(bits); }
  static PLICA_FN double of(double x) { return x; }
  static PLICA_FN U64 bits(Stored type, double x) { return bits_of(type, x); }
};

namespace plica::cuda {
namespace {

using plan::DrawStep;

template <class Entry, bool Gradients>
struct Tiers : Entry {
  using Wide = double;

  static constexpr int kArity = math::kArity<Entry>;
  static constexpr int kOutputs = math::kDrawOutputs<Entry, Gradients>;

  template <class T>
  static PLICA_FN void draw(grid::Draw<T>& at) {
    math::Arguments<T> in = {};
#pragma unroll
    for (int i = 0; i < kArity; ++i) {
      in.at[i] = at.in[i];
      if constexpr (sizeof(T) == 4) in.at[math::kMostArguments + i] = at.low[i];
    }
    const math::Source<T> source = {{at.counter[0], at.counter[1]},
                                    {at.counter[2], at.counter[3]},
                                    0,
                                    at.is_hasty ? 1 : math::kMostAttempts};
    math::tier_draws<Entry, Gradients, T>(in.at, source, at.out, at.wanted);
  }

  template <class T>
  static PLICA_FN T held(double x, T /*like*/) {
    return static_cast<T>(x);
  }

  template <class T>
  static PLICA_FN void finish(const T* parts, const T* total, T* result) {
    *result = Entry::template finish<Gradients>(parts, total);
  }
};

using DrawKernel = void (*)(DrawJob);

struct DrawKernels {
  DrawKernel in_tiles;
  std::array<DrawKernel, 3> by_threads;  // for each DrawStep
};

template <class Entry, bool Gradients, class T>
DrawKernels kernels_in() {
  using Own = Tiers<typename math::StepOf<Entry>::Type, Gradients>;
  if constexpr (Entry::kAlong == plan::Along::shares) {
    using Threads = grid::ShareThreads<Own, T>;
    using Merge = typename grid::ShareThreads<Tiers<Entry, false>, T>::Merge;
    return {share_draw_kernel<Own, T>,
            {thread_draw_kernel<typename Threads::Start>, thread_draw_kernel<Merge>,
             thread_draw_kernel<typename Threads::Finish>}};
  } else if constexpr (Entry::kAlong == plan::Along::urn) {
    return {nullptr, {thread_draw_kernel<grid::UrnThread<Own, T>>}};
  } else {
    return {element_draw_kernel<Own>, {}};
  }
}

template <class Entry>
DrawKernels kernels_of(const plan::Draws& draws) {
  if constexpr (!Entry::kCounts) {
    if (draws.wanted != 0)
      return draws.wide ? kernels_in<Entry, true, double>() : kernels_in<Entry, true, float>();
  }
  return draws.wide ? kernels_in<Entry, false, double>() : kernels_in<Entry, false, float>();
}

#define PLICA_FINDER(name, Entry, ...) kernels_of<math::Entry>,
constexpr std::array kKernelFinders = {PLICA_SAMPLERS(PLICA_FINDER)};

// Long tiles fill their lists, but a small job must still fill the card.
int draws_each(int64_t elements, int device) {
  const int64_t each = elements / (int64_t{2 * kMostDrawThreads} * multiprocessors(device));
  return static_cast<int>(std::clamp<int64_t>(each, 1, kMostDrawsEach));
}

// Sets the job's tile. There is none if a row does not fit.
std::optional<Shape> shape_in_tiles(const plan::Draws& draws, DrawJob& job, int device) {
  const int64_t length = draws.along.size;
  const int each = draws_each(draws.count * length, device);
  if (plan::facts(draws.sampler).along == plan::Along::nothing) {
    job.tile = kElementDrawBlock * each;
    return Shape{ceil_div<int64_t>(draws.count, job.tile), kElementDrawBlock};
  }
  if (length > kLongestTile) return {};
  const int elements = kDrawBlock * each;
  job.tile = static_cast<int>(
      std::clamp<int64_t>(elements / std::max<int64_t>(length, 4), 1, draws.count));
  job.rows_come_first = draws.along.strides[plan::kFirstOutput] != 1;
  job.inner = plan::divider<int>(job.rows_come_first ? job.tile : length);
  job.arguments.pitch = ceil_div(length, plan::kFanIn);
  const ShareRoom room(job.tile, static_cast<int>(length));
  const std::size_t bytes =
      room.numbers(draws.wanted != 0) * (draws.wide ? 8U : 4U) + room.elements * sizeof(math::U16);
  if (bytes > most_shared_bytes(device)) return {};
  const int64_t threads =
      std::min<int64_t>(kDrawBlock * ceil_div<int64_t>(length, elements), kMostDrawThreads);
  return Shape{ceil_div<int64_t>(draws.count, job.tile), static_cast<int>(threads), bytes};
}

}  // namespace

void run(const plan::Draws& draws, Queue queue) {
  const DeviceScope scope(queue.device);
  const DrawKernels kernels = kKernelFinders[static_cast<std::size_t>(draws.sampler)](draws);
  DrawJob job = {plan::arguments_of(draws)};
  std::ranges::transform(plan::arrays_of(draws), job.arrays,
                         [](void* array) { return static_cast<math::U8*>(array); });
  for (int i = 0; i < plan::kOperands; ++i)
    job.sizes[i] = static_cast<int>(size_of(draws.operands[i].dtype));
  const auto shape =
      kernels.in_tiles == nullptr ? std::nullopt : shape_in_tiles(draws, job, queue.device);
  if (shape) {
    if (shape->shared_bytes > 0) allow_most_shared_bytes(kernels.in_tiles, queue.device);
    return launch(kernels.in_tiles, *shape, queue, job);
  }
  plan::launch_draws(draws, [&](DrawStep step, const grid::DrawArguments& arguments) {
    job.arguments = arguments;
    launch(kernels.by_threads[static_cast<std::size_t>(step)],
           {ceil_div<int64_t>(arguments.grid.threads, kDrawBlock), kDrawBlock}, queue, job);
  });
}

}  // namespace plica::cuda
