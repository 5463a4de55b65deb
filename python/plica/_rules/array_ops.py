"""What the rules ask of a framework, besides the methods that tensors share with NumPy's arrays."""

from collections.abc import Callable
from typing import Any, NamedTuple

from plica._catalogue import OPERATORS, Parameters


class ArrayOps(NamedTuple):
    call: Callable[..., Any]  # an operator's name, and then its arguments
    derivative: Callable[..., Any]  # the same for a `_derivative` operator
    is_array: Callable[[Any], bool]  # a dense one
    astype: Callable[[Any, Any], Any]
    real_dtype: Callable[..., Any]  # float64 if one of these dtypes is that wide, else float32
    is_whole: Callable[[Any], bool]  # of a dtype
    ones: Callable[[Any, Any], Any]  # of no axes, in a dtype, on the device of a call's arguments
    broadcast_to: Callable[[Any, Any], Any]
    broadcast_shapes: Callable[..., Any]
    sum_to: Callable[[Any, Any], Any]  # the adjoint of broadcast_to
    moveaxis: Callable[[Any, int, int], Any]
    expand_dims: Callable[[Any, int], Any]
    where: Callable[[Any, Any, Any], Any]
    log: Callable[[Any], Any]
    stack: Callable[[Any], Any]
    zeros_like: Callable[[Any], Any]
    stop_gradient: Callable[[Any], Any]
    slide: Callable[[Any, int, int, int], Any]  # as Tensor.unfold

    def apply(self, name: str, given: Parameters = None, /, **changes: Any) -> Any:
        """An operator, with its arguments as in `Operator.arguments`."""
        return self.call(name, *OPERATORS[name].arguments(given, **changes))


def total(terms: Any) -> Any:
    """Of those that are not None, and without a leading 0, which JAX would not take for linear."""
    given = [each for each in terms if each is not None]
    return sum(given[1:], given[0]) if given else None


def sum_to(x: Any, shape: Any) -> Any:
    """For arrays that have NumPy's methods."""
    padded = (1,) * (x.ndim - len(shape)) + tuple(shape)
    return x.sum(tuple(i for i, size in enumerate(padded) if size == 1)).reshape(shape)
