// plica's kernels behind PyTorch's own operators.
#pragma once

namespace plica::torch {

// Registers them for a dispatch key, "CPU" or "CUDA", over PyTorch's.
void override_kernels(const char* key);

// Until this is on, they hand every call to PyTorch. Any thread may be running them meanwhile.
void serve(bool on);

// Takes all of them away again. No thread may be running them.
void restore_kernels();

}  // namespace plica::torch
