"""`python -m plica check`: says of each back end whether it is built, usable and right."""

import importlib.util
import platform
import sys
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from plica import _core, _examples
from plica._catalogue import SAMPLERS

DEVICES = ("cpu", "cuda", "mps")

# A device's name, and why it cannot be checked, or else what checks it.
_Finding = tuple[str, str | Callable[[], list[str]]]


def _mismatches(cuda_index: int | None) -> list[str]:
    return [
        problem
        for case in _examples.ALL
        for dtype in (np.float16, np.float32, np.float64)
        for problem in _examples.mismatch(
            case, _examples.compute(case, dtype, cuda_index), case.expected
        )
    ] + [x for each in SAMPLERS.values() for x in _examples.mismatch_of_draws(each, cuda_index)]


def _cpu() -> Iterator[_Finding]:
    yield "cpu", partial(_mismatches, None)


def _cuda() -> Iterator[_Finding]:
    if not _core.built_with_cuda():
        yield "cuda", "not built; install plica again with nvcc on the PATH"
    elif not _core.cuda_devices():
        yield "cuda", "built, but not usable: there is no device, or no driver new enough"
    for i, name in enumerate(_core.cuda_devices()):
        yield f"cuda:{i} ({name})", partial(_mismatches, i)


def _mps() -> Iterator[_Finding]:
    if sys.platform != "darwin":
        yield "mps", "built, but not usable: this is not a Mac"
    elif not importlib.util.find_spec("torch"):
        yield "mps", "built, but not usable: plica reaches Metal through PyTorch; install that"
    else:
        import torch

        from plica.torch import _metal

        name = f"mps (PyTorch {torch.__version__})"
        reason = "built, but not usable: PyTorch finds no Apple GPU that it can allocate on"
        yield name, _metal.problems if _metal.is_usable() else reason


def main(device: str | None = None) -> int:
    """A device that is asked for by name must be usable."""
    print(f"plica {_core.version()}, Python {platform.python_version()}, {platform.platform()}")
    sets = ", ".join(_core.instruction_sets())
    print(f"instruction set: {_core.instruction_set()} (this processor has {sets})")
    print(f"threads: {_core.get_num_threads()}")
    failed = False
    for kind, findings in zip(DEVICES, (_cpu, _cuda, _mps), strict=True):
        for name, check in findings() if device in (None, kind) else ():
            if isinstance(check, str):
                print(f"{name}: {check}")
                failed |= device is not None
                continue
            try:
                problems = check()
            except _core.DeviceError as error:
                problems = [str(error)]
            verdict = "FAILED" if problems else "ok (built, usable and checked)"
            print(f"{name}: {verdict}", *problems, sep="\n  ")
            failed |= bool(problems)
    return int(failed)
