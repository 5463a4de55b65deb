"""`python -m plica check`: describes this build, and checks known values on each device."""

import importlib.util
import sys
from collections.abc import Callable
from functools import partial

import numpy as np

import plica
from plica import _core, _known


def _mismatches(cuda_index: int | None) -> list[str]:
    return [
        problem
        for case in _known.CASES
        for dtype in (np.float16, np.float32, np.float64)
        for problem in _known.mismatch(case, _known.compute(case, dtype, cuda_index), case.expected)
    ]


def _metal_checks() -> dict[str, Callable[[], list[str]]]:
    """plica reaches Metal through PyTorch."""
    if sys.platform != "darwin" or not importlib.util.find_spec("torch"):
        return {}
    from plica.torch import _metal

    return {"mps": _metal.problems} if _metal.is_available() else {}


def main() -> int:
    print(f"plica {plica.__version__}")
    sets = ", ".join(_core.instruction_sets())
    print(f"instruction set: {_core.instruction_set()} (this processor has {sets})")
    print(f"threads: {plica.get_num_threads()}")
    gpus = _core.cuda_devices()
    if not gpus:
        print(
            "cuda: " + ("no device or driver" if _core.built_with_cuda() else "not in this build")
        )
    checks: dict[str, Callable[[], list[str]]] = {"cpu": partial(_mismatches, None)}
    checks |= {f"cuda:{i} ({name})": partial(_mismatches, i) for i, name in enumerate(gpus)}
    failed = False
    for device, check in (checks | _metal_checks()).items():
        try:
            problems = check()
        except _core.DeviceError as error:
            problems = [str(error)]
        print(f"{device}: {'FAILED' if problems else 'ok'}", *problems, sep="\n  ")
        failed |= bool(problems)
    return int(failed)
