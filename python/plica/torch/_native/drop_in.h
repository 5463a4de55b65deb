// plica's kernels behind PyTorch's own operators.
#pragma once

namespace plica::torch {

// Registers them for a dispatch key, "CPU" or "CUDA", over PyTorch's.
void override_kernels(const char* key);

// Takes all of them away again.
void restore_kernels();

}  // namespace plica::torch
