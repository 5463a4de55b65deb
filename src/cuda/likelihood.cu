#include <algorithm>
#include <bit>

#include "cuda/likelihood_kernels.cuh"

namespace plica::cuda {
namespace {

// A thread takes eight elements or more, to outweigh the work that is done once a row. A short row
// still gets a few threads, so that between them they read whole sectors.
unsigned lanes_for(const plan::Likelihood& plan) {
  const int64_t length = plan.along.size;
  const int64_t least_each = plan.formula == plan::Formula::dirichlet_kl ? 4 : 2;
  const int64_t lanes = std::max<int64_t>(length / 8, std::min<int64_t>(length / least_each, 8));
  return std::bit_floor(static_cast<unsigned>(std::clamp<int64_t>(lanes, 1, kMostLanes)));
}

LikelihoodAxis axis_of(const plan::SharedAxis& axis, int64_t extent) {
  LikelihoodAxis result = {plan::divider<int64_t>(extent), {}};
  std::ranges::copy(axis.strides, result.strides);
  return result;
}

LikelihoodArguments arguments_of(const plan::Likelihood& plan, plan::SharedAxes axes,
                                 const plan::SharedAxis& row, int64_t per_row) {
  plan::check_grid_rank(std::ssize(axes));
  LikelihoodArguments job{};
  std::ranges::copy(plan.operands, job.operands);
  job.wanted = plan.wanted();
  job.count = per_row;
  job.length = row.size;
  job.row = axis_of(row, per_row);
  while (!axes.empty()) {
    const plan::SharedAxis axis = axes.pop_back();
    job.axes[job.rank++] = axis_of(axis, axis.size);
    job.count *= axis.size;
  }
  return job;
}

template <class T>
void run_elements(const plan::Likelihood& plan, Queue queue) {
  plan::SharedAxes axes = plan.axes;
  const plan::SharedAxis row = axes.empty() ? plan::SharedAxis{1, {}} : axes.pop_back();
  const LikelihoodArguments job =
      arguments_of(plan, axes, row, ceil_div<int64_t>(row.size, Piece<T>::kSize));
  plan::with_elementwise_routine(plan.formula, plan.backward, [&]<class Routine>(Routine) {
    launch(elementwise_kernel<T, Routine>, {ceil_div<int64_t>(job.count, kBlock)}, queue, job);
  });
}

// The lanes follow from the row's length alone, and so does the order of its sums.
template <class T>
void run_rows(const plan::Likelihood& plan, Queue queue) {
  const LikelihoodArguments job = arguments_of(plan, plan.axes, plan.along, 1);
  const unsigned lanes = lanes_for(plan);
  const int block = std::max<int>(kBlock, lanes);
  plan::with_row_routine(plan.formula, plan.backward, [&]<class Routine>(Routine) {
    launch(row_kernel<T, Routine>, {ceil_div<int64_t>(job.count * lanes, block), block}, queue, job,
           std::countr_zero(lanes));
  });
}

}  // namespace

void run(const plan::Likelihood& likelihood, Queue queue) {
  const DeviceScope scope(queue.device);
  if (plan::has_axis(likelihood.formula)) {
    (likelihood.wide ? run_rows<double> : run_rows<float>)(likelihood, queue);
  } else {
    (likelihood.wide ? run_elements<double> : run_elements<float>)(likelihood, queue);
  }
}

}  // namespace plica::cuda
