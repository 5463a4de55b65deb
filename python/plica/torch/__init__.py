"""plica behind PyTorch's own operators: `plica.torch.enable()` speeds up an unchanged model."""

import torch

from plica import _core

if tuple(map(int, torch.__version__.split(".")[:2])) < (2, 10):
    raise ImportError(f"plica needs PyTorch 2.10 or newer, and this is {torch.__version__}")

_core.torch_load(torch._C.__file__)

from plica.torch._drop_in import disable, enable, enabled, is_enabled  # noqa: E402

__all__ = ["disable", "enable", "enabled", "is_enabled"]
