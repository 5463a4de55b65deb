"""Runs the fused likelihoods on tensors, below autograd. `new_*` also serve fake tensors."""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from plica import _core, _library
from plica.torch import _kernels, _shapes


def result_dtype(inputs: Sequence[Tensor]) -> torch.dtype:
    """PyTorch's promotion: integers have no say, and 0-d tensors only among themselves."""
    floating = [each for each in inputs if each.is_floating_point()]
    dtypes = [each.dtype for each in [each for each in floating if each.ndim] or floating]
    return functools.reduce(torch.promote_types, dtypes) if dtypes else torch.get_default_dtype()


def _result_shape(name: str, inputs: Sequence[Tensor], axis: int) -> list[Any]:
    names = _library.LIKELIHOODS[name]
    for argument, each in zip(names, inputs, strict=True):
        if each.device != inputs[0].device:
            raise ValueError(
                f"{argument} is on {each.device}; "
                f"expected the device of {names[0]}, {inputs[0].device}"
            )
    if not _shapes.is_symbolic([(each.shape, each.stride()) for each in inputs]):
        outlines = list(map(_kernels.outline, names, inputs))
        return _library.shape_of("likelihood", _core.Formula[name], outlines, axis)
    shape = list(torch.broadcast_shapes(*(each.shape for each in inputs)))
    if name == "dirichlet_kl":
        del shape[axis]
    return shape


def _in_library_terms(name: str, inputs: Sequence[Tensor], axis: int) -> tuple[Any, ...]:
    return _core.Formula[name], list(map(_kernels.view, _library.LIKELIHOODS[name], inputs)), axis


def new_result(name: str, *arguments: Any) -> Tensor:
    *inputs, axis = arguments
    return inputs[0].new_empty(_result_shape(name, inputs, axis), dtype=result_dtype(inputs))  # type: ignore[no-any-return]


def check_out(name: str, *arguments: Any) -> None:
    *inputs, axis, out = arguments
    shape = tuple(_result_shape(name, inputs, axis))
    if out.shape != shape:
        raise ValueError(f"out has shape {tuple(out.shape)}; expected {shape}")


def run_into(name: str, *arguments: Any) -> None:
    *inputs, axis, out = arguments
    views = _in_library_terms(name, inputs, axis)
    _library.run("likelihood", *views, _kernels.view("out", out), _kernels.context(out.device))


def run(name: str, *arguments: Any) -> Tensor:
    *inputs, axis = arguments
    views = _in_library_terms(name, inputs, axis)
    out: Tensor = inputs[0].new_empty(
        _library.shape_of("likelihood", *views), dtype=result_dtype(inputs)
    )
    _library.run("likelihood", *views, _kernels.view("out", out), _kernels.context(out.device))
    return out


def new_slopes(name: str, *arguments: Any) -> Any:
    """One for each input, before any sum over broadcast axes. Unwanted ones take no memory."""
    *inputs, grad, _, wanted = arguments
    shape = grad.shape
    if name == "dirichlet_kl":
        shape = torch.broadcast_tensors(*inputs)[0].shape
    dtype = torch.promote_types(result_dtype(inputs), torch.float32)
    slopes = tuple(
        grad.new_empty(shape, dtype=dtype)
        if wanted >> i & 1
        else grad.new_empty_strided(shape, [0] * len(shape), dtype=dtype)
        for i in range(len(inputs))
    )
    return slopes if len(slopes) > 1 else slopes[0]


def slopes(name: str, *arguments: Any) -> Any:
    *inputs, grad, axis, wanted = arguments
    result = new_slopes(name, *arguments)
    outputs = [
        _kernels.view("out", each) if wanted >> i & 1 else None
        for i, each in enumerate(result if len(inputs) > 1 else [result])
    ]
    views = _in_library_terms(name, inputs, axis)
    _library.run(
        "likelihood_backward",
        *views,
        _kernels.view("grad", grad),
        outputs,
        _kernels.context(grad.device),
    )
    return result
