"""The calls that the drop-in's C++ kernels pass on: to resize `out`, to refuse, or for PyTorch.

Each overload has a twin operator with the same arguments, which the C++ kernel calls.
"""

from functools import partial
from typing import Any

import torch
from torch import Tensor

from plica import _core, _library
from plica.torch import _kernels
from plica.torch._dtypes import element_type

_IN_PLACE = ("lgamma", "digamma", "triu", "tril")
_WITH_OUT = (*_IN_PLACE, "polygamma", "im2col", "col2im")
OVERLOADS = (
    *_WITH_OUT,
    *(f"{name}_" for name in _IN_PLACE),
    *(f"{name}.out" for name in _WITH_OUT),
    "unfold_backward",
    "triu_indices",
    "tril_indices",
)

_stock: dict[tuple[str, str], Any] = {}
_twins = torch.library.Library("plica_fallback", "DEF")


def aten(overload: str) -> Any:
    name, _, variant = overload.partition(".")
    return getattr(getattr(torch.ops.aten, name), variant or "default")


def remember_stock_kernels(key: str) -> None:
    for overload in OVERLOADS:
        _stock[overload, key] = torch.library.get_kernel(aten(overload), key)


def call_stock(overload: str, *arguments: Any, **keywords: Any) -> Any:
    """Run the kernel that plica replaced."""
    values = (*arguments, *keywords.values())
    devices = [each.device if isinstance(each, Tensor) else each for each in values]
    kinds = {each.type for each in devices if isinstance(each, torch.device)}
    key = next(iter(kinds & {"cuda", "mps"}), "cpu").upper()
    keys = torch.DispatchKeySet(getattr(torch.DispatchKey, key))
    return _stock[overload, key].call_boxed(keys, *arguments, **keywords)


def _write(name: str, x: Tensor, arguments: tuple[Any, ...], out: Tensor, stock: Any) -> Any:
    """Serve a call that has an `out`, or works in place."""
    try:
        shape = _kernels.result_shape(name, x, arguments)
    except (TypeError, ValueError):
        return stock()
    converts = name in _library.GAMMA and out.is_floating_point()
    covered = (converts or out.dtype == _kernels.result_dtype(name, x)) and out.device == x.device
    if not (covered and x.numel() and all(shape)) or (converts and out.itemsize == 1):
        return stock()
    if list(out.shape) != shape and out.numel():
        stock()  # for its resizing, and its warning about that
        out.resize_(shape)  # on CUDA it may have kept a batch axis
    elif list(out.shape) != shape:
        out.resize_(shape)
        if name in _library.GAMMA:
            out.as_strided_(shape, _core.torch_elementwise_strides(shape, x.stride()))
    try:
        _kernels.run_into(name, x, arguments, out)
    except _core.DeviceError:
        return stock()
    except ValueError as refusal:
        if "overlaps" not in str(refusal):
            return stock()
        raise RuntimeError(f"unsupported operation: {refusal}") from None
    return out


def in_our_terms(overload: str, arguments: tuple[Any, ...]) -> tuple[str, tuple[Any, ...]]:
    """plica's name for an overload, and its arguments. The dispatcher leaves out defaults."""
    base = overload.partition(".")[0].rstrip("_")
    name = {"im2col": "unfold", "col2im": "fold"}.get(base, base)
    if name == "polygamma":
        return name, arguments[::-1]
    if name.startswith(("triu", "tril")):
        return name, (*arguments, 0)[: 3 if name.endswith("indices") else 2]
    if name in ("unfold", "fold"):
        # PyTorch's windows have two axes. An empty kernel_size leaves any other count to it.
        pairs = all(len(each) == 2 for each in arguments[1:])
        lists: list[Any] = [each if pairs else [] for each in arguments[1:]]
        return name, (
            arguments[0],
            *lists,
            *(_library.PLAIN_FOLD if name == "fold" else _library.PLAIN_UNFOLD),
        )
    return name, arguments


def writes(overload: str) -> bool:
    return overload.endswith(("_", ".out"))


def serve(overload: str, *arguments: Any, **keywords: Any) -> Any:
    stock = partial(call_stock, overload, *arguments, **keywords)
    name, arguments = in_our_terms(overload, arguments)
    if writes(overload):
        return _write(name, arguments[0], arguments[1:], keywords.get("out", arguments[0]), stock)
    # Here PyTorch would read out of bounds, or wrap around, where plica refuses.
    try:
        if name == "unfold_backward" and not _library.is_opaque(
            element_type("grad", arguments[0].dtype)
        ):
            if arguments[-1] > 0:  # PyTorch refuses other steps itself
                _kernels.result_shape(name, arguments[0], arguments[1:])
        elif name.endswith("indices") and min(arguments[:2]) >= 0:
            narrow = keywords.get("dtype") == torch.int32
            _library.shape_of(name, *arguments, _core.DType.int32 if narrow else _core.DType.int64)
    except ValueError as refusal:
        raise RuntimeError(str(refusal)) from None
    return stock()


class _Raiser(Tensor):
    """A tensor that raises an exception when it is used.

    PyTorch's C interface turns every exception into a status code. So an exception returns to the
    C++ kernel inside this tensor, and the kernel then uses it through a call that lets it out.
    """

    error: BaseException

    @classmethod
    def __torch_dispatch__(  # type: ignore[override]
        cls, operator: Any, types: Any, arguments: Any = (), keywords: Any = None
    ) -> Any:
        raise arguments[0].__dict__.pop("error")


def _twin(overload: str, *arguments: Any, **keywords: Any) -> Any:
    try:
        return serve(overload, *arguments, **keywords)
    except BaseException as error:
        raiser = Tensor._make_wrapper_subclass(_Raiser, (), device=torch.device("cpu"))
        raiser.error = error
        _core.torch_expect_raiser()
        return raiser


def _define_twins() -> None:
    for overload in OVERLOADS:
        schema = str(aten(overload)._schema).replace("Tensor(a!)", "Tensor")
        name = overload.replace(".", "_") + "_twin"
        _twins.define(name + schema[schema.index("(") :])
        _twins.impl(name, partial(_twin, overload), "CompositeExplicitAutograd")
        _twins.impl(name, torch.library.fallthrough_kernel, "Autograd")


_define_twins()
