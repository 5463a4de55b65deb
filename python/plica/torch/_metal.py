"""Submits the library's Metal launches on PyTorch's MPS stream. It checks each kernel first."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from plica import _core
from plica._rules.samples import Probe
from plica.torch import _internals, _probes
from plica.torch._views import Tensors

DEVICE = "mps"
_libraries: list[Any] = []

# It takes the launches, and the tensors by their addresses.
Submit = Callable[[list[_core.Launch], dict[int, Tensor]], None]


def is_available() -> bool:
    return torch.backends.mps.is_available()


def is_usable() -> bool:
    """A virtual machine may report a GPU on which it cannot allocate."""
    try:
        return is_available() and bool(torch.ones(1, device=DEVICE))
    except RuntimeError:
        return False


class _OneCall(Tensors):
    """For the calls that `_core.on_metal` declines. It numbers the buffers that it meets.

    It could serve them all, but a small call would take 31 µs in place of 13.
    """

    def __init__(self, submit: Submit, device: str) -> None:
        self._submit, self._device = submit, device
        self._buffers: list[int] = []
        self._tensors: dict[int, Tensor] = {}

    def place(self, name: str, x: Tensor) -> tuple[int, _core.DeviceKind, int]:
        if x.device.type != self._device:
            return super().place(name, x)
        # On mps a storage's pointer is that of its MTLBuffer object, not of its bytes.
        self._buffers.append(x.untyped_storage().data_ptr())
        buffer = self._buffers.index(self._buffers[-1])
        address = _core.metal_address(buffer, int(x.storage_offset()) * x.itemsize)
        self._tensors[address] = x
        return address, _core.DeviceKind.metal, 0

    def submit(self, launches: list[_core.Launch]) -> None:
        self._submit(launches, self._tensors)


@contextlib.contextmanager
def _with_indices(wide: bool) -> Iterator[None]:
    _core.prefer_wide_indices(wide)
    try:
        yield
    finally:
        _core.prefer_wide_indices(False)


@functools.cache
def probes_by_kernel() -> dict[str, tuple[Probe, bool]]:
    """With whether the probe must prefer 64-bit indices to reach the kernel."""
    found: dict[str, tuple[Probe, bool]] = {}

    def note(case: tuple[Probe, bool], launches: list[_core.Launch], _: Any) -> None:
        for launch in launches:
            found.setdefault(launch.kernel, case)

    for probe in _probes.all_probes():
        for wide in (False, True):
            listing = _OneCall(functools.partial(note, (probe, wide)), "cpu")
            with _with_indices(wide):
                _probes.run(probe, listing, "cpu")
    return found


def _byte_at(address: int, tensors: dict[int, Tensor]) -> Tensor:
    """PyTorch binds a tensor's buffer at the tensor's storage offset."""
    buffer, offset = _core.metal_location(address)
    owner = next(x for each, x in tensors.items() if _core.metal_location(each)[0] == buffer)
    byte = torch.empty(0, dtype=torch.uint8, device=DEVICE)
    return byte.set_(owner.untyped_storage(), offset, (1,), (1,))


def _compiled(kernel: str) -> Any:
    """Each attribute of PyTorch's library object is a pipeline, which the library must outlive."""
    _libraries.append(torch.mps.compile_shader(_core.metal_source(kernel)))
    return getattr(_libraries[-1], kernel)


class _Shader:
    def __init__(self) -> None:
        self._pipeline = functools.cache(_compiled)
        self._spare = functools.cache(lambda _: torch.empty(1, dtype=torch.uint8, device=DEVICE))
        self._tables: dict[int, Tensor] = {}
        self.problem = functools.cache(self._check)

    def _launch(self, launches: list[_core.Launch], tensors: dict[int, Tensor]) -> None:
        for launch in launches:
            if launch.words[0]:  # it goes on from the last, and the watchdog times a command buffer
                torch.mps.synchronize()
            bound = [
                tensors[at] if at in tensors else _byte_at(at, tensors) if at else self._spare(slot)
                for slot, at in enumerate(launch.buffers)
            ]
            if table := launch.table_id:
                if table not in self._tables:
                    host = torch.frombuffer(bytearray(launch.table), dtype=torch.int16)
                    self._tables[table] = host.to(DEVICE)
                bound.append(self._tables[table])
            # PyTorch sets a list of integers as inline bytes, and takes no bytes object.
            self._pipeline(launch.kernel)(launch.words, *bound, threads=launch.threads)

    def _check(self, kernel: str) -> str | None:
        with _internals.unobserved():
            probe, wide = probes_by_kernel()[kernel]
            try:
                with _with_indices(wide):
                    whole = _probes.run(probe, _OneCall(self._launch, DEVICE), DEVICE)
                found = _probes.mismatch(probe, whole.cpu())
            except SyntaxError as error:
                found = f"does not build: {error}"
            except RuntimeError as error:
                found = f"did not run: {error}"
        return found and f"the kernel {kernel}, for {probe.name}, {found}"

    def submit(self, launches: list[_core.Launch], tensors: dict[int, Tensor]) -> None:
        for launch in launches:
            if found := self.problem(launch.kernel):
                raise _core.DeviceError(f"plica cannot run on {DEVICE}: {found}")
        self._launch(launches, tensors)


@functools.cache
def _first_use() -> _Shader | str:
    if os.environ.get("PYTORCH_MPS_FAST_MATH", "0") != "0":
        return "PYTORCH_MPS_FAST_MATH is set, and plica's kernels need safe math"
    return _Shader()


def problems() -> list[str]:
    """Checks every kernel that PyTorch can reach."""
    shader = _first_use()
    if isinstance(shader, str):
        return [shader]
    return list(filter(None, map(shader.problem, probes_by_kernel())))


def run(name: str, arguments: tuple[Any, ...], out: Any = None, like: Any = None) -> Any:
    shader = _first_use()
    if isinstance(shader, str):
        raise _core.DeviceError(f"plica cannot run on {DEVICE}: {shader}")
    if out is None and like is None:
        result = _core.on_metal(name, arguments, shader.submit)
        if result is not NotImplemented:
            return result
    return _core.call(_OneCall(shader.submit, DEVICE), name, arguments, out, like)
