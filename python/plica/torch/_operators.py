"""Registers torch.ops.plica. Each operator has a twin, `<name>_into`, that writes to `out`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from plica.torch import _batching, _derivatives, _kernels, _shapes

_WINDOW = "int[] kernel_size, int[] dilation, int[] padding, int[] stride"
_PARAMETERS = {
    "lgamma": "Tensor x",
    "digamma": "Tensor x",
    "trigamma": "Tensor x",
    "polygamma": "Tensor x, int n",
    "triu": "Tensor x, SymInt diagonal",
    "tril": "Tensor x, SymInt diagonal",
    "unfold": f"Tensor x, {_WINDOW}",
    "fold": f"Tensor cols, SymInt[] output_size, {_WINDOW}",
    "unfold_backward": "Tensor grad, SymInt[] input_sizes, int dim, int size, int step",
}
_INDICES = "int rows, int cols, int offset"

_library = torch.library.Library("plica", "DEF")


def _define(name: str, signature: str, kernel: Callable[..., Any], fake: Callable[..., Any]) -> Any:
    # The strides of a gamma result follow the input's, so the compiler must not change those.
    _library.define(
        name + signature, tags=(torch.Tag.pt2_compliant_tag, torch.Tag.needs_exact_strides)
    )
    _library.impl(name, kernel, "CompositeExplicitAutograd")
    torch.library.register_fake(f"plica::{name}", fake, lib=_library)
    return getattr(torch.ops.plica, name).default


def _define_into(
    name: str, parameters: str, kernel: Callable[..., None], fake: Callable[..., Any]
) -> None:
    def write(*arguments: Any) -> None:
        kernel(*arguments)
        torch.autograd.graph.increment_version(arguments[-1])

    operator = _define(f"{name}_into", f"({parameters}, Tensor(a!) out) -> ()", write, fake)
    _library.impl(f"{name}_into", partial(_derivatives.write, operator), "Autograd")


def _run_into(name: str, x: torch.Tensor, *arguments_and_out: Any) -> None:
    _kernels.run_into(name, x, arguments_and_out[:-1], arguments_and_out[-1])


def _register() -> None:
    for name, parameters in _PARAMETERS.items():
        _define(
            name,
            f"({parameters}) -> Tensor",
            partial(_kernels.run, name),
            partial(_shapes.result, name),
        )
        _library.impl(name, partial(_derivatives.differentiate, name), "Autograd")
        torch.library.register_vmap(
            f"plica::{name}", partial(_batching.batched, name), lib=_library
        )
        _define_into(name, parameters, partial(_run_into, name), partial(_shapes.check_out, name))
    for name in ("triu_indices", "tril_indices"):
        signature = f"({_INDICES}, ScalarType dtype, Device device) -> Tensor"
        _define(
            name, signature, partial(_kernels.indices, name), partial(_kernels.new_indices, name)
        )
        _define_into(name, _INDICES, partial(_kernels.indices_into, name), lambda *_: None)


_register()
