"""Turns the drop-in on and off."""

import contextlib
from collections.abc import Iterator

import jax

from plica._switch import Switch
from plica.jax._drop_in import functions, numpyro, samplers

_FUNCTIONS, _SAMPLERS, _DISTRIBUTIONS = 1, 2, 4
_PATCHES = {
    _FUNCTIONS: functions.PATCHES,
    _SAMPLERS: samplers.PATCHES,
    _DISTRIBUTIONS: numpyro.PATCHES,
}


def _move(old: int, new: int) -> None:
    for part, patches in _PATCHES.items():
        if (old ^ new) & part:
            (patches.apply if new & part else patches.undo)()
    jax.clear_caches()


def _parts(distributions: bool, samplers: bool) -> int:
    return _FUNCTIONS | _SAMPLERS * bool(samplers) | _DISTRIBUTIONS * bool(distributions)


_switch = Switch(_move)


def enable(*, distributions: bool = False, samplers: bool = True) -> None:
    """Put plica behind JAX's lgamma, digamma, polygamma, igamma, igammac and betainc.

    It also serves jax.random.gamma, so a key gives other draws, unless `samplers` is false.
    With `distributions`, it serves NumPyro's log probabilities, CDFs and quantiles too.

    It is for the whole process, and serves the calls where it is faster. A switch clears JAX's
    caches, so functions are compiled again.

    >>> plica.jax.enable()
    >>> print(f"{jax.scipy.special.gammaincc(3.0, 80.0):.6e}")
    5.921717e-32
    >>> plica.jax.disable()
    """
    _switch.add(_parts(distributions, samplers))


def disable() -> None:
    """Give the functions back to JAX. A second call does nothing.

    >>> plica.jax.disable()
    >>> plica.jax.is_enabled()
    False
    """
    _switch.set(0)


def is_enabled() -> bool:
    """Whether the drop-in is on.

    >>> with plica.jax.enabled():
    ...     plica.jax.is_enabled()
    True
    """
    return bool(_switch.parts)


@contextlib.contextmanager
def enabled(*, distributions: bool = False, samplers: bool = True) -> Iterator[None]:
    """Turn the drop-in on for a block, and leave it afterwards as it was before.

    >>> with plica.jax.enabled():
    ...     float(jax.scipy.special.betainc(2.0, 1.0, 0.5))
    0.25
    """
    with _switch.including(_parts(distributions, samplers)):
        yield
