#include "_native/cuda_copies.h"

#include <cuda_runtime_api.h>

#include <memory>

#include "plica/error.h"

namespace plica::python {
namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw DeviceError(cudaGetErrorString(status));
}

std::size_t bytes_of(const View& view) {
  std::int64_t bytes = size_of(view.dtype);
  for (const std::int64_t size : view.shape) bytes *= size;
  return static_cast<std::size_t>(bytes);
}

}  // namespace

void with_cuda_copies(int device, const std::vector<View>& views,
                      const std::function<void(const std::vector<View>&)>& body) {
  check(cudaSetDevice(device));
  std::vector<std::unique_ptr<void, cudaError_t (*)(void*)>> memory;
  std::vector<View> copies = views;
  for (View& copy : copies) {
    void* data = nullptr;
    check(cudaMalloc(&data, bytes_of(copy)));
    memory.emplace_back(data, cudaFree);
    check(cudaMemcpy(data, copy.data, bytes_of(copy), cudaMemcpyHostToDevice));
    copy.data = data;
    copy.device = {DeviceKind::cuda, device};
  }
  body(copies);
  for (std::size_t i = 0; i < views.size(); ++i) {
    check(cudaMemcpy(views[i].data, copies[i].data, bytes_of(views[i]), cudaMemcpyDeviceToHost));
  }
}

}  // namespace plica::python
