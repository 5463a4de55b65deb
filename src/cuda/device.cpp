#include "cuda/device.h"

#include <nvtx3/nvToolsExt.h>

#include <string>

#include "cuda/backend.h"
#include "plica/error.h"

namespace plica::cuda {

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // clears the error, unless it has ruined the context
  throw DeviceError(std::string("CUDA failed: ") + cudaGetErrorString(status));
}

DeviceScope::DeviceScope(int device) : device_(device) {
  check(cudaGetDevice(&previous_));
  if (previous_ != device_) check(cudaSetDevice(device_));
}

DeviceScope::~DeviceScope() {
  if (previous_ != device_) cudaSetDevice(previous_);
}

void begin_range(const char* name) { nvtxRangePushA(name); }

void end_range() { nvtxRangePop(); }

std::vector<std::string> device_names() {
  int count = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess) {
    cudaGetLastError();
    return {};
  }
  std::vector<std::string> names;
  for (int device = 0; device < count; ++device) {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, device));
    names.emplace_back(properties.name);
  }
  return names;
}

}  // namespace plica::cuda
