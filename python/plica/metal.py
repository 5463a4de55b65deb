"""The shader that plica runs on Apple GPUs."""

from plica import _core

__all__ = ["source"]


def source() -> str:
    """All kernels, as one self-contained text in the Metal Shading Language.

    >>> "kernel void" in plica.metal.source()
    True
    """
    return _core.metal_source()
