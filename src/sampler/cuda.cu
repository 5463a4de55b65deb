// A seed gives the CPU's draws, so no reciprocal or root is approximate here.
#define PLICA_ROUNDS_AS_HOST

#include "plica/math/catalogue/entries.h"
#include "runtime/cuda/launch.cuh"
#include "sampler/launch.h"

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
    const math::Source<T> source = {
        {at.counter[0], at.counter[1]}, {at.counter[2], at.counter[3]}, 0};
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

struct DrawJob {
  grid::DrawArguments arguments;
  math::U8* arrays[plan::kOperands + 1];
};

constexpr int kDrawBlock = 128;
// The double tier would otherwise take the registers that let floats hide their latency.
constexpr int kDrawBlocksAtOnce = 6;

template <class Thread>
__global__ void __launch_bounds__(kDrawBlock, kDrawBlocksAtOnce)
    draw_kernel(const __grid_constant__ DrawJob job) {
  const int64_t number = int64_t{blockIdx.x} * kDrawBlock + threadIdx.x;
  if (number < job.arguments.grid.threads) Thread::run(job.arguments, job.arrays, number);
}

using DrawKernel = void (*)(DrawJob);

template <class Entry, bool Gradients, class T>
DrawKernel kernel_in([[maybe_unused]] DrawStep step) {
  using Own = Tiers<typename math::StepOf<Entry>::Type, Gradients>;
  if constexpr (Entry::kAlong == plan::Along::shares) {
    using Threads = grid::ShareThreads<Own, T>;
    if (step == DrawStep::merge)
      return draw_kernel<typename grid::ShareThreads<Tiers<Entry, false>, T>::Merge>;
    return step == DrawStep::draw ? draw_kernel<typename Threads::Start>
                                  : draw_kernel<typename Threads::Finish>;
  } else if constexpr (Entry::kAlong == plan::Along::urn) {
    return draw_kernel<grid::UrnThread<Own, T>>;
  } else {
    return draw_kernel<grid::ElementDrawThread<Own>>;
  }
}

template <class Entry>
DrawKernel kernel_of(const plan::Draws& draws, DrawStep step) {
  if constexpr (!Entry::kCounts) {
    if (draws.wanted != 0)
      return draws.wide ? kernel_in<Entry, true, double>(step)
                        : kernel_in<Entry, true, float>(step);
  }
  return draws.wide ? kernel_in<Entry, false, double>(step) : kernel_in<Entry, false, float>(step);
}

#define PLICA_FINDER(name, Entry, ...) kernel_of<math::Entry>,
constexpr std::array kKernelFinders = {PLICA_SAMPLERS(PLICA_FINDER)};

}  // namespace

void run(const plan::Draws& draws, Queue queue) {
  const DeviceScope scope(queue.device);
  DrawJob job = {};
  std::ranges::transform(plan::arrays_of(draws), job.arrays,
                         [](void* array) { return static_cast<math::U8*>(array); });
  plan::launch_draws(draws, [&](DrawStep step, const grid::DrawArguments& arguments) {
    job.arguments = arguments;
    launch(kKernelFinders[static_cast<std::size_t>(draws.sampler)](draws, step),
           {ceil_div<int64_t>(arguments.grid.threads, kDrawBlock), kDrawBlock}, queue, job);
  });
}

}  // namespace plica::cuda
