#include "_native/module.h"

#include <cuda_runtime_api.h>

#include <cstdint>
#include <string>

#include "plica/error.h"
#include "runtime/cuda/device.h"

namespace nb = nanobind;

namespace plica::python {
namespace {

using cuda::check;

class CudaBytes {
 public:
  CudaBytes(int device, std::size_t size) : device_(device), size_(size) {
    const cuda::DeviceScope scope(device);
    check(cudaMalloc(&data_, size));
  }

  CudaBytes(int device, const nb::bytes& bytes) : CudaBytes(device, bytes.size()) {
    const cuda::DeviceScope scope(device);
    check(cudaMemcpy(data_, bytes.data(), size_, cudaMemcpyHostToDevice));
  }

  CudaBytes(const CudaBytes&) = delete;
  CudaBytes& operator=(const CudaBytes&) = delete;

  ~CudaBytes() try {
    const cuda::DeviceScope scope(device_);
    cudaFree(data_);
  } catch (const DeviceError&) {
    return;  // the runtime has shut down, and its memory with it
  }

  [[nodiscard]] std::uintptr_t address() const { return reinterpret_cast<std::uintptr_t>(data_); }

  [[nodiscard]] nb::bytes read() const {
    const cuda::DeviceScope scope(device_);
    std::string bytes(size_, 0);
    check(cudaMemcpy(bytes.data(), data_, size_, cudaMemcpyDeviceToHost));
    return nb::bytes(bytes.data(), size_);
  }

 private:
  int device_;
  std::size_t size_;
  void* data_ = nullptr;
};

}  // namespace

void add_cuda_memory(nb::module_& module) {
  nb::class_<CudaBytes>(module, "CudaBytes")
      .def(nb::init<int, const nb::bytes&>())
      .def(nb::init<int, std::size_t>())
      .def_prop_ro("address", &CudaBytes::address)
      .def("read", &CudaBytes::read);
  module.def("cuda_device_of", [](std::uintptr_t address) {
    cudaPointerAttributes attributes = {};
    if (address != 0)
      check(cudaPointerGetAttributes(&attributes, reinterpret_cast<void*>(address)));
    return attributes.device;
  });
  module.def(
      "cuda_wait",
      [](int device, std::uintptr_t stream) {
        const cuda::DeviceScope scope(device);
        check(cudaStreamSynchronize(reinterpret_cast<cudaStream_t>(stream)));
      },
      nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace plica::python
