"""plica behind PyTorch's own operators: `plica.torch.enable()` speeds up an unchanged model.

Importing this also registers torch.ops.plica, which a saved graph needs.
"""

import torch

if tuple(map(int, torch.__version__.split(".")[:2])) < (2, 10):
    raise ImportError(f"plica needs PyTorch 2.10 or newer, and this is {torch.__version__}")

from plica.torch import _operators  # noqa: F401
from plica.torch._drop_in import disable, enable, enabled, is_enabled

__all__ = ["disable", "enable", "enabled", "is_enabled"]
