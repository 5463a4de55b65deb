"""Submits the library's Metal launches on PyTorch's own MPS stream."""

import array
import functools
import os
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from plica import _core, _known
from plica.torch._libraries import Tensors

DEVICE = "mps"


def is_available() -> bool:
    return torch.backends.mps.is_available()


class _Shader:
    def __init__(self) -> None:
        # Each attribute of PyTorch's library object is a pipeline, built when it is first read.
        library = torch.mps.compile_shader(_core.metal_source())
        self._pipeline: Callable[[str], Any] = functools.cache(functools.partial(getattr, library))
        self._tables: dict[int, Tensor] = {}

    def _table(self, launch: _core.Launch) -> list[Tensor]:
        if launch.table_id and launch.table_id not in self._tables:
            host = torch.frombuffer(bytearray(launch.table), dtype=torch.int16)
            self._tables[launch.table_id] = host.to(DEVICE)
        return [self._tables[launch.table_id]] if launch.table_id else []

    def submit(self, launches: list[_core.Launch], storages: list[torch.UntypedStorage]) -> None:
        def bound(at: _core.Location | None) -> Tensor:
            """PyTorch binds a tensor's buffer at the tensor's storage offset."""
            if at is None:
                return torch.empty(1, dtype=torch.uint8, device=DEVICE)
            byte = torch.empty(0, dtype=torch.uint8, device=DEVICE)
            return byte.set_(storages[at.buffer], at.offset, (1,), (1,))

        try:
            pipelines = [self._pipeline(launch.kernel) for launch in launches]
        except RuntimeError as error:
            raise _core.DeviceError(f"Metal could not build a pipeline: {error}") from error
        for launch, pipeline in zip(launches, pipelines, strict=True):
            # PyTorch sets a list of integers as inline bytes, and takes no bytes object.
            words = array.array("q", launch.arguments).tolist()
            buffers = *map(bound, launch.buffers), *self._table(launch)
            pipeline(words, *buffers, threads=launch.threads)

    def mismatches(self) -> list[str]:
        found = []
        for case in _known.CORE_CASES:
            for dtype in (np.float32, np.float16):
                on_cpu = _known.compute(case, dtype)
                inputs = (
                    torch.from_numpy(np.array(each, dtype)).to(DEVICE) for each in case.arrays
                )
                out = torch.from_numpy(np.full_like(on_cpu, -1)).to(DEVICE)
                _core.call(_OneCall(self), case.name, (*inputs, *case.others), out)
                found += _known.mismatch(case, out.cpu().numpy(), on_cpu)
        return found


class _OneCall(Tensors):
    """It numbers the buffers that it meets."""

    def __init__(self, shader: _Shader) -> None:
        self._shader = shader
        self._storages: list[torch.UntypedStorage] = []

    def place(self, name: str, x: Tensor) -> tuple[int, _core.DeviceKind, int]:
        if x.device.type != DEVICE:
            return super().place(name, x)
        # On mps a storage's pointer is that of its MTLBuffer object, not of its bytes.
        self._storages.append(x.untyped_storage())
        buffer = [each.data_ptr() for each in self._storages].index(self._storages[-1].data_ptr())
        address = _core.metal_address(buffer, int(x.storage_offset()) * x.itemsize)
        return address, _core.DeviceKind.metal, 0

    def submit(self, launches: list[_core.Launch]) -> None:
        self._shader.submit(launches, self._storages)


@functools.cache
def _first_use() -> tuple[_Shader | None, list[str]]:
    if os.environ.get("PYTORCH_MPS_FAST_MATH", "0") != "0":
        return None, ["PYTORCH_MPS_FAST_MATH is set, and plica's kernels need safe math"]
    try:
        shader = _Shader()
        found = shader.mismatches()
    except (SyntaxError, RuntimeError) as error:
        return None, [f"the shader does not build: {error}"]
    return (None if found else shader), found


def problems() -> list[str]:
    """Why the kernels cannot be trusted on this machine. The first call finds out."""
    return _first_use()[1]


def run(name: str, arguments: tuple[Any, ...], out: Any, like: Any) -> Any:
    shader, found = _first_use()
    if shader is None:
        raise _core.DeviceError(f"plica cannot run on {DEVICE}: {found[0]}")
    return _core.call(_OneCall(shader), name, arguments, out, like)
