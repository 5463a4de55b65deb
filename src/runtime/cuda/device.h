// The CUDA runtime's errors and its current device.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <cstddef>

namespace plica::cuda {

// Throws a DeviceError unless the status is success.
void check(cudaError_t status);

// Whether a card works doubles at under a quarter of its floats' rate. PLICA_CUDA_DOUBLES, as
// `slow` or `fast`, overrules the card.
bool has_slow_doubles(int device);

int multiprocessors(int device);

// That a block may ask for, beside a little that is static.
std::size_t most_shared_bytes(int device);

// Makes a device current for its lifetime, and then leaves the thread as it was.
class DeviceScope {
 public:
  explicit DeviceScope(int device);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  CUcontext previous_ = nullptr;
  CUresult (*restore_)(CUcontext) = nullptr;  // set if the device was changed
};

}  // namespace plica::cuda
