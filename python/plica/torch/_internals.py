"""Every private part of PyTorch that plica uses, with the reason. No other file may use one."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.autograd import forward_ad

from plica import _core
from plica._private import private

_from_c = functools.partial(private, "torch._C")

# The C++ symbols outside the stable interface. plica works without each, with what it says missing.
_core.torch_load(
    torch._C.__file__,
    # at::namedinference::propagate_names: the drop-in keeps the names of axes.
    "_ZN2at14namedinference15propagate_namesERKNS_6TensorES3_",
    # at::hasCallbacks: it names a call only while a profiler listens.
    "_ZN2at12hasCallbacksEv",
    # at::_ops::is_nonzero::call: an exception from its fallback keeps its type and message.
    "_ZN2at4_ops10is_nonzero4callERKNS_6TensorE",
)

# torch.library.register_autograd has no forward mode, and gives silent zeros under torch.func.jvp.
# With these, a kernel handles one level of differentiation, as PyTorch's own operators do.
OneLevelFunction: Any = private("torch.autograd.function", "_SingleLevelFunction")
one_level = private("torch._functorch.utils", "enable_single_level_autograd_function")
below_autograd = _from_c("_AutoDispatchBelowAutograd")
_set_forward_mode = private("torch.autograd.forward_ad", "_set_fwd_grad_enabled")


@contextlib.contextmanager
def outer_levels_enabled() -> Iterator[None]:
    """A Function turns forward mode off, but the levels outside this one still need it."""
    with _set_forward_mode(True):
        yield


def is_tracing() -> bool:
    """Under torch.jit.trace, which newer versions no longer have."""
    return not torch.compiler.is_dynamo_compiling() and torch._C._is_tracing()


# While any of these is true, something must see whole operators, so no call skips the dispatcher.
OBSERVERS: tuple[Callable[[], Any], ...] = (
    _from_c("_len_torch_dispatch_stack"),
    _from_c("_is_torch_function_mode_enabled"),
    _from_c("_are_functorch_transforms_active"),
    _from_c("_is_tracing"),
    _from_c("_autograd._profiler_enabled"),
)
dual_level = functools.partial(getattr, forward_ad, "_current_level")

is_transforming: Callable[[], bool] = _from_c("_are_functorch_transforms_active")
_without_modes = private("torch.utils._python_dispatch", "_disable_current_modes")
without_transforms = _from_c("_DisableFuncTorch")


@contextlib.contextmanager
def unobserved() -> Iterator[None]:
    """For work on real bytes, while a fake mode or a transform is on."""
    with _without_modes(), without_transforms():
        yield


def version_of(x: torch.Tensor) -> int:
    """It rises with each change in place. An inference tensor has none."""
    return x._version


def raw_stream(device: int) -> int:
    """torch.cuda.current_stream makes an object, which takes longer than a small call."""
    return torch._C._cuda_getCurrentRawStream(device)


# At once, where the public way waits for the garbage collector.
unregister: Callable[[torch.library.Library], None] = private("torch.library", "Library._destroy")


def schema_of(overload: Any) -> str:
    return str(overload._schema)


def tensor_without_values(kind: Any, shape: Any, **options: Any) -> Any:
    """An instance of a subclass, whose every use goes to its __torch_dispatch__."""
    return torch.Tensor._make_wrapper_subclass(kind, shape, **options)


def assert_without_waiting(condition: torch.Tensor, message: str) -> None:
    torch._assert_async(condition, message)


_DIVERGENCES = private("torch.distributions.kl", "_KL_REGISTRY")


def registered_kl(kind: type) -> Any:
    """To put it back."""
    return _DIVERGENCES[kind, kind]


def validate(distribution: Any, value: Any) -> None:
    """What each log_prob starts with."""
    if distribution._validate_args:
        distribution._validate_sample(value)


def was_given_logits(distribution: Any) -> bool:
    return distribution._param is vars(distribution).get("logits")


def mark_given_probs(distribution: Any) -> None:
    distribution._param = distribution.probs


def is_transformed(x: torch.Tensor) -> bool:
    """Whether torch.func has wrapped it."""
    return bool(torch._C._functorch.is_functorch_wrapped_tensor(x))


def inductor_decompositions() -> dict[Any, Callable[..., Any]]:
    """There is no hook before them."""
    private("torch._inductor.decomposition", "fast_random_decomps.cache_clear")()
    return private("torch._inductor.decomposition", "decompositions")  # type: ignore[no-any-return]


def add_inductor_pattern(target: Any, applies: Callable[[Any], bool], rewrite: Any) -> None:
    """The public hooks hold one pass each, and those are the user's."""
    matcher = functools.partial(private, "torch._inductor.pattern_matcher")
    patterns = private("torch._inductor.fx_passes.post_grad", "pass_patterns")[1]
    pattern = matcher("CallFunctionVarArgs")(target)
    matcher("register_graph_pattern")(pattern, applies, pass_dict=patterns)(rewrite)


def compiles_ahead_of_time() -> bool:
    """Such a program runs without Python, and so without plica's operators."""
    return private("torch._inductor.virtualized", "V.aot_compilation") is True


def size_hint(size: Any) -> int:
    """The value in the example that is being compiled. Comparing the size itself adds a guard."""
    return size if isinstance(size, int) else size.node.hint or 0


INDUCTOR = "torch._inductor.compile_fx"  # importing it takes seconds, so plica waits for the user
