"""Calls plica on any device, with NumPy arrays on both sides."""

import re
import sys
from unittest import mock

import hypothesis
import numpy as np
import pytest

import entries
import plica
import simulator
from plica import _core
from plica._arrays import dispatch, library, ndarrays
from plica._catalogue import OPERATORS
from reference import LGAMMA, gamma_function

ON_HOST = ("fill", "kernel_size", "dilation", "padding", "stride")


def owner_of(array):
    while hasattr(getattr(array, "base", None), "__array_interface__"):
        array = array.base
    return array


# What the manual says that Metal lacks. Any other refusal fails the test.
LACKING = re.compile(r"Metal has no float64|expected that of x on Metal")


def lacks():
    if hypothesis.currently_in_test_context():
        hypothesis.reject()
    pytest.skip("Metal lacks this dtype or operator")


class Device:
    has_float64 = True

    def gamma(self, order, x):
        """May be called from several threads."""
        return self.call(gamma_function(order), x)

    def gradients(self, name, arguments, grad, sum_over=None):
        """Of an entry of the catalogue, by each argument."""

        def by(index, *arrays):
            *inputs, own = arrays
            return entries.gradients(name, inputs, own, sum_over)[index]

        return [self.call(by, i, *arguments, grad) for i in range(len(arguments))]


class Cpu(Device):
    name = "cpu"

    def call(self, function, *arguments, **keywords):
        return function(*arguments, **keywords)


class Cuda(Device):
    """Mirrors each array's whole buffer on the GPU, so strides, offsets and overlaps carry over."""

    name = "cuda"

    def call(self, function, *arguments, **keywords):
        import cupy

        mirrors = {}

        def mirror(value):
            if not isinstance(value, np.ndarray):
                return value
            owner = owner_of(value)
            if id(owner) not in mirrors:
                host = owner.ravel("K").view(np.uint8)
                mirrors[id(owner)] = host, cupy.asarray(host)
            start = mirrors[id(owner)][1].data + (value.ctypes.data - owner.ctypes.data) * bool(
                value.size
            )
            return cupy.ndarray(value.shape, value.dtype, start, value.strides)

        out = keywords.get("out")
        if function in (plica.triu_indices, plica.tril_indices):
            keywords["like"] = cupy.empty(0)
        try:
            result = function(
                *map(mirror, arguments),
                **{k: v if k in ON_HOST else mirror(v) for k, v in keywords.items()},
            )
        finally:
            for host, copy in mirrors.values():
                if host.flags.writeable:
                    host[...] = copy.get()
        assert isinstance(result, cupy.ndarray)
        if out is not None:
            return out
        memory = cupy.ndarray((result.nbytes,), np.uint8, result.data).get()
        return np.ndarray(result.shape, result.dtype, memory, 0, result.strides)


class Mps(Device):
    """Like Cuda, through PyTorch, which has no negative strides."""

    name = target = "mps"
    has_float64 = False

    def call(self, function, *arguments, **keywords):
        import torch

        mirrors = {}

        def mirror(value):
            if not isinstance(value, np.ndarray):
                return value
            dtype, owner = getattr(torch, value.dtype.name, None), owner_of(value)
            offset = (value.ctypes.data - owner.ctypes.data) * bool(value.size)
            places = [each / value.itemsize for each in (offset, *value.strides)]
            is_odd = any(each < 0 or each % 1 for each in places) or not value.dtype.isnative
            if is_odd or dtype is None or value.dtype.char in "dD" or function is plica.map_tiles:
                lacks()
            if id(owner) not in mirrors:
                host = owner.ravel("K").view(np.uint8)
                mirrors[id(owner)] = (
                    host,
                    torch.tensor(np.pad(host, (0, -host.size % 16 or 16))).to(self.target),
                )
            start, *strides = map(int, places)
            return mirrors[id(owner)][1].view(dtype).as_strided(value.shape, strides, start)

        given = {k: v if k in ON_HOST else mirror(v) for k, v in keywords.items()}
        if function in (plica.triu_indices, plica.tril_indices):
            given["like"] = torch.empty(0, device=self.target)
        try:
            result = function(*map(mirror, arguments), **given).cpu()
        except (TypeError, ValueError) as refusal:
            if not LACKING.search(str(refusal)):
                raise
            lacks()
        finally:
            for host, copy in mirrors.values():
                if host.flags.writeable:
                    host[...] = copy.cpu().numpy()[: host.size]
        if keywords.get("out") is not None:
            return keywords["out"]
        memory = np.frombuffer(bytearray(result.untyped_storage()), str(result.dtype)[6:])
        return np.ndarray(
            result.shape,
            memory.dtype,
            memory,
            0,
            np.multiply(result.stride(), memory.itemsize, dtype=int, casting="unsafe").tolist(),
        )


class Simulated(library.NumpyLike):
    """Lists one call's launches, on the arrays' own memory."""

    def __init__(self, moves_bits):
        self.moves_bits, self.starts, self.launches, self.held = moves_bits, [], [], []

    def element_type(self, name, dtype):
        if self.moves_bits and np.dtype(dtype).char in "dD":
            return _core.DType[f"bytes{np.dtype(dtype).itemsize}"]  # other elements of those sizes
        return super().element_type(name, dtype)

    def place(self, array):
        start = owner_of(array).ctypes.data // 16 * 16
        self.starts.append(start)
        self.held.append(array)
        offset = (array.ctypes.data - start) * bool(array.size)
        return _core.metal_address(self.starts.index(start), offset), _core.DeviceKind.metal, 0

    def submit(self, launches):
        self.launches = launches


class Metal(Device):
    """Runs the shipped shader on the simulator."""

    name = "metal"
    has_float64 = False
    flushes = True

    def listed(self, name, arguments, out):
        self.library = library = Simulated(
            name.startswith(("unfold", "_take", "tri", "band"))
            and name not in ("unfold_backward", "trigamma")
        )
        kinds = OPERATORS[name].kinds
        arguments = tuple(map(ndarrays.converted, kinds, kinds, arguments))
        return _core.call(library, name, arguments, out), library.launches, library.starts

    def launches(self, name, *arguments):
        """The launches of an operator, and the addresses of their buffers. `out` comes last."""
        return self.listed(name, arguments[:-1], arguments[-1])[1:]

    def play(self, launch, starts, threads=None):
        table = np.frombuffer(launch.table, np.uint16)
        addresses = [
            at and starts[(place := _core.metal_location(at))[0]] + place[1]
            for at in launch.buffers
        ]
        shader = simulator.shader_with(launch.kernel)
        threads = threads or range(launch.threads)
        simulator.dispatch(
            shader,
            launch.kernel,
            np.array(launch.words).tobytes(),
            addresses + [table.ctypes.data] * bool(table.size),
            threads,
            self.flushes,
        )

    def apply(self, name, arguments, out, like=None):
        try:
            result, launches, starts = self.listed(name, arguments, out)
        except (TypeError, ValueError) as refusal:
            if not LACKING.search(str(refusal)):
                raise
            lacks()
        for launch in launches:
            self.play(launch, starts)
        return result

    def gamma(self, order, x):
        return self.apply(
            *(("lgamma", (x,)) if order == LGAMMA else ("polygamma", (x, order))), None
        )

    def call(self, function, *arguments, **keywords):
        """Takes the place of the NumPy adapter."""
        with (
            mock.patch.object(ndarrays.ADAPTER, "apply", self.apply),
            mock.patch.object(dispatch, "on_ndarrays", self.apply),
        ):
            return function(*arguments, **keywords)


class MetalKeepingSubnormals(Metal):
    name = "metal-subnormals"
    flushes = False


CPU = Cpu()
DEVICES = {each.name: each for each in (Cpu, Cuda, Metal, MetalKeepingSubnormals)}
if sys.platform == "darwin":
    DEVICES["mps"] = Mps
