"""The calls that the drop-in's C++ kernels pass on: to resize `out`, to refuse, or for PyTorch.

For each overload, the C++ kernel calls an operator with the same arguments, which only holds them.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from plica import _core
from plica._arrays import library
from plica._catalogue import FUNCTIONS, OPERATORS
from plica.torch import _internals, _kernels
from plica.torch._drop_in import devices
from plica.torch._views import META

_IN_PLACE = ("lgamma", "digamma", "igamma", "igammac", "triu", "tril")
_WITH_OUT = (*_IN_PLACE, "polygamma", "im2col", "col2im")
OVERLOADS = (
    *_WITH_OUT,
    *(f"{name}_" for name in _IN_PLACE),
    *(f"{name}.out" for name in _WITH_OUT),
    "unfold_backward",
    "triu_indices",
    "tril_indices",
)

_OUR_NAMES = {"im2col": "unfold", "col2im": "fold", "igamma": "gammainc", "igammac": "gammaincc"}

_stock: dict[tuple[str, str], Any] = {}
is_on = False
_operators = torch.library.Library("stock_via_plica", "DEF")


def aten(overload: str) -> Any:
    name, _, variant = overload.partition(".")
    return getattr(getattr(torch.ops.aten, name), variant or "default")


def remember_stock_kernels(key: str) -> None:
    for overload in OVERLOADS:
        _stock[overload, key] = torch.library.get_kernel(aten(overload), key)


def _devices_among(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> list[torch.device]:
    values = (*arguments, *keywords.values())
    devices = (each.device if isinstance(each, Tensor) else each for each in values)
    return [each for each in devices if isinstance(each, torch.device)]


def _call_stock(overload: str, *arguments: Any, **keywords: Any) -> Any:
    kinds = {each.type for each in _devices_among(arguments, keywords)}
    key = next(iter(kinds & {"cuda", "mps"}), "cpu").upper()
    keys = torch.DispatchKeySet(getattr(torch.DispatchKey, key))
    return _stock[overload, key].call_boxed(keys, *arguments, **keywords)


def serve_by_stock(overload: str, *arguments: Any, **keywords: Any) -> Any:
    """Run the kernel that plica replaced, and say so if plica cannot serve the GPU at all."""
    for each in _devices_among(arguments, keywords) if is_on else ():
        if each.type == "cuda":
            devices.is_served(each)
    return _call_stock(overload, *arguments, **keywords)


def _write(name: str, arguments: tuple[Any, ...], out: Tensor, stock: Any) -> Any:
    """Serve a call that has an `out`, or works in place."""
    x = arguments[0]
    try:
        expected = _core.call(META, name, arguments)
    except (TypeError, ValueError):
        return stock()
    converts = name in FUNCTIONS and out.is_floating_point()
    covered = (converts or out.dtype == expected.dtype) and out.device == x.device
    if not (covered and x.numel() and expected.numel()) or (converts and out.itemsize == 1):
        return stock()
    if out.shape != expected.shape and out.numel():
        stock()  # for its resizing, and its warning about that
        out.resize_(expected.shape)  # on CUDA it may have kept a batch axis
    elif out.shape != expected.shape:
        out.resize_(expected.shape).as_strided_(expected.shape, expected.stride())
    try:
        return _kernels.run(name, arguments, out)
    except _core.OverlapError as refusal:
        raise RuntimeError(f"unsupported operation: {refusal}") from None
    except _core.DeviceError as error:
        devices.warn_once(x.device.type if x.is_mps else str(x.device), str(error))
        return stock()
    except ValueError:
        return stock()


def our_name(overload: str) -> str:
    base = overload.partition(".")[0].rstrip("_")
    return _OUR_NAMES.get(base, base)


def in_our_terms(overload: str, arguments: tuple[Any, ...]) -> tuple[str, tuple[Any, ...]]:
    """plica's name for an overload, and its arguments. The dispatcher leaves out defaults."""
    name = our_name(overload)
    if name == "polygamma":
        return name, arguments[::-1]
    if name.startswith(("triu", "tril")):
        return name, (*arguments, 0)[: 3 if name.endswith("indices") else 2]
    if name in ("unfold", "fold"):
        # PyTorch's windows have two axes. An empty kernel_size leaves any other count to it.
        pairs = all(len(each) == 2 for each in arguments[1:])
        lists: list[Any] = [each if pairs else [] for each in arguments[1:]]
        # Its parameters have the same names and order as plica's first ones.
        p = OPERATORS[name].named((arguments[0], *lists))
        return name, OPERATORS[name].arguments(p, padding_after=[], padding_mode=0)
    return name, arguments


def writes(overload: str) -> bool:
    return overload.endswith(("_", ".out"))


def serve(overload: str, *arguments: Any, **keywords: Any) -> Any:
    stock = partial(serve_by_stock, overload, *arguments, **keywords)
    if not is_on:
        return stock()
    name, arguments = in_our_terms(overload, arguments)
    if writes(overload):
        return _write(name, arguments, keywords.get("out", arguments[0]), stock)
    # Here PyTorch would read out of bounds, or wrap around, where plica refuses.
    try:
        if name == "unfold_backward":
            p = OPERATORS[name].named(arguments)
            known = not library.is_opaque(META.element_type("grad", p.grad.dtype))
            if known and p.step > 0:  # PyTorch refuses other steps itself
                _core.call(META, name, arguments)
        elif name.endswith("indices") and min(arguments[:2]) >= 0:
            narrow = keywords.get("dtype") == torch.int32
            _core.call(META, name, (*arguments, torch.int32 if narrow else torch.int64))
    except ValueError as refusal:
        raise RuntimeError(str(refusal)) from None
    return stock()


class _Deferred(Tensor):
    """A call that runs when this tensor is used. `fall_back` in drop_in.cpp says why."""

    call: Callable[[], Tensor]
    result: Tensor

    @classmethod
    def __torch_dispatch__(  # type: ignore[override]
        cls, operator: Any, types: Any, arguments: Any = (), keywords: Any = None
    ) -> Any:
        (deferred,) = arguments
        if operator.namespace == _operators.ns:
            return deferred.result
        deferred.result = deferred.call()
        return True


def _defer(overload: str, *arguments: Any, **keywords: Any) -> Any:
    deferred = _internals.tensor_without_values(_Deferred, (), device=torch.device("cpu"))
    deferred.call = partial(serve, overload, *arguments, **keywords)
    return deferred


def _define_operators() -> None:
    for overload in OVERLOADS:
        schema = _internals.schema_of(aten(overload)).replace("Tensor(a!)", "Tensor")
        name = "defer_" + overload.replace(".", "_")
        _operators.define(name + schema[schema.index("(") :])
        _operators.impl(name, partial(_defer, overload), "CompositeExplicitAutograd")
        _operators.impl(name, torch.library.fallthrough_kernel, "Autograd")
    _operators.define("result_of(Tensor deferred) -> Tensor")
    _operators.impl("result_of", torch.library.fallthrough_kernel, "Autograd")


_define_operators()
