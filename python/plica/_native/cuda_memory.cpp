#include "_native/cuda_memory.h"

#include <cuda_runtime_api.h>

#include <cstdint>
#include <memory>
#include <string>

#include "plica/error.h"

namespace nb = nanobind;

namespace plica::python {
namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw DeviceError(cudaGetErrorString(status));
}

// Its device stays current.
class CudaBytes {
 public:
  CudaBytes(int device, const nb::bytes& bytes) : size_(bytes.size()) {
    void* data = nullptr;
    check(cudaSetDevice(device));
    check(cudaMalloc(&data, size_));
    data_.reset(data);
    check(cudaMemcpy(data, bytes.data(), size_, cudaMemcpyHostToDevice));
  }

  [[nodiscard]] std::uintptr_t address() const {
    return reinterpret_cast<std::uintptr_t>(data_.get());
  }

  [[nodiscard]] nb::bytes read() const {
    std::string bytes(size_, 0);
    check(cudaMemcpy(bytes.data(), data_.get(), size_, cudaMemcpyDeviceToHost));
    return nb::bytes(bytes.data(), size_);
  }

 private:
  std::size_t size_;
  std::unique_ptr<void, cudaError_t (*)(void*)> data_{nullptr, cudaFree};
};

}  // namespace

void add_cuda_memory(nb::module_& module) {
  nb::class_<CudaBytes>(module, "CudaBytes")
      .def(nb::init<int, const nb::bytes&>())
      .def_prop_ro("address", &CudaBytes::address)
      .def("read", &CudaBytes::read);
}

}  // namespace plica::python
