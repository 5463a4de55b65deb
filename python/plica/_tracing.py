"""Lets a tracer that passes proxies, as torch.fx does, record a public function as one node."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from plica._arrays.dispatch import PLAIN

_P = ParamSpec("_P")
_R = TypeVar("_R")


def is_proxy(value: Any) -> bool:
    # torch.compile in PyTorch 2.10 traces no hasattr on a type, nor on a symbolic number.
    return not isinstance(value, PLAIN) and (
        type(value).__module__ == "torch.fx.proxy"
        or (hasattr(value, "__torch_function__") and "Proxy" in type(value).__name__)
    )


def traced_whole(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """For a function that looks into its arguments."""

    @functools.wraps(function)
    def call(*arguments: _P.args, **keywords: _P.kwargs) -> _R:
        given: tuple[Any, ...] = (*arguments, *keywords.values())
        for each in given:
            if type(each) is not int and is_proxy(each):
                return each.__torch_function__(call, (), arguments, keywords)  # type: ignore[no-any-return]
        return function(*arguments, **keywords)

    return call
