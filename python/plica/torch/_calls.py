"""The two ways to an operator: through torch.ops.plica, or straight to the library.

Everywhere else, a call is the library's own tuple of arguments, with numbers in their places.
PyTorch's schemas have None there, and the numbers as one more argument.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from plica import _core
from plica._arrays import dispatch as arrays
from plica._catalogue import OPERATORS, Operator, summed_axes
from plica.torch import _internals

# For each operator, what makes a call that needs a gradient. It takes the operator's name, a
# function that runs it below autograd or None for the direct way, and the arguments.
RECORDERS: dict[str, Callable[..., Any]] = {}


_core.know_tensors(torch, _internals.OBSERVERS, _internals.dual_level, RECORDERS)
arrays.is_compiling = torch.compiler.is_dynamo_compiling
arrays.fast_call = _core.on_tensors
arrays.fast_types = Tensor, torch.nn.Parameter


def _is_number(kind: str, value: Any) -> bool:
    return kind == "operand" and not isinstance(value, Tensor)


def for_schema(operator: Operator, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    if not operator.arity:
        return arguments
    p = operator.named(arguments)
    tensors = [each if isinstance(each, Tensor) else None for each in p.inputs]
    numbers = [float(each) for each in p.inputs if not isinstance(each, Tensor)]
    axes = operator.function and summed_axes(operator.function, p)
    return (*operator.arguments(p, inputs=tensors, sum_over=axes), numbers or None)


def from_schema(operator: Operator, arguments: Sequence[Any]) -> tuple[Any, ...]:
    """The dispatcher leaves out the last arguments if they have their defaults."""
    count = len(operator.kinds)
    values = operator.filled(tuple(arguments[:count]))
    if not operator.arity or len(arguments) <= count or not arguments[count]:
        return values
    numbers = iter(arguments[count])
    return tuple(
        next(numbers) if _is_number(*each) else each[1]
        for each in zip(operator.kinds, values, strict=True)
    )


def padded(result: Any) -> Any:
    """A DTensor needs a tensor even for a gradient that is not wanted."""
    if not isinstance(result, tuple):
        return result
    some = next(each for each in result if each is not None)
    return tuple(some.new_empty(0) if each is None else each for each in result)


def dispatch(name: str, arguments: tuple[Any, ...]) -> Any:
    return getattr(torch.ops.plica, name).default(*for_schema(OPERATORS[name], arguments))


def call(name: str, *arguments: Any) -> Any:
    result = _core.on_tensors(name, arguments)
    if result is not NotImplemented:
        return result
    result = dispatch(name, arguments)
    if not isinstance(result, tuple):
        return result
    wanted = OPERATORS[name].named(arguments).wanted
    return tuple(each if wanted >> i & 1 else None for i, each in enumerate(result))
