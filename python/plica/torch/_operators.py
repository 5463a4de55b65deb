"""Registers each of the library's operators in torch.ops.plica.

Beside it, `<name>_into` writes to `out`, and the overload `traced` takes its integers as tensors,
which is how torch.jit.trace follows them from a shape.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch

from plica._catalogue import DEFAULTS, FUNCTIONS, MOST_ARGUMENTS, OPERATORS, Operator
from plica.torch import _batching, _calls, _derivatives, _kernels, _shapes

library = torch.library.Library("plica", "DEF")

_TYPES = {
    "operand": "Tensor?",
    "array": "Tensor",
    "optional_array": "Tensor?",
    "size": "SymInt",
    "sizes": "SymInt[]",
    "integer": "int",
    "integers": "int[]",
    "flag": "bool",
    "choice": "int",
    "fill": "Scalar",
    "axes": "int[]?",
    "dtype": "ScalarType?",
    "device": "Device",
}
_TRACED_TYPES = _TYPES | {"size": "Tensor", "sizes": "Tensor[]", "device": "Tensor"}


def _parameters(operator: Operator, types: dict[str, str]) -> list[str]:
    found = [
        f"{types[kind]} {name}" for name, kind in zip(operator.names, operator.kinds, strict=True)
    ]
    for i in range(operator.required, len(found)):
        # A traced size is a tensor, and has no default. Then nothing before it has.
        if types is _TYPES or "size" not in operator.kinds[i:]:
            found[i] += f"={DEFAULTS.get(operator.kinds[i])}"
    if operator.arity:
        found.append("float[]? numbers=None")
    return found if takes_arrays(operator) else [*found, f"{types['device']}? device=None"]


def takes_arrays(operator: Operator) -> bool:
    return operator.kinds[0] != "size"


def _define(
    name: str,
    parameters: list[str],
    returns: str,
    kernel: Callable[..., Any],
    fake: Callable[..., Any],
) -> Any:
    # The strides of a result follow the input's, so the compiler must not change those.
    tags = torch.Tag.pt2_compliant_tag, torch.Tag.needs_exact_strides
    library.define(f"{name}({', '.join(parameters)}) -> {returns}", tags=tags)
    library.impl(name, kernel, "CompositeExplicitAutograd")
    torch.library.register_fake(f"plica::{name}", fake, lib=library)
    return getattr(torch.ops.plica, name).default


def _device(operator: Operator, given: Sequence[Any]) -> Any:
    if takes_arrays(operator):
        return None
    return given[-1] if len(given) > len(operator.kinds) else torch.device("cpu")


def _run(operator: Operator, *given: Any) -> Any:
    device = _device(operator, given)
    like = None if device is None else torch.empty(0, device=device)
    return _calls.padded(
        _kernels.run(operator.name, _calls.from_schema(operator, given), None, like)
    )


def _fake(operator: Operator, *given: Any) -> Any:
    return _calls.padded(
        _shapes.result(operator, _calls.from_schema(operator, given), _device(operator, given))
    )


def _without_out(operator: Operator, given: Sequence[Any]) -> tuple[Any, ...]:
    return _calls.from_schema(
        operator, (*given[: operator.required], *given[operator.required + 1 :])
    )


def _run_into(operator: Operator, *given: Any) -> None:
    _kernels.run(operator.name, _without_out(operator, given), given[operator.required])
    torch.autograd.graph.increment_version(given[operator.required])


def _fake_into(operator: Operator, *given: Any) -> None:
    _shapes.check_out(operator, _without_out(operator, given), given[operator.required])


def _run_traced(operator: Operator, *given: Any) -> Any:
    values = list(given)
    for i, kind in enumerate(operator.kinds[: len(given)]):
        if kind in ("size", "sizes"):
            values[i] = int(given[i]) if kind == "size" else [int(each) for each in given[i]]
    if not takes_arrays(operator):
        values[-1] = given[-1].device
    return getattr(torch.ops.plica, operator.name).default(*values)


def _register(operator: Operator) -> None:
    name, parameters = operator.name, _parameters(operator, _TYPES)
    returns = (
        f"({', '.join(['Tensor'] * MOST_ARGUMENTS)})" if operator.gives_gradients() else "Tensor"
    )
    _define(name, parameters, returns, partial(_run, operator), partial(_fake, operator))
    if takes_arrays(operator):
        _calls.RECORDERS[name] = _derivatives.recorder_of(operator)
        library.impl(name, partial(_derivatives.differentiate, operator), "Autograd")
        torch.library.register_vmap(
            f"plica::{name}", partial(_batching.batched, operator), lib=library
        )
    if {"size", "sizes"} & set(operator.kinds) and not operator.gives_gradients():
        library.define(
            f"{name}.traced({', '.join(_parameters(operator, _TRACED_TYPES))}) -> Tensor"
        )
        library.impl(f"{name}.traced", partial(_run_traced, operator), "CompositeImplicitAutograd")
    if not (operator.arity and name.startswith("_") and name not in FUNCTIONS):
        parameters.insert(operator.required, "Tensor(a!) out")
        into = _define(
            f"{name}_into",
            parameters,
            "()",
            partial(_run_into, operator),
            partial(_fake_into, operator),
        )
        library.impl(
            f"{name}_into", partial(_derivatives.write, into, operator.required), "Autograd"
        )


for _operator in OPERATORS.values():
    if not _operator.is_internal:
        _register(_operator)
