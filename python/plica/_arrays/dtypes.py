"""Questions about the dtype of any library's array."""

from typing import Any

import numpy as np

_INTEGERS = tuple(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))


def whole_name(dtype: Any) -> str | None:
    """NumPy's name for a dtype of integers or bools, and None for any other."""
    if isinstance(dtype, np.dtype):
        return dtype.name if dtype.kind in "biu" else None
    if getattr(dtype, "is_floating_point", False):
        return None
    name = str(dtype).rpartition(".")[2]
    return name if name == "bool" or name in _INTEGERS else None
