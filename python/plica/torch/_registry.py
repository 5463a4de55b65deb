"""Defines operators in torch.ops.plica."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from plica.torch import _derivatives

library = torch.library.Library("plica", "DEF")


def define(name: str, signature: str, kernel: Callable[..., Any], fake: Callable[..., Any]) -> Any:
    # The strides of a gamma result follow the input's, so the compiler must not change those.
    library.define(
        name + signature, tags=(torch.Tag.pt2_compliant_tag, torch.Tag.needs_exact_strides)
    )
    library.impl(name, kernel, "CompositeExplicitAutograd")
    torch.library.register_fake(f"plica::{name}", fake, lib=library)
    return getattr(torch.ops.plica, name).default


def define_into(
    name: str, parameters: str, kernel: Callable[..., None], fake: Callable[..., Any]
) -> None:
    def write(*arguments: Any) -> None:
        kernel(*arguments)
        torch.autograd.graph.increment_version(arguments[-1])

    operator = define(f"{name}_into", f"({parameters}, Tensor(a!) out) -> ()", write, fake)
    library.impl(f"{name}_into", partial(_derivatives.write, operator), "Autograd")
