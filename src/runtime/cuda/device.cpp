#include "runtime/cuda/device.h"

#include <nvtx3/nvToolsExt.h>

#include <cstdlib>
#include <map>
#include <string>
#include <utility>

#include "plica/error.h"
#include "runtime/backends.h"

namespace plica::cuda {

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // clears the error, unless it has ruined the context
  const bool lacks_code = status == cudaErrorNoKernelImageForDevice;
  throw DeviceError(std::string("CUDA failed: ") + cudaGetErrorString(status) +
                    (lacks_code ? ": build plica again on the machine that has this card" : ""));
}

namespace {

// The runtime's own way back, cudaSetDevice, would create a context on a GPU that has none.
struct Contexts {
  CUresult (*get)(CUcontext*);
  CUresult (*set)(CUcontext);
};

const Contexts& contexts() {
  static const Contexts found = [] {
    Contexts own{};
    for (const auto& [name, place] :
         {std::pair("cuCtxGetCurrent", reinterpret_cast<void**>(&own.get)),
          std::pair("cuCtxSetCurrent", reinterpret_cast<void**>(&own.set))})
      check(cudaGetDriverEntryPointByVersion(name, place, 12000, cudaEnableDefault));
    return own;
  }();
  return found;
}

int attribute(cudaDeviceAttr which, int device) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, device));
  return value;
}

}  // namespace

DeviceScope::DeviceScope(int device) {
  int current = -1;
  if (contexts().get(&previous_) == CUDA_SUCCESS && previous_ != nullptr)
    check(cudaGetDevice(&current));
  if (current == device) return;
  check(cudaSetDevice(device));
  restore_ = contexts().set;
}

DeviceScope::~DeviceScope() {
  if (restore_ != nullptr) restore_(previous_);
}

bool has_slow_doubles(int device) {
  // The driver takes its time over this attribute.
  thread_local std::map<int, bool> known;
  if (const auto found = known.find(device); found != known.end()) return found->second;
  const char* setting = std::getenv("PLICA_CUDA_DOUBLES");  // NOLINT(concurrency-mt-unsafe)
  const std::string chosen = setting == nullptr ? "" : setting;
  if (!chosen.empty() && chosen != "slow" && chosen != "fast")
    throw DeviceError("PLICA_CUDA_DOUBLES is '" + chosen + "'; expected slow or fast");
  const int ratio = attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio, device);
  return known[device] = chosen.empty() ? ratio > 4 : chosen == "slow";
}

int multiprocessors(int device) { return attribute(cudaDevAttrMultiProcessorCount, device); }

std::size_t most_shared_bytes(int device) {
  return attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, device) - 1024;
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
