"""Calls plica on any device, with NumPy arrays on both sides."""

from unittest import mock

import hypothesis
import numpy as np
import pytest

import plica
import simulator
from plica import _arrays, _core, _dtypes, _library, _numpy
from reference import LGAMMA, gamma_function


def owner_of(array):
    while hasattr(getattr(array, "base", None), "__array_interface__"):
        array = array.base
    return array


class Device:
    has_float64 = True

    def gamma(self, order, x):
        """May be called from several threads."""
        return self.call(gamma_function(order), x)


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
                **{k: mirror(v) if k in ("out", "weight") else v for k, v in keywords.items()},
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


class Metal(Device):
    """Runs the shipped shader on the simulator, straight on the arrays' memory."""

    name = "metal"
    has_float64 = False
    flushes = True

    def launches(self, name, *arguments):
        """The launches of an operator, and the addresses of their buffers. `out` comes last."""
        starts = []

        def view(array):
            start = owner_of(array).ctypes.data // 16 * 16
            starts.append(start)
            address = _core.metal_address(
                starts.index(start), (array.ctypes.data - start) * bool(array.size)
            )
            dtype = _dtypes.element_type("x", array.dtype)
            if array.dtype.char in "dD" and name in _library.MOVING:
                dtype = _core.DType[f"bytes{array.itemsize}"]  # other elements of those sizes
            strides = [stride // array.itemsize for stride in array.strides]
            return _core.View(address, dtype, array.shape, strides, _core.DeviceKind.metal, 0)

        views = [view(each) if isinstance(each, np.ndarray) else each for each in arguments]
        return _core.metal_launches(lambda context: _library.run(name, *views, context)), starts

    def play(self, launch, starts, threads=None):
        table = np.frombuffer(launch.table, np.uint16)
        addresses = [starts[at.buffer] + at.offset for at in (launch.source, launch.target)]
        shader = simulator.compiled(plica.metal.source())
        threads = threads or range(launch.threads)
        simulator.dispatch(
            shader,
            launch.kernel,
            launch.arguments,
            [*addresses, table.ctypes.data],
            threads,
            self.flushes,
        )

    def _lacks(self):
        if hypothesis.currently_in_test_context():
            hypothesis.reject()
        pytest.skip("Metal has neither float64 nor most operators beyond the core ten")

    def _run(self, name, *arguments):
        try:
            launches, starts = self.launches(name, *arguments)
        except (TypeError, ValueError) as refusal:
            if "Metal" not in str(refusal):
                raise
            self._lacks()
        for launch in launches:
            self.play(launch, starts)
        return arguments[-1]

    def apply(self, name, x, arguments, out):
        x, arguments = _dtypes.in_library_terms(name, x, arguments, lambda _, each: each)
        if name in _library.WEIGHING and arguments[-1] is not None:
            self._lacks()
        if out is None:
            view = _core.View.of_ndarray(x, _dtypes.element_type("x", x.dtype))
            shape, dtype = (
                _library.shape_of(name, view, *arguments),
                _dtypes.result_dtype(name, x.dtype),
            )
            out = (
                _numpy._empty_in_order(x, dtype)
                if name in _library.GAMMA
                else np.empty(shape, dtype)
            )
        return self._run(name, x, *arguments, out)

    def gamma(self, order, x):
        return (
            self.apply("lgamma", x, (), None)
            if order == LGAMMA
            else self.apply("polygamma", x, (order,), None)
        )

    def indices(self, name, arguments, dtype, like, out):
        if out is None:
            dtype = _dtypes.index_dtype(dtype, out)
            out = np.empty(
                _library.shape_of(name, *arguments, _dtypes.element_type("dtype", dtype)), dtype
            )
        return self._run(name, *arguments, out)

    def call(self, function, *arguments, **keywords):
        """Takes the place of the NumPy adapter."""
        with mock.patch.object(_arrays, "_numpy", self):
            return function(*arguments, **keywords)


class MetalKeepingSubnormals(Metal):
    name = "metal-subnormals"
    flushes = False


CPU = Cpu()
DEVICES = {each.name: each for each in (Cpu, Cuda, Metal, MetalKeepingSubnormals)}
