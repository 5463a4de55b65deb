"""The stopwatch that the examples share."""

import time
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")


def timed(function: Callable[[], Result], runs: int = 3) -> tuple[Result, float]:
    """The function's result, and its best time in milliseconds."""
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return result, 1e3 * min(times)
