"""Each peer's own way to compute a case. A peer returns None for what it does not offer."""

import importlib.util
import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from bench.cases import LGAMMA, Case
from bench.formulas import WithGradients

Call = Callable[[], Any]


def _special(module: Any, order: int, as_array: Any = int) -> Callable[[Any], Any]:
    n = as_array(order)
    named = {LGAMMA: module.gammaln, 0: module.digamma}
    return named.get(order, lambda x: module.polygamma(n, x))  # type: ignore[no-any-return]


def scipy(case: Case, x: Tensor) -> Call | None:
    from scipy import special

    if case.family != "gamma" or x.dtype == torch.bfloat16:
        return None
    function, array = _special(special, *case.arguments), x.numpy()
    return lambda: function(array)


def compiled(case: Case, x: Tensor) -> Call | None:
    torch.compiler.reset()
    if isinstance(case.call, WithGradients):
        differentiated = WithGradients(torch.compile(case.call.function, dynamic=False))
        return lambda: differentiated(x)
    function = torch.compile(lambda x: case.call(x), dynamic=False)
    return lambda: function(x)


def cupy(case: Case, x: Tensor) -> Call | None:
    import cupy
    from cupyx.scipy import special

    if case.direct or x.dtype == torch.bfloat16:
        return None
    array = cupy.from_dlpack(x)
    if case.family == "gamma":
        function = _special(special, case.arguments[0], cupy.asarray)
        return lambda: function(array)
    if case.operator in ("triu", "tril"):
        return lambda: getattr(cupy, case.operator)(array)
    if case.operator != "unfold":
        return None
    kernel, dilation, padding, stride = case.arguments

    def unfold() -> Any:
        padded = (
            cupy.pad(array, [(0, 0), (0, 0), *((p, p) for p in padding)]) if any(padding) else array
        )
        reach = [gap * (k - 1) + 1 for k, gap in zip(kernel, dilation, strict=True)]
        view = cupy.lib.stride_tricks.sliding_window_view(padded, reach, (2, 3))
        view = view[:, :, :: stride[0], :: stride[1], :: dilation[0], :: dilation[1]]
        return view.transpose(0, 1, 4, 5, 2, 3).copy()

    return unfold


def jax(case: Case, x: Tensor) -> Call | None:
    import jax
    from jax.scipy import special

    jax.config.update("jax_enable_x64", True)
    if case.family == "gamma":
        function = _special(special, *case.arguments)
    elif case.operator in ("triu", "tril") and x.is_contiguous():
        function = getattr(jax.numpy, case.operator)
    elif case.operator == "unfold" and math.prod(case.arguments[0]) <= 256:
        # It convolves with an identity matrix, which takes too long for larger kernels.
        kernel, dilation, padding, stride = case.arguments

        def function(x: Any) -> Any:
            pads = [(p, p) for p in padding]
            return jax.lax.conv_general_dilated_patches(
                x, kernel, stride, pads, rhs_dilation=dilation
            )
    else:
        return None
    jitted, array = jax.jit(function), jax.dlpack.from_dlpack(x)
    return lambda: jitted(array)


def installed(device: str) -> dict[str, Callable[[Case, Tensor], Call | None]]:
    peers = {
        "cpu": {"scipy": scipy, "compile": compiled, "jax": jax},
        "cuda": {"compile": compiled, "cupy": cupy, "jax": jax},
        "mps": {},
    }[device]
    return {
        name: peer
        for name, peer in peers.items()
        if name == "compile" or importlib.util.find_spec(name)
    }
