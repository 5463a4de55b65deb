"""Registers torch.ops.plica. Each operator has a twin, `<name>_into`, that writes to `out`."""

from functools import partial
from typing import Any

import torch

from plica._library import LIKELIHOODS
from plica.torch import (
    _batching,
    _derivatives,
    _kernels,
    _likelihood_derivatives,
    _likelihood_kernels,
    _shapes,
)
from plica.torch._registry import define, define_into, library

_WINDOW = (
    "int[] kernel_size, int[] dilation, int[] padding, int[] stride, "
    "int[] padding_after, int padding_mode, bool patches"
)
_REDUCTION = "bool mean, Tensor? weight"
_UNPACK = "Tensor v, SymInt rows, SymInt cols, int diagonal, Scalar fill"
_PARAMETERS = {
    "lgamma": "Tensor x",
    "digamma": "Tensor x",
    "trigamma": "Tensor x",
    "polygamma": "Tensor x, int n",
    "triu": "Tensor x, SymInt diagonal",
    "tril": "Tensor x, SymInt diagonal",
    "unfold": f"Tensor x, {_WINDOW}",
    "fold": f"Tensor cols, SymInt[] output_size, {_WINDOW}, {_REDUCTION}",
    "overlap_add": f"Tensor frames, int step, {_REDUCTION}",
    "band": "Tensor x, int lower, int upper, Scalar fill",
    "triu_pack": "Tensor x, int diagonal",
    "tril_pack": "Tensor x, int diagonal",
    "triu_unpack": _UNPACK,
    "tril_unpack": _UNPACK,
    "segsum": "Tensor x",
    "unfold_backward": "Tensor grad, SymInt[] input_sizes, int dim, int size, int step",
}
_INDICES = "int rows, int cols, int offset"


def _run_into(name: str, x: torch.Tensor, *arguments_and_out: Any) -> None:
    _kernels.run_into(name, x, arguments_and_out[:-1], arguments_and_out[-1])


def _register() -> None:
    for name, parameters in _PARAMETERS.items():
        define(
            name,
            f"({parameters}) -> Tensor",
            partial(_kernels.run, name),
            partial(_shapes.result, name),
        )
        library.impl(name, partial(_derivatives.differentiate, name), "Autograd")
        torch.library.register_vmap(f"plica::{name}", partial(_batching.batched, name), lib=library)
        define_into(name, parameters, partial(_run_into, name), partial(_shapes.check_out, name))
    for name in ("triu_indices", "tril_indices"):
        signature = f"({_INDICES}, ScalarType dtype, Device device) -> Tensor"
        define(
            name, signature, partial(_kernels.indices, name), partial(_kernels.new_indices, name)
        )
        define_into(name, _INDICES, partial(_kernels.indices_into, name), lambda *_: None)


def _register_likelihood(name: str, inputs: tuple[str, ...]) -> None:
    """All take an axis, which only the Dirichlet formulas read."""
    kernels = _likelihood_kernels
    tensors = ", ".join(f"Tensor {each}" for each in inputs)
    define(
        name,
        f"({tensors}, int axis) -> Tensor",
        partial(kernels.run, name),
        partial(kernels.new_result, name),
    )
    library.impl(name, partial(_likelihood_derivatives.differentiate, name), "Autograd")
    define_into(
        name,
        f"{tensors}, int axis",
        partial(kernels.run_into, name),
        partial(kernels.check_out, name),
    )

    slopes = f"_{name}_slopes"
    signature = (
        f"({tensors}, Tensor grad, int axis, int wanted) -> ({', '.join(['Tensor'] * len(inputs))})"
    )
    define(slopes, signature, partial(kernels.slopes, name), partial(kernels.new_slopes, name))
    for operator in (name, slopes):
        rule = partial(_batching.batched_likelihood, operator, len(inputs))
        torch.library.register_vmap(f"plica::{operator}", rule, lib=library)


_register()
for _name, _inputs in LIKELIHOODS.items():
    _register_likelihood(_name, _inputs)
