// Works out log-factorials on a CUDA stream of the caller's.
#include <cuda_runtime.h>
#include <plica/plica.h>

#include <array>
#include <cmath>
#include <iostream>

int main() {
  if (plica::cuda_devices().empty()) {
    std::cout << "skipped: there is no CUDA device\n";
    return 0;
  }
  std::array<double, 3> values = {1, 4, 11};
  cudaStream_t stream = nullptr;
  double* on_gpu = nullptr;
  cudaStreamCreate(&stream);
  cudaMalloc(&on_gpu, sizeof values);
  cudaMemcpyAsync(on_gpu, values.data(), sizeof values, cudaMemcpyDefault, stream);

  const plica::View x(on_gpu, {3}, {plica::DeviceKind::cuda, 0});
  plica::lgamma(x, x, {.stream = stream});

  cudaMemcpyAsync(values.data(), on_gpu, sizeof values, cudaMemcpyDefault, stream);
  const bool done = cudaStreamSynchronize(stream) == cudaSuccess;
  std::cout << "10! = " << std::lround(std::exp(values[2])) << '\n';
  return done && std::lround(std::exp(values[2])) == 3628800 ? 0 : 1;
}
