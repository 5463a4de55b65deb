"""Exact draws, which depend only on the seed, the element's index and its parameters.

`rng` is an integer seed, a Generator of NumPy or PyTorch, which advances, or a JAX key. Without it,
tensors follow torch.manual_seed, NumPy takes fresh entropy, and JAX refuses. The parameters
broadcast to `shape`, which is the result's whole shape.

A parameter outside its domain gives NaN. Counts have the dtype that the array library's own
samplers give. An integer is -1 in place of NaN, and of a count that it cannot hold.
"""

from typing import Any, SupportsIndex

import numpy as np

from plica._arguments import Integers, integer, integers
from plica._arrays import ndarrays
from plica._arrays.dispatch import PLAIN, Array, adapter_for, apply, described, moved
from plica._gamma.likelihoods import negative_binomial, one_of
from plica._tracing import traced_whole

__all__ = [
    "beta_binomial_sample",
    "beta_sample",
    "binomial_sample",
    "dirichlet_multinomial_sample",
    "dirichlet_sample",
    "gamma_sample",
    "nb_sample",
    "poisson_sample",
    "student_t_sample",
]

Shape = Integers | None


def _first_foreign(candidates: tuple[Any, ...]) -> Any:
    for each in candidates:
        if adapter_for(each) is not ndarrays.ADAPTER:
            return each
    return None


def _seed_or_key(rng: Any, like: Any) -> Any:
    if rng is None:
        return adapter_for(like).next_key(None, like)
    if isinstance(rng, (int, np.integer)):
        if not 0 <= rng < 2**64:
            raise ValueError(f"rng is {rng}; expected a seed from 0 to 2**64 - 1")
        return rng if isinstance(rng, int) else int(rng)
    if isinstance(rng, np.random.Generator) and not adapter_for(like).is_staged:
        return int(rng.integers(2**64, dtype=np.uint64))
    own, other = adapter_for(rng), adapter_for(like)
    if own.next_key is ndarrays.ADAPTER.next_key or (other.is_staged and own is not other):
        kinds = "a JAX key" if other.is_staged else "a Generator of NumPy or PyTorch, or a JAX key"
        raise TypeError(f"rng is a {type(rng).__name__}; expected an integer seed, or {kinds}")
    return own.next_key(rng, like if own is other else None)


@traced_whole
def _draw(
    name: str, *parameters: Any, rng: Any, shape: Shape, dtype: Any, out: Array, axis: Any = -1
) -> Array:
    array = _first_foreign(parameters)
    like = _first_foreign((out, dtype)) if array is None else array
    seed, key = _seed_or_key(rng, like), None
    if not isinstance(seed, int):
        seed, key = 0, seed
        is_plain = out is None and all(isinstance(each, PLAIN) for each in parameters)
        if adapter_for(key) is not adapter_for(like) and not (like is None and is_plain):
            stays = like is None and adapter_for(key).is_staged and out is None
            key = key if stays else moved(adapter_for(key).to_host(key).view(np.int32), like)
    elif array is None and like is not None:  # the key alone then says where the draws belong
        key = moved(np.array([seed], np.uint64).view(np.int32), like)
    if shape is None and out is not None:
        shape = described(out).shape
    sizes = [] if shape is None else integers("shape", shape)
    signed = seed - 2**64 if seed >= 2**63 else seed
    return apply(name, (*parameters, axis, sizes, shape is not None, signed, key, 0, dtype), out)


def gamma_sample(
    concentration: Array,
    rate: Array = 1,
    *,
    log: bool = False,
    rng: Any = None,
    shape: Shape = None,
    dtype: Any = None,
    out: Array = None,
) -> Array:
    """Draws of a gamma distribution, whose mean is concentration / rate, or their logarithms.

    >>> plica.gamma_sample(6, 2, rng=0, shape=100_000).mean().round(1)
    np.float64(3.0)
    >>> np.isfinite(plica.gamma_sample(1e-6, log=True))
    np.True_
    """
    name = "log_gamma_sample" if log else "gamma_sample"
    return _draw(name, concentration, rate, rng=rng, shape=shape, dtype=dtype, out=out)


def beta_sample(
    a: Array,
    b: Array,
    *,
    rng: Any = None,
    shape: Shape = None,
    dtype: Any = None,
    out: Array = None,
) -> Array:
    """Draws of Beta(a, b).

    >>> plica.beta_sample([1, 3], 1, rng=0, shape=(100_000, 2)).mean(0).round(2)
    array([0.5 , 0.75])
    """
    return _draw("beta_sample", a, b, rng=rng, shape=shape, dtype=dtype, out=out)


def dirichlet_sample(
    alpha: Array,
    axis: SupportsIndex = -1,
    *,
    log: bool = False,
    rng: Any = None,
    shape: Shape = None,
    dtype: Any = None,
    out: Array = None,
) -> Array:
    """Draws of Dir(alpha) along `axis` of the result, or their logarithms.

    >>> plica.dirichlet_sample([1, 4], rng=0, shape=(100_000, 2)).mean(0).round(2)
    array([0.2, 0.8])
    """
    name, axis = "log_dirichlet_sample" if log else "dirichlet_sample", integer("axis", axis)
    return _draw(name, alpha, axis=axis, rng=rng, shape=shape, dtype=dtype, out=out)


def student_t_sample(
    df: Array,
    loc: Array = 0,
    scale: Array = 1,
    *,
    rng: Any = None,
    shape: Shape = None,
    dtype: Any = None,
    out: Array = None,
) -> Array:
    """Draws of Student's t with `df` degrees of freedom, which may be inf.

    >>> np.median(plica.student_t_sample(1, loc=5, rng=0, shape=100_000)).round(1)
    np.float64(5.0)
    """
    return _draw("student_t_sample", df, loc, scale, rng=rng, shape=shape, dtype=dtype, out=out)


def poisson_sample(
    rate: Array = None,
    *,
    log_rate: Array = None,
    rng: Any = None,
    shape: Shape = None,
    dtype: Any = None,
    out: Array = None,
) -> Array:
    """Poisson's counts, at a `rate` or its logarithm.

    >>> plica.poisson_sample([0, -1])
    array([ 0, -1])
    """
    by, mean = one_of(rate=rate, log_rate=log_rate)
    return _draw("poisson_sample" + by, mean, rng=rng, shape=shape, dtype=dtype, out=out)


def binomial_sample(
    n: Array,
    p: Array = None,
    *,
    logits: Array = None,
    rng: Any = None,
    shape: Shape = None,
    dtype: Any = None,
    out: Array = None,
) -> Array:
    """The successes in a whole number `n` of trials, each of chance `p` or sigmoid(logits).

    >>> plica.binomial_sample(7, [0, 1])
    array([0, 7])
    """
    by, chance = one_of(p=p, logits=logits)
    return _draw("binomial_sample" + by, n, chance, rng=rng, shape=shape, dtype=dtype, out=out)


def nb_sample(
    mu: Array = None,
    theta: Array = None,
    zi_logits: Array = None,
    *,
    log_mu: Array = None,
    logits: Array = None,
    rng: Any = None,
    shape: Shape = None,
    dtype: Any = None,
    out: Array = None,
) -> Array:
    """Counts of a negative binomial, with the parameters of `nb_log_prob`.

    >>> plica.nb_sample(4, 2, rng=0, shape=1_000_000).var().round()
    np.float64(12.0)
    """
    by, *parameters = negative_binomial(mu, theta, zi_logits, log_mu, logits)
    return _draw("nb_sample" + by, *parameters, rng=rng, shape=shape, dtype=dtype, out=out)


def beta_binomial_sample(
    n: Array,
    a: Array,
    b: Array,
    *,
    rng: Any = None,
    shape: Shape = None,
    dtype: Any = None,
    out: Array = None,
) -> Array:
    """The successes in `n` trials, whose chance is drawn from Beta(a, b).

    >>> np.bincount(plica.beta_binomial_sample(3, 1, 1, rng=0, shape=400_000)).round(-4)
    array([100000, 100000, 100000, 100000])
    """
    return _draw("beta_binomial_sample", n, a, b, rng=rng, shape=shape, dtype=dtype, out=out)


def dirichlet_multinomial_sample(
    n: Array,
    alpha: Array,
    axis: SupportsIndex = -1,
    *,
    rng: Any = None,
    shape: Shape = None,
    dtype: Any = None,
    out: Array = None,
) -> Array:
    """How `n` trials fall along `axis` of the result, at chances from Dir(alpha). `n` lacks it.

    >>> plica.dirichlet_multinomial_sample([5, 50], [1, 2, 3]).sum(-1)
    array([ 5, 50])
    """
    axis = integer("axis", axis)
    n = np.asarray(n) if isinstance(n, list | tuple) else n
    if getattr(n, "ndim", 0):
        given = described(out).shape if shape is None and out is not None else shape
        rank = max(n.ndim + 1, np.ndim(alpha)) if given is None else len(integers("shape", given))
        after = (-axis if axis < 0 else rank - axis) - 1
        n = n if adapter_for(n) is not ndarrays.ADAPTER else ndarrays.to_host(n)
        n = n[(..., None, *[slice(None)] * after)] if 0 <= after < n.ndim else n
    name = "dirichlet_multinomial_sample"
    return _draw(name, n, alpha, axis=axis, rng=rng, shape=shape, dtype=dtype, out=out)
