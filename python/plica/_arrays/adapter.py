"""What the array layer asks of each kind of array."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


def _never(_value: Any) -> bool:
    return False


def _fresh_seed(_rng: Any, _like: Any) -> Any:
    return secrets.randbits(64)


@dataclass(eq=False)
class Adapter:
    # Runs an operator, from its name, its arguments, `out` and an array of the adapter's own kind.
    apply: Callable[[str, tuple[Any, ...], Any, Any], Any]
    to_host: Callable[[Any], Any]  # as a NumPy array
    adopt: Callable[[Any, Any], Any]  # a NumPy array or one of its own, to another's device
    writes: bool = True  # whether its arrays can be written to
    # A NumPy array of any dtype on a host array's own memory, where to_host may copy.
    memory_of: Callable[[Any], Any] | None = None
    # Whether a NumPy result could lose the array's gradient.
    may_be_traced: Callable[[Any], bool] = _never
    # Whether reading an integer would cut its tie to the shape that it came from.
    follows_a_shape: Callable[[Any], bool] = _never
    # From a text, a value and its sources: the value, which raises if it is differentiated.
    without_derivatives: Callable[..., Any] | None = None
    # From its library's own generator or None, and one of its arrays or None: a seed, or a key of
    # four words. The generator advances.
    next_key: Callable[[Any, Any], Any] = _fresh_seed
    # Whether its functions may be compiled, so that a host's generator would be asked only once.
    is_staged: bool = False
