"""Calls plica on any device, with NumPy arrays on both sides."""

import numpy as np

import plica


class Cpu:
    name = "cpu"
    has_float64 = True

    def call(self, function, *arguments, **keywords):
        return function(*arguments, **keywords)


class Cuda:
    """Mirrors each array's whole buffer on the GPU, so strides, offsets and overlaps carry over."""

    name = "cuda"
    has_float64 = True

    def call(self, function, *arguments, **keywords):
        import cupy

        mirrors = {}

        def mirror(value):
            if not isinstance(value, np.ndarray):
                return value
            owner = value
            while getattr(owner, "base", None) is not None:
                owner = owner.base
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
                *map(mirror, arguments), **{k: mirror(v) for k, v in keywords.items()}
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


CPU = Cpu()
DEVICES = {each.name: each for each in (Cpu, Cuda)}
