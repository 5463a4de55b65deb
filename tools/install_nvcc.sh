#!/usr/bin/env bash
# Installs the CUDA compiler and runtime in a manylinux_2_28 container, for cibuildwheel.
set -euo pipefail

dnf config-manager --add-repo \
  "https://developer.download.nvidia.com/compute/cuda/repos/rhel8/$(uname -m | sed s/aarch64/sbsa/)/cuda-rhel8.repo"
dnf install -y cuda-{nvcc,cudart-devel,driver-devel,nvtx}-13-0
